// A box blur as a mixing, for the pixels that the blur's own narrow kernel loads badly.
#include "schedule/families.h"
#include "schedule/image/pass.h"

namespace tensel::schedule {
namespace {

/// The narrow kernel gives each invocation a run of pixels. That is slow where one pixel fills a vector, and
/// where runs of bytes do not start on words.
bool suits_columns(const Problem& problem, const BlurFamily& blur) {
  const i64 channels = problem.limits()[channel_axis];
  if (problem.dtype() == DType::float32) return channels == 4;
  const std::vector<int> streams = problem.streams();
  if (problem.dtype() != DType::uint8 || blur.alpha || channels != 3 || streams.empty()) return false;
  Shape run{1, 1, 1, channels};
  run[fast_axis(problem)] = 4;
  const Points points = place_anywhere(enumerate(run, completed({}, 4)), run, problem.limits());
  return !fill_vectors(problem.loads[streams.front()], points, 4);
}

}  // namespace

std::optional<Schedule> schedule_column_blur(const Problem& problem, const BlurFamily& blur,
                                             const Target& target) {
  const auto radius = blur.radius.constant();
  if (!radius || *radius > largest_narrow_radius || !suits_columns(problem, blur)) return std::nullopt;
  // A power of two keeps sums of bytes exact, and those of the largest floats finite.
  const i64 width = 2 * *radius + 1;
  const double weight = 1.0 / static_cast<double>(ceil_pow2(width));
  const double side = weight * static_cast<double>(width);
  const Taps taps(width, nullptr, weight);
  const PixelFormat format{Edge::clamp, blur.alpha, blur.alpha, problem.dtype(), side * side};
  std::optional<Stage> stage =
      write_tiled({"blur", &problem, &problem, {nullptr, &taps, &taps}, nullptr, format}, target);
  if (!stage) return std::nullopt;
  return Schedule{{std::move(*stage)}, {}};
}

}  // namespace tensel::schedule
