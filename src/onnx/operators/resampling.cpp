// Resizing, and sampling on a grid.
#include <algorithm>
#include <cmath>

#include "onnx/call.h"
#include "ops/resample.h"

namespace tensel::onnx {
namespace {

using enum Precision;

// Keeps the products of two terms within 64 bits.
constexpr i64 longest = i64{1} << 28;

/// `outputs` for every `inputs`.
struct Ratio {
  i64 outputs = 1;
  i64 inputs = 1;

  bool operator<(const Ratio& other) const { return outputs * other.inputs < other.outputs * inputs; }
};

/// The simplest fraction that rounds to the float: 0.7 means 7 for 10, though the float is a little less.
Ratio ratio_of(double scale) {
  if (!(scale >= 0x1p-20 && scale <= 0x1p20)) fail<ValueError>("scale {} is not from 2^-20 to 2^20", scale);
  Ratio before{0, 1};
  Ratio ratio{1, 0};
  for (double rest = scale; ratio.inputs == 0 || static_cast<float>(static_cast<double>(ratio.outputs) /
                                                                    static_cast<double>(ratio.inputs)) !=
                                                     static_cast<float>(scale);) {
    const auto whole = static_cast<i64>(rest);
    before =
        std::exchange(ratio, {whole * ratio.outputs + before.outputs, whole * ratio.inputs + before.inputs});
    rest = 1 / (rest - static_cast<double>(whole));
  }
  return ratio;
}

AxisSampling sampling_of(const Call& c, int axis, i64 size, Ratio ratio) {
  const i64 extent = c.shape()[axis];
  const auto [p, q] = ratio;
  const std::string_view mode =
      c.text("coordinate_transformation_mode", c.opset() < 11 ? "asymmetric" : "half_pixel");
  AxisSampling sampling{axis, size, 2 * q, q - p, 2 * p};
  if (mode == "asymmetric" || (mode == "pytorch_half_pixel" && size == 1)) sampling.offset = 0;
  if (mode == "tf_half_pixel_for_nn") sampling.offset = q;
  if (mode == "half_pixel_symmetric") sampling.offset += extent * p - size * q;
  if (c.flag("antialias")) sampling.width = 2 * q;
  if (mode == "align_corners") {
    const i64 gaps = std::max<i64>(size - 1, 1);
    sampling = {axis, size,     (extent - 1) * p,
                0,    gaps * p, sampling.width ? std::optional(gaps * q) : std::nullopt};
  }
  if (c.text("mode", "nearest") != "nearest") return sampling;

  // From here on the position is only floored.
  const std::string_view rounding = c.text("nearest_mode", c.opset() >= 11 ? "round_prefer_floor"
                                                           : p < q         ? "ceil"
                                                                           : "floor");
  if (rounding == "ceil") sampling.offset += sampling.divisor - 1;
  if (!rounding.starts_with("round")) return {axis, size, sampling.step, sampling.offset, sampling.divisor};
  return {axis, size, 2 * sampling.step,
          2 * sampling.offset + sampling.divisor - (rounding == "round_prefer_floor" ? 1 : 0),
          2 * sampling.divisor};
}

/// For nearest sampling that gives each element equally often, how often. Otherwise 0.
i64 repeats_of(const AxisSampling& sampling, i64 extent) {
  const bool is_whole = sampling.step > 0 && sampling.divisor % sampling.step == 0;
  const i64 count = is_whole ? sampling.divisor / sampling.step : 0;
  return count * extent == sampling.size && sampling.offset >= 0 && sampling.offset < sampling.step ? count
                                                                                                    : 0;
}

Results resize(Call& c) {
  const std::vector<int> axes =
      c.has("axes") ? checked_axes(c.integers("axes"), c.rank()) : axes_between(0, c.rank());
  const int input = c.opset() < 11 ? 1 : 2;
  const std::vector<double> scales = c.has("scales") ? c.reals("scales")
                                     : c.has(input)  ? c.reals(input)
                                                     : std::vector<double>();
  Shape sizes = c.has(3) ? c.integers(3) : Shape();
  if (scales.size() + sizes.size() != axes.size() || (!scales.empty() && !sizes.empty()))
    fail<ValueError>("it needs either a scale or a size for each of {} axes", axes.size());
  std::vector<Ratio> ratios;
  for (int i = 0; i < length(axes); ++i) {
    const i64 extent = c.shape()[axes[i]];
    ratios.push_back(scales.empty() ? Ratio{sizes[i], extent} : ratio_of(scales[i]));
    if (extent > longest || ratios[i].outputs < 0 || ratios[i].outputs > longest)
      throw ValueError("an extent is negative, or past the limit of 2^28");
  }
  const std::string_view policy = scales.empty() ? c.text("keep_aspect_ratio_policy", "stretch") : "stretch";
  if (policy != "stretch" && !ratios.empty()) {
    const auto [least, most] = std::minmax_element(ratios.begin(), ratios.end());
    std::ranges::fill(ratios, Ratio(policy == "not_larger" ? *least : *most));
  }

  const std::string_view mode = c.text("mode", "nearest");
  Tensor x = c[0];
  Shape shape = c.shape();
  std::vector<AxisSampling> samplings;
  for (int i = 0; i < length(axes); ++i) {
    const auto [p, q] = ratios[i];
    const i64 extent = shape[axes[i]];
    const i64 size = shape[axes[i]] = q == 0 ? 0 : (2 * extent * p + (policy == "stretch" ? 0 : q)) / (2 * q);
    if (size > longest) throw ValueError("an extent is past the limit of 2^28");
    if (size == 0 || p == q) continue;
    const AxisSampling sampling = sampling_of(c, axes[i], size, ratios[i]);
    // A repeat is only addressing, in the kernel that reads it.
    if (const i64 count = mode == "nearest" ? repeats_of(sampling, extent) : 0; count > 0) {
      x = repeat(x, count, axes[i]);
    } else {
      samplings.push_back(sampling);
    }
  }
  if (element_count(shape) == 0) return zeros(shape, x.dtype(), c.device());
  const Interpolant interpolant = mode == "nearest" ? Interpolant::nearest
                                  : mode == "cubic" ? Interpolant::cubic
                                                    : Interpolant::linear;
  return resample("resize", x, samplings,
                  {interpolant, c.real("cubic_coeff_a", -0.75),
                   c.flag("exclude_outside") ? std::nullopt : std::optional(Edge::clamp)});
}

/// One of the elements that a sample mixes: its position among the flattened ones, and its weight.
struct Tap {
  Tensor position;
  Tensor weight;
};

/// Along one axis, for coordinates from -1 to 1. What lies outside and counts as zero has the position -1.
std::vector<Tap> taps_of(const Call& c, const Tensor& coordinate, i64 extent) {
  const bool aligned = c.flag("align_corners");
  const Tensor at = aligned ? (coordinate + 1) / 2 * (extent - 1) : ((coordinate + 1) * extent - 1) / 2;
  const std::string_view mode = c.text("mode", "linear");
  const std::string_view padding = c.text("padding_mode", "zeros");
  const Tensor base = mode == "nearest" ? round(at) : floor(at);
  const i64 before = mode.ends_with("cubic") ? 1 : 0;
  std::vector<Tap> taps;
  for (i64 offset = -before; offset <= (mode == "nearest" ? 0 : 1 + before); ++offset) {
    Tensor position = astype(clip(base, -longest, longest), DType::int32) + offset;
    if (padding == "reflection") {
      const i64 period = std::max<i64>(2 * extent - (aligned ? 2 : 0), 1);
      position = minimum(position % period, period - (aligned ? 0 : 1) - position % period);
    }
    position = padding == "zeros" ? where((position >= 0) & (position < extent), position, -1)
                                  : clip(position, 0, extent - 1);
    constexpr double a = -0.75;
    const Tensor d = abs(at - base - offset);
    Tensor weight = mode == "nearest" ? ones({}, at.dtype(), at.device()) : 1 - d;
    if (before > 0)
      weight =
          offset == 0 || offset == 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : (((d - 5) * d + 8) * d - 4) * a;
    taps.push_back({position, weight});
  }
  return taps;
}

Results grid_sample(Call& c) {
  const Shape& shape = c.shape(0, 3, 5);
  const i64 axes = c.rank() - 2;
  Shape result = c.shape(1, c.rank(), c.rank());
  if (result.back() != axes || result[0] != shape[0])
    fail<ValueError>("a grid of {} does not suit shape {}", format_list(result), format_list(shape));
  result.pop_back();
  const Tensor grid = reshape(c[1], {shape[0], 1, element_count(std::span(result).subspan(1)), axes});
  result.insert(result.begin() + 1, shape[1]);
  std::vector<Tap> taps{{zeros({}, DType::int32, c.device()), ones({}, grid.dtype(), c.device())}};
  for (i64 axis = 0; axis < axes; ++axis) {
    const i64 extent = shape[2 + axis];
    const std::vector<Tap> along_axis = taps_of(c, slice(grid, {Ellipsis{}, axes - 1 - axis}), extent);
    for (const Tap& outer : std::exchange(taps, {})) {
      for (const Tap& tap : along_axis) {
        taps.push_back(
            {where(tap.position < 0, -1, outer.position * extent + tap.position), outer.weight * tap.weight});
        taps.back().position = maximum(taps.back().position, -1);
      }
    }
  }
  const Tensor x = reshape(c[0], {shape[0], shape[1], element_count(std::span(shape).subspan(2))});
  std::optional<Tensor> total;
  for (const auto& [position, weight] : taps) {
    const Tensor element = where(position < 0, false,
                                 gather(x, broadcast_to(position, {shape[0], shape[1], grid.shape()[2]}), 2));
    const Tensor term = taps.size() == 1 ? element : element * weight;
    total = total ? *total + term : term;
  }
  return reshape(astype(*total, x.dtype()), result);
}

Results affine_grid(Call& c) {
  const Shape size = c.integers(1);
  check_shape("grid", size);
  const i64 axes = length(size) - 2;
  if (axes < 1 || c.shape(0) != Shape{size[0], axes, axes + 1})
    fail<ValueError>("matrices of {} do not suit size {}", format_list(c.shape(0)), format_list(size));
  Shape spread(axes + 2, 1);
  spread[0] = size[0];
  spread.back() = axes;
  const auto column = [&](i64 i) { return reshape(slice(c[0], {Ellipsis{}, i}), spread); };
  Tensor grid = column(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const i64 extent = size[axis + 2];
    const double edge = c.flag("align_corners") ? 1 : 1 - 1 / static_cast<double>(extent);
    const Tensor coordinate = linspace(-edge, edge, extent, true, grid.dtype(), c.device());
    grid = grid + column(axes - 1 - axis) * along(coordinate, axis + 1, length(spread));
  }
  return grid;
}

constexpr Operator table[] = {
    {"Resize",
     "X roi? scales? sizes? | antialias axes cubic_coeff_a exclude_outside extrapolation_value "
     "mode=nearest,linear,cubic nearest_mode=round_prefer_floor,round_prefer_ceil,floor,ceil "
     "keep_aspect_ratio_policy=stretch,not_larger,not_smaller coordinate_transformation_mode="
     "half_pixel,half_pixel_symmetric,pytorch_half_pixel,align_corners,asymmetric,tf_half_pixel_for_nn",
     stored, resize},
    {"Upsample", "X scales? | scales mode=nearest,linear,bilinear", stored, resize},
    {"GridSample",
     "X grid | align_corners mode=nearest,linear,bilinear,cubic,bicubic padding_mode=zeros,border,reflection",
     wide, grid_sample},
    {"AffineGrid", "theta size | align_corners", wide, affine_grid},
};

}  // namespace

Operators resampling_operators() { return table; }

}  // namespace tensel::onnx
