// Convolution and pooling.
#include <algorithm>

#include "onnx/operators/layers.h"
#include "ops/pool.h"
#include "ops/primitives.h"

namespace tensel::onnx {
namespace {

using enum Precision;

struct Geometry {
  Shape window;
  Shape stride;
  Shape dilation;
  /// Every axis's start, then every axis's end.
  Shape padding;

  Geometry(const Call& c, Shape size)
      : window(std::move(size)),
        stride(c.extents("strides", length(window), 1)),
        dilation(c.extents("dilations", length(window), 1)),
        padding(c.extents("pads", 2 * length(window), 0)) {
    if (c.has("kernel_shape") && c.integers("kernel_shape") != window) {
      fail<ValueError>("kernel_shape {} is not the weights' {}", format_list(c.integers("kernel_shape")),
                       format_list(window));
    }
    check_shape("window", window);
    if (element_count(window) > i64{1} << 30) fail<ValueError>("window {} is too large", format_list(window));
  }

  [[nodiscard]] i64 reach(int axis) const { return (window[axis] - 1) * dilation[axis] + 1; }

  /// An odd element goes at the end for SAME_UPPER, else at the start.
  void share_padding(const Call& c, int axis, i64 total) {
    const i64 half = std::max<i64>(total, 0) / 2;
    padding[axis] = c.text("auto_pad", "") == "SAME_UPPER" || total < 0 ? half : total - half;
    padding[axis + window.size()] = total - padding[axis];
  }
};

bool pads_to_same(const Call& c) { return c.text("auto_pad", "").starts_with("SAME"); }

Geometry sliding(const Call& c, Shape window) {
  Geometry geometry(c, std::move(window));
  for (int axis = 0; axis < length(geometry.window) && pads_to_same(c); ++axis) {
    const i64 extent = c.shape()[axis + 2];
    const i64 covered =
        (ceil_div(extent, geometry.stride[axis]) - 1) * geometry.stride[axis] + geometry.reach(axis);
    geometry.share_padding(c, axis, std::max<i64>(covered - extent, 0));
  }
  return geometry;
}

Shape window_of(const Call& c, const Tensor& weights) {
  if (c.shape(0, 3, 5).size() != weights.shape().size())
    fail<ValueError>("weights of shape {} do not suit an input of {}", format_list(weights.shape()),
                     format_list(c.shape()));
  return {weights.shape().begin() + 2, weights.shape().end()};
}

Tensor with_bias(const Tensor& y, const Tensor& bias) {
  if (bias.shape() != Shape{y.shape()[1]})
    fail<ValueError>("a bias of shape {} does not suit {} channels", format_list(bias.shape()), y.shape()[1]);
  return y + along(bias, 1, y.ndim());
}

/// Inputs 3 to 6, if there are any, are those of a batch norm that follows.
Results conv(Call& c) {
  const Tensor weights = c.prepared(0, {1}, [&] {
    const Tensor folded =
        c.has(3) ? c.narrowed(c.wide(1) * along(batch_norm_factor(c, 3), 0, c.rank(1))) : c[1];
    return nn::pack_weights(folded);
  });
  const Tensor y = convolve(c, c[0], weights);
  if (!c.has(2) && !c.has(3)) return y;
  return with_bias(y, c.prepared(1, {2}, [&] {
    return c.has(3) ? batch_norm_shift(c, 3, c.has(2) ? Operand(c.wide(2)) : Operand(0)) : c.wide(2);
  }));
}

Results transposed_conv(Call& c) {
  const Tensor weights = c.prepared(0, {1}, [&] { return nn::pack_weights(c[1], true); });
  Geometry geometry(c, window_of(c, weights));
  const int axes = length(geometry.window);
  const Shape extra = c.extents("output_padding", axes, 0);
  const int listed =
      c.has("output_shape") && length(c.integers("output_shape")) == c.rank() ? c.rank() : axes;
  const Shape wanted = c.extents("output_shape", listed, 0);
  for (int axis = 0; axis < axes && (c.has("output_shape") || pads_to_same(c)); ++axis) {
    const i64 spread = c.shape()[axis + 2] * geometry.stride[axis];
    const i64 whole = spread - geometry.stride[axis] + extra[axis] + geometry.reach(axis);
    geometry.share_padding(c, axis, whole - (c.has("output_shape") ? wanted[listed - axes + axis] : spread));
  }
  const Tensor y = nn::conv_transpose(
      c[0], weights, {}, {geometry.stride, geometry.padding, geometry.dilation, c.integer("group", 1)},
      extra);
  return c.has(2) ? with_bias(y, c.wide(2)) : y;
}

Results causal_conv(Call& c) {
  const Shape& shape = c.shape(0, 3, 3);
  const i64 dilation = c.integer("dilation", 1);
  if (dilation < 1 || dilation > 1 << 15) fail<ValueError>("dilation {} is not from 1 to 32768", dilation);
  const i64 history = (c.shape(1, 3, 3)[2] - 1) * dilation;
  const Tensor x = c[0];
  const Tensor all = c.has(3) ? concat({reshape(c[3], {shape[0], shape[1], history}), x}, 2)
                              : extend(x, 2, history, 0, Edge::constant);
  Tensor y = shape[2] == 0 ? x : nn::conv(all, c[1], {}, {.dilation = {dilation}, .groups = shape[1]});
  if (c.has(2)) y = with_bias(y, c[2]);
  return Values{c.text("activation", "none") == "none" ? y : y * sigmoid(y), slice_axis(all, 2, {shape[2]})};
}

struct Pool {
  explicit Pool(const Call& c) {
    const int axes = length(c.shape(0, 3, 5)) - 2;
    (void)c.integers("kernel_shape");
    const Geometry geometry = sliding(c, c.extents("kernel_shape", axes, 1));
    window = geometry.window;
    options = {geometry.stride, geometry.padding, geometry.dilation, c.flag("ceil_mode") && !pads_to_same(c)};
    window_axes = axes_between(c.rank(), c.rank() + axes);
  }

  Shape window;
  nn::PoolOptions options;
  /// In the result of `pool_windows`.
  std::vector<int> window_axes;
};

Results max_pool(Call& c) {
  const Pool pool(c);
  const Tensor x = c[0];
  const Tensor y = nn::max_pool(x, pool.window, pool.options);
  if (!c.wants(1)) return y;
  std::vector<int> order = axes_between(0, c.rank());
  if (c.flag("storage_order")) std::reverse(order.begin() + 2, order.end());
  const Tensor places =
      permute_dims(reshape(iota({x.size()}, 0, c.device()), permute_dims(x, order).shape()), order);
  const auto windows_of = [&](const Tensor& source, const Scalar& fill) {
    Shape shape = y.shape();
    shape.push_back(element_count(pool.window));
    return reshape(pool_windows("max_pool", source, pool.window, pool.options, fill), shape);
  };
  const Tensor candidates = windows_of(places, i64{-1});
  const Tensor values = windows_of(x, false);
  const Tensor wins = (candidates >= 0) & ((values == expand_dims(y, -1)) | (values != values));
  const Tensor first = take_along_axis(candidates, argmax(wins, -1, {.keepdims = true}), -1);
  return Values{y, astype(reshape(first, y.shape()), DType::int64)};
}

Results average_pool(Call& c) {
  const Pool pool(c);
  // Whether the divisor then counts the overhang, the standard's tests and onnxruntime disagree.
  if (pool.options.ceil_mode && c.flag("count_include_pad") && std::ranges::max(pool.options.dilation) > 1)
    throw ValueError("dilations with both ceil_mode and count_include_pad are not supported");
  return nn::avg_pool(c[0], pool.window, pool.options, c.flag("count_include_pad"));
}

Tensor norm(const Call& c, const Tensor& x, const std::vector<int>& axes, bool keepdims) {
  const auto p = static_cast<double>(c.integer("p", 2));
  return pow(sum(pow(abs(x), p), axes, {.keepdims = keepdims}), 1 / p);
}

Results lp_pool(Call& c) {
  const Pool pool(c);
  return norm(c, pool_windows("lp_pool", c[0], pool.window, pool.options, 0.0), pool.window_axes, false);
}

std::vector<int> space_of(const Call& c) { return axes_between(2, c.rank()); }

constexpr Operator table[] = {
    {"Conv", "X W B? | group " TENSEL_WINDOW, product, conv},
    {"ConvTranspose", "X W B? | group output_padding output_shape " TENSEL_WINDOW, product, transposed_conv},
    {"CausalConvWithState", "X W B? past? -> Y state | dilation activation=none,silu,swish", wide,
     causal_conv},
    {"MaxPool", "X -> Y indices | ceil_mode storage_order " TENSEL_WINDOW, stored, max_pool},
    {"AveragePool", "X | ceil_mode count_include_pad " TENSEL_WINDOW, stored, average_pool},
    {"LpPool", "X | ceil_mode p " TENSEL_WINDOW, wide, lp_pool},
    {"GlobalMaxPool", "X", stored,
     [](Call& c) -> Results { return max(c[0], space_of(c), {.keepdims = true}); }},
    {"GlobalAveragePool", "X", stored,
     [](Call& c) -> Results { return mean(c[0], space_of(c), {.keepdims = true}); }},
    {"GlobalLpPool", "X | p", wide, [](Call& c) -> Results { return norm(c, c[0], space_of(c), true); }},
};

}  // namespace

Tensor convolve(const Call& c, const Tensor& x, const Tensor& weights) {
  const Geometry geometry = sliding(c, window_of(c, weights));
  return nn::conv(x, weights, {},
                  {geometry.stride, geometry.padding, geometry.dilation, c.integer("group", 1)});
}

Operators convolution_operators() { return table; }

}  // namespace tensel::onnx
