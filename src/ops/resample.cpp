// Nodes of the mixing family, and resampling along any axes.
#include "ops/resample.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "ops/axes.h"

namespace tensel {
namespace {

using schedule::largest_sampling_term;
using schedule::Mixing;

constexpr i64 most_channels = 4;
constexpr i64 farthest_position = i64{1} << 28;

/// The same positions in terms that the kernel can hold: exactly if a common factor allows, else nearly.
AxisSampling with_small_terms(AxisSampling sampling) {
  const auto largest = [&] {
    return std::max({sampling.step, sampling.divisor, sampling.width.value_or(0)});
  };
  const auto fits = [&] {
    return largest() <= largest_sampling_term && std::abs(sampling.offset) <= INT32_MAX / 2;
  };
  const auto divide_by = [&](i64 factor) {
    sampling.step = (sampling.step + factor / 2) / factor;
    sampling.divisor = std::max<i64>((sampling.divisor + factor / 2) / factor, 1);
    sampling.offset = floor_div(sampling.offset, factor);
    if (sampling.width) *sampling.width /= factor;
  };
  if (fits()) return sampling;
  divide_by(std::gcd(std::gcd(sampling.step, sampling.divisor),
                     std::gcd(sampling.offset, sampling.width.value_or(0))));
  if (!fits())
    divide_by(std::max(ceil_div(largest(), largest_sampling_term),
                       ceil_div(std::abs(sampling.offset), INT32_MAX / 2)));
  return sampling;
}

/// One axis, or two that follow each other.
Tensor resample_neighbours(std::string_view operation, const Tensor& x, std::span<const AxisSampling> axes,
                           const Mixing& recipe) {
  Shape shape = x.shape();
  const int first = axes.front().axis;
  const int last = axes.back().axis;
  const i64 outer = shape_around(shape, first).front();
  const i64 inner = shape_around(shape, last).back();
  const bool along_rows = axes.size() == 1 && last + 1 < length(shape);
  Shape folded{outer, shape[first], shape[last], inner};
  if (axes.size() == 1)
    folded = along_rows ? Shape{outer, shape[first], inner, 1} : Shape{1, outer, shape[first], 1};
  Mixer mixer(operation, reshape(x, folded), recipe);
  for (int axis = axes.size() == 2 || along_rows ? 1 : 2; AxisSampling sampling : axes) {
    shape[std::exchange(sampling.axis, axis++)] = sampling.size;
    mixer.sample(sampling);
  }
  return reshape(mixer.finish(), shape);
}

}  // namespace

void check_mixable(std::string_view operation, std::string_view what, DType dtype) {
  if (dtype != DType::uint8 && dtype != DType::uint16 && dtype != DType::float16 && dtype != DType::float32) {
    fail<TypeError>("{}: the {} is {}; cast it to uint8, uint16, float16 or float32", operation, what,
                    name_of(dtype));
  }
}

Mixer::Mixer(std::string_view operation, const Tensor& batch, const Mixing& recipe)
    : operation_(operation), recipe_(recipe), inputs_{batch}, shape_(batch.shape()) {
  recipe_.channels = shape_.back() <= most_channels ? shape_.back() : 0;
}

void Mixer::check_window(i64 terms) const {
  if (terms > schedule::most_window_terms) {
    fail<ValueError>("{}: each result would mix {} elements, past the limit of {}; work in several steps",
                     operation_, terms, schedule::most_window_terms);
  }
}

void Mixer::set_sliding(int axis, i64 taps) {
  recipe_.axes.at(axis - 1) = {Mixing::Kind::slide, taps <= schedule::most_unrolled_taps ? taps : 0};
}

void Mixer::slide(int axis, const Tensor& weights) {
  check_window(weights.size());
  set_sliding(axis, weights.size());
  inputs_.push_back(weights);
}

void Mixer::slide_both(const Tensor& weights) {
  check_window(weights.size());
  for (const int axis : {1, 2}) set_sliding(axis, weights.shape()[axis - 1]);
  recipe_.joint = true;
  inputs_.push_back(weights);
}

void Mixer::sample(AxisSampling sampling) {
  const i64 extent = std::exchange(shape_[sampling.axis], sampling.size);
  if (sampling.size < 0) fail<ValueError>("{}: the size {} is negative", operation_, sampling.size);
  if (extent == 0 && sampling.size > 0)
    fail<ValueError>("{}: an empty axis has nothing to make {} elements from", operation_, sampling.size);
  const double span = static_cast<double>(sampling.step) * static_cast<double>(sampling.size);
  const double farthest =
      (span + std::abs(static_cast<double>(sampling.offset))) / static_cast<double>(sampling.divisor);
  if (recipe_.interpolant != Interpolant::gaussian && farthest > farthest_position)
    fail<ValueError>("{}: the position {} is past the limit of {}", operation_, farthest, farthest_position);
  sampling = with_small_terms(sampling);
  const i64 width = sampling.width.value_or(0);
  const i64 taps = ceil_div(2 * reach_of(recipe_.interpolant) * width, sampling.divisor);
  check_window(recipe_.stays_inside() ? std::min(taps, extent) : taps);
  recipe_.axes.at(sampling.axis - 1) = {Mixing::Kind::sample, 0, sampling.width.has_value()};
  numbers_.insert(numbers_.end(), {sampling.step, sampling.offset, sampling.divisor, width});
}

Tensor Mixer::finish() const {
  return routine(mixing_routine(recipe_), inputs_, recipe_.result, shape_, numbers_);
}

Tensor resample(std::string_view operation, const Tensor& x, std::vector<AxisSampling> axes,
                const Sampling& sampling) {
  const bool mixes = sampling.interpolant != Interpolant::nearest;
  if (mixes) check_mixable(operation, "input", x.dtype());
  std::ranges::sort(axes, {}, &AxisSampling::axis);
  // The kernels need positions that rise, so falling ones are sampled from the last.
  std::vector<int> reversed;
  for (AxisSampling& axis : axes) {
    if (axis.divisor < 1) fail<ValueError>("{}: the divisor {} is not positive", operation, axis.divisor);
    if (axis.step >= 0) continue;
    axis.offset += axis.step * (axis.size - 1);
    axis.step = -axis.step;
    reversed.push_back(axis.axis);
  }
  Tensor result = x;
  for (std::span<const AxisSampling> rest = axes; !rest.empty();) {
    const std::size_t count = rest.size() > 1 && rest[1].axis == rest[0].axis + 1 ? 2 : 1;
    const Mixing recipe{.interpolant = sampling.interpolant,
                        .cubic = sampling.cubic,
                        .edge = sampling.edge,
                        .result = mixes && count < rest.size() ? DType::float32 : x.dtype()};
    result = resample_neighbours(operation, result, rest.first(count), recipe);
    rest = rest.subspan(count);
  }
  return detached(reversed.empty() ? result : flip(result, reversed));
}

}  // namespace tensel
