// The scratch memory of a wide blur.
#include "schedule/blur_scratch.h"

#include <algorithm>

namespace tensel::schedule {
namespace {

// Lines start on cache sectors.
constexpr i64 pitch_multiple = 8;
constexpr i64 most_bands = 64;

}  // namespace

BlurScratch::BlurScratch(const Problem& problem, const Target& target, i64 words)
    : slot_(problem.scratch_slot()),
      line_axis_(fast_axis(problem)),
      summed_axis_(other_axis(line_axis_)),
      words_(words),
      lines_(problem.extents[line_axis_]) {
  const Expr step_bytes = problem.extents[image_axis] * lines_ * (4 * words);
  const i64 extent = problem.limits()[summed_axis_];
  const i64 fitting = target.max_binding_bytes / step_bytes.range().hi / Band::granule * Band::granule;
  const i64 size = std::max(fitting, round_up(ceil_div(extent, most_bands), Band::granule));
  for (i64 first = 0; first < extent; first += size) bands_.push_back({first, size});
  pitch_ =
      min(ceil_div(problem.extents[summed_axis_], pitch_multiple), size / pitch_multiple) * pitch_multiple;
  bytes_ = step_bytes * pitch_;
}

void BlurScratch::store(Writer& writer, const Band& band, const Points& points, const Tuples& sums) const {
  const Values words = to_words(joined(sums));
  store_lanes(writer, writer.buffer(slot_, "sums", true), DType::uint32, lanes(band, points), words);
}

Tuples BlurScratch::load(Writer& writer, const Band& band, const Points& points) const {
  const int buffer = writer.buffer(slot_, "sums", false);
  return in_groups(load_lanes(writer, buffer, DType::uint32, lanes(band, points)), words_);
}

std::vector<Lane> BlurScratch::lanes(const Band& band, const Points& points) const {
  std::vector<Lane> result;
  for (const auto& [at, valid] : points) {
    const Expr pixel = (at[image_axis] * lines_ + at[line_axis_]) * pitch_ + at[summed_axis_] - band.first;
    for (i64 i = 0; i < words_; ++i) result.push_back({pixel * words_ + i, valid});
  }
  return result;
}

}  // namespace tensel::schedule
