// Convolutions. Their nodes are channels-last, under views that give the usual order.
#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "ops/axes.h"
#include "ops/contract.h"
#include "ops/primitives.h"
#include "ops/sliding.h"
#include "tensel/manipulation.h"

namespace tensel::nn {
namespace {

std::vector<Window> windows_for(std::string_view operation, const Tensor& x, const Tensor& weights,
                                const ConvOptions& options) {
  if (weights.ndim() != spatial_axes(operation, x) + 2) {
    fail<ValueError>("{}: weights of shape {} do not have the rank of the input, {}", operation,
                     format_list(weights.shape()), format_list(x.shape()));
  }
  if (options.groups < 1 || weights.shape()[0] % options.groups != 0) {
    fail<ValueError>("{}: weights of shape {} do not divide into {} groups", operation,
                     format_list(weights.shape()), options.groups);
  }
  return make_windows(operation, {weights.shape().begin() + 2, weights.shape().end()}, options.stride,
                      options.padding, options.dilation);
}

/// `weights` are [outputs, channels / groups, window...].
Tensor convolve(std::string_view operation, const Tensor& x, const Tensor& weights,
                const std::optional<Tensor>& bias, const std::vector<Window>& windows, i64 groups) {
  const i64 outputs = weights.shape()[0];
  if (bias && bias->shape() != Shape{outputs}) {
    fail<ValueError>("{}: the bias has shape {}, but there are {} outputs", operation,
                     format_list(bias->shape()), outputs);
  }
  Shape shape{x.shape()[0]};
  for (int i = 0; i < length(windows); ++i)
    shape.push_back(count_windows(operation, windows[i], x.shape()[2 + i]));
  shape.push_back(outputs);
  schedule::contract::Contraction form{0, windows, {}};
  if (groups > 1) form.groups = {outputs / groups, weights.shape()[1]};
  const int last = x.ndim() - 1;
  std::vector<Tensor> operands{moveaxis(x, {1}, {last}), moveaxis(weights, {1}, {last})};
  if (bias) operands.push_back(*bias);
  return moveaxis(contract(form, operands, shape), {last}, {1});
}

/// A transposed convolution's weights, as those of the convolution over the spread input that equals it.
Tensor turned(const Tensor& weights, i64 groups) {
  Shape shape = weights.shape();
  shape[0] /= groups;
  shape.insert(shape.begin(), groups);
  const Tensor swapped = moveaxis(reshape(weights, shape), {2}, {1});
  shape.erase(shape.begin());
  shape[0] = groups * std::exchange(shape[1], shape[0]);
  return flip(reshape(swapped, shape), axes_between(2, weights.ndim()));
}

/// Whether `by_phases` can do it: each phase has as many taps, and the result is only cropped.
bool has_even_phases(const Window& window) {
  return window.dilation == 1 && window.size % window.spread == 0 &&
         std::max(window.before, window.after) < window.size;
}

/// The same as `convolve` for one group, without multiplying the zeros of a spread input. Results that lie
/// `spread` apart use the same taps, so each such phase is a set of outputs of a plain convolution.
Tensor by_phases(std::string_view operation, const Tensor& x, const Tensor& weights,
                 std::optional<Tensor> bias, const std::vector<Window>& windows) {
  const int axes = length(windows);
  const i64 outputs = weights.shape()[0];
  Shape split{outputs, weights.shape()[1]};
  Shape joined = split;
  Shape phases;
  std::vector<Window> plain;
  for (const Window& window : windows) {
    const i64 taps = window.size / window.spread;
    split.insert(split.end(), {taps, window.spread});
    joined.push_back(taps);
    joined[0] *= window.spread;
    phases.push_back(window.spread);
    plain.push_back({.size = taps, .before = taps - 1, .after = taps - 1});
  }
  Tensor phased = reshape(weights, split);
  for (int i = 0; i < axes; ++i) phased = moveaxis(flip(phased, {{3 + 2 * i}}), {3 + 2 * i}, {i});
  phases.push_back(outputs);
  if (bias) bias = reshape(broadcast_to(*bias, phases), {joined[0]});
  Tensor result = convolve(operation, x, reshape(phased, joined), bias, plain, 1);

  Shape shape = result.shape();
  phases.insert(phases.begin(), shape[0]);
  phases.insert(phases.end(), shape.begin() + 2, shape.end());
  result = reshape(result, phases);
  shape[1] = outputs;
  for (int i = 0; i < axes; ++i) {
    result = moveaxis(result, {1}, {axes + 2 + i});
    shape[2 + i] *= windows[i].spread;
  }
  result = reshape(result, shape);
  for (int i = 0; i < axes; ++i) {
    const Window& window = windows[i];
    result = extend(result, 2 + i, window.before + 1 - window.size, window.after + 1 - window.size,
                    Edge::constant);
  }
  return result;
}

}  // namespace

Tensor conv(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias,
            const ConvOptions& options) {
  const std::vector<Window> windows = windows_for("conv", x, weights, options);
  if (x.shape()[1] % options.groups != 0 || x.shape()[1] / options.groups != weights.shape()[1]) {
    fail<ValueError>(
        "conv: the input of shape {} has {} channels, but weights of shape {} take {} in each of {} groups",
        format_list(x.shape()), x.shape()[1], format_list(weights.shape()), weights.shape()[1],
        options.groups);
  }
  return convolve("conv", x, weights, bias, windows, options.groups);
}

Tensor conv_transpose(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias,
                      const ConvOptions& options, const PerAxis& output_padding) {
  constexpr std::string_view name = "conv_transpose";
  std::vector<Window> windows = windows_for(name, x, weights, options);
  if (x.shape()[1] != weights.shape()[0]) {
    fail<ValueError>("{}: the input of shape {} has {} channels, but weights of shape {} take {}", name,
                     format_list(x.shape()), x.shape()[1], format_list(weights.shape()), weights.shape()[0]);
  }
  const Shape longer = per_axis(name, "output_padding", output_padding, length(windows), 0, 0);
  for (int i = 0; i < length(windows); ++i) {
    Window& window = windows[i];
    std::swap(window.stride, window.spread);
    window.before = span_of(window) - 1 - window.before;
    window.after = span_of(window) - 1 - window.after + longer[i];
  }
  const Tensor equivalent = turned(weights, options.groups);
  // This also checks the sizes.
  const Tensor spread = convolve(name, x, equivalent, bias, windows, options.groups);
  const bool phased = options.groups == 1 && x.size() > 0 && std::ranges::all_of(windows, has_even_phases);
  return phased ? by_phases(name, x, equivalent, bias, windows) : spread;
}

Tensor pack_weights(const Tensor& weights, bool transposed) {
  const int axes = spatial_axes("pack_weights", weights);
  if (weights.size() == 0) return copy(weights);
  const int outputs = transposed ? 1 : 0;
  const int channels = 1 - outputs;
  // Fastest first. Where the channels fill no vectors, as in a depthwise layer, the outputs are read in
  // vectors.
  std::vector<int> order{channels};
  for (int axis = axes + 1; axis >= 2; --axis) order.push_back(axis);
  order.insert(weights.shape()[channels] % 8 == 0 ? order.end() : order.begin(), outputs);
  Shape strides(order.size());
  i64 stride = 1;
  for (const int axis : order) strides[axis] = std::exchange(stride, stride * weights.shape()[axis]);
  return to_layout(weights, Layout::strided(strides));
}

}  // namespace tensel::nn
