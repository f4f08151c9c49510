// The Gaussian blur.
//
// A wide Gaussian is two narrower ones in a row, and the first leaves so little detail that a coarse grid of
// samples holds it all. So the first is computed only on that grid, and the second spreads the grid back over
// the pixels. That takes some 26 products for each pixel, whatever sigma is.
#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "ops/image/batch.h"

namespace tensel::image {
namespace {

// Where a narrow Gaussian is cut off, as in SciPy.
constexpr double sigmas_kept = 4;
// The grid's aliasing is 2 exp(-pi^2 / 2 * this^2), or 5e-7.
constexpr double samples_per_sigma = 1.75;
// Positions are counted in fractions this fine of the grid's spacing, which gives sigma its precision.
constexpr i64 ticks_per_sample = i64{1} << 22;
// The widest whose positions fit the kernels' integers.
constexpr double widest_sigma = 0x1p26;
// From here on, sigma is worth comparing with the image's size.
constexpr double large_sigma = 256;

i64 radius_of(double sigma) { return std::llround(sigmas_kept * sigma); }

Tensor narrow_weights(double sigma, const Device& device) {
  const i64 radius = radius_of(sigma);
  std::vector<double> heights;
  double total = 0;
  for (i64 i = -radius; i <= radius; ++i)
    total += heights.emplace_back(i == 0 ? 1 : std::exp(-0.5 * std::pow(static_cast<double>(i) / sigma, 2)));
  std::vector<float> weights;
  for (const double height : heights) weights.push_back(static_cast<float>(height / total));
  return asarray(weights, {length(weights)}, device);
}

/// No more than makes a difference. Over a periodic image, a sigma of one period already leaves only the
/// mean.
double effective_sigma(double sigma, i64 extent, Edge edge) {
  const bool periodic = edge != Edge::clamp && edge != Edge::constant;
  if (periodic) sigma = std::min(sigma, std::max(2 * static_cast<double>(extent), large_sigma));
  return std::min(sigma, widest_sigma);
}

/// The samplings from an axis to its grid, and back.
std::pair<AxisSampling, AxisSampling> through_grid(int axis, i64 extent, double sigma) {
  const double half = sigma / std::numbers::sqrt2;
  const auto spacing = static_cast<i64>(sigma / samples_per_sigma);
  const i64 ticks = std::max<i64>(ticks_per_sample / ceil_pow2(spacing), 1);
  const i64 width = std::llround(half * static_cast<double>(ticks));
  // The grid goes on past both ends for as far as the second Gaussian reaches.
  const i64 margin = ceil_div(reach_of(Interpolant::gaussian) * width, ticks);
  const i64 samples = (extent - 1 + 2 * margin) / spacing + 1;
  return {{axis, samples, spacing * ticks, -margin * ticks, ticks, width},
          {axis, extent, ticks, margin * ticks, spacing * ticks, width}};
}

}  // namespace

Tensor gaussian_blur(const Tensor& image, std::array<double, 2> sigmas, const FilterOptions& options) {
  constexpr std::string_view operation = "gaussian_blur";
  const Tensor batch = as_batch(operation, image);
  schedule::Mixing first = mixing_for(operation, batch, options);
  first.interpolant = Interpolant::gaussian;
  std::array<bool, 2> wide{};
  for (int i = 0; double& sigma : sigmas) {
    if (!std::isfinite(sigma) || sigma < 0)
      fail<ValueError>("{}: sigma is {}, not a finite number from 0 up", operation, sigma);
    sigma = batch.size() == 0 ? 0 : effective_sigma(sigma, batch.shape()[1 + i], options.edge);
    wide.at(i++) = 2 * radius_of(sigma) + 1 > schedule::most_unrolled_taps;
  }
  schedule::Mixing second = first;
  second.weigh = false;
  second.edge = Edge::constant;
  if (wide[0] || wide[1]) {
    first.unweigh = false;
    first.result = DType::float32;
  }

  Mixer mixer(operation, batch, first);
  std::vector<AxisSampling> back;
  std::optional<Tensor> weights;
  for (int i = 0; i < 2; ++i) {
    if (wide.at(i)) {
      const auto [to_grid, from_grid] = through_grid(1 + i, batch.shape()[1 + i], sigmas.at(i));
      mixer.sample(to_grid);
      back.push_back(from_grid);
      continue;
    }
    if (!weights || sigmas[0] != sigmas[1]) weights = narrow_weights(sigmas.at(i), batch.device());
    mixer.slide(1 + i, *weights);
  }
  if (back.empty()) return shaped_like(image, mixer.finish());
  Mixer spreader(operation, mixer.finish(), second);
  for (const AxisSampling& sampling : back) spreader.sample(sampling);
  return shaped_like(image, spreader.finish());
}

Tensor gaussian_blur(const Tensor& image, double sigma, const FilterOptions& options) {
  return gaussian_blur(image, std::array{sigma, sigma}, options);
}

}  // namespace tensel::image
