// The layers of neural networks in Python.
#include "bindings.h"

namespace tensel::python {
namespace {

using OptionalShape = std::optional<ShapeLike>;

/// Arrays go to the device of the tensors beside them.
std::vector<std::optional<Tensor>> optional_tensors_from(const std::vector<OptionalArray>& arrays) {
  std::vector<nb::handle> objects;
  for (const OptionalArray& array : arrays) {
    if (array) objects.push_back(*array);
  }
  const OptionalDevice device = device_among(objects);
  std::vector<std::optional<Tensor>> tensors;
  for (const OptionalArray& array : arrays)
    tensors.push_back(array ? std::optional(tensor_from(*array, device)) : std::nullopt);
  return tensors;
}

Tensor conv(const ArrayLike& x, const ArrayLike& weights, const OptionalArray& bias, const ShapeLike& stride,
            const ShapeLike& padding, const ShapeLike& dilation, std::int64_t groups) {
  const auto in = optional_tensors_from({x, weights, bias});
  return nn::conv(*in[0], *in[1], in[2],
                  {shape_from(stride), shape_from(padding), shape_from(dilation), groups});
}

Tensor conv_transpose(const ArrayLike& x, const ArrayLike& weights, const OptionalArray& bias,
                      const ShapeLike& stride, const ShapeLike& padding, const ShapeLike& dilation,
                      std::int64_t groups, const ShapeLike& output_padding) {
  const auto in = optional_tensors_from({x, weights, bias});
  return nn::conv_transpose(*in[0], *in[1], in[2],
                            {shape_from(stride), shape_from(padding), shape_from(dilation), groups},
                            shape_from(output_padding));
}

Tensor max_pool(const ArrayLike& x, const ShapeLike& size, const OptionalShape& stride,
                const ShapeLike& padding, const ShapeLike& dilation, bool ceil_mode) {
  return nn::max_pool(
      tensor_from(x), shape_from(size),
      {shape_from(stride.value_or(size)), shape_from(padding), shape_from(dilation), ceil_mode});
}

Tensor avg_pool(const ArrayLike& x, const ShapeLike& size, const OptionalShape& stride,
                const ShapeLike& padding, const ShapeLike& dilation, bool ceil_mode, bool count_padding) {
  return nn::avg_pool(
      tensor_from(x), shape_from(size),
      {shape_from(stride.value_or(size)), shape_from(padding), shape_from(dilation), ceil_mode},
      count_padding);
}

Tensor attention(const ArrayLike& query, const ArrayLike& key, const ArrayLike& value,
                 const OptionalArray& mask, bool causal, std::optional<double> scale) {
  const auto in = optional_tensors_from({query, key, value, mask});
  return nn::attention(*in[0], *in[1], *in[2], {in[3], causal, scale});
}

}  // namespace

void bind_nn(nb::module_& m) {
  m.def(
      "conv", &conv, "x"_a, "weights"_a, "bias"_a = nb::none(), nb::kw_only(), "stride"_a = 1,
      "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1,
      R"(Cross-correlates [batch, channels, space...] with weights of [outputs, channels / groups, window...].

There are 1 to 3 spatial axes. Each option is one number, or one for each axis. `padding` may also give every
axis's start and then every axis's end.

>>> ts.nn.conv(ts.asarray([[[1.0, 2.0, 4.0]]]), ts.asarray([[[-1.0, 1.0]]]), padding=(1, 0)).tolist()
[[[1.0, 1.0, 2.0]]])");
  m.def("conv_transpose", &conv_transpose, "x"_a, "weights"_a, "bias"_a = nb::none(), nb::kw_only(),
        "stride"_a = 1, "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1, "output_padding"_a = 0,
        R"(The transpose of `conv`, with weights of [channels, outputs / groups, window...].

Here `padding` crops the result, and `output_padding` lengthens the end of each axis.

>>> ts.nn.conv_transpose(ts.asarray([[[1.0, 2.0]]]), ts.asarray([[[1.0, 10.0]]]), stride=2).tolist()
[[[1.0, 10.0, 2.0, 20.0]]])");
  m.def(
      "pack_weights",
      [](const ArrayLike& weights, bool transposed) {
        return nn::pack_weights(tensor_from(weights), transposed);
      },
      "weights"_a, nb::kw_only(), "transposed"_a = false,
      R"(The same weights, in the layout that `conv` or `conv_transpose` reads fastest. Evaluate them once.

>>> weights = ts.nn.pack_weights(ts.ones((4, 8, 3, 3)))
>>> ts.eval(weights)
>>> weights.shape
(4, 8, 3, 3))");
  m.def("max_pool", &max_pool, "x"_a, "size"_a, nb::kw_only(), "stride"_a = nb::none(), "padding"_a = 0,
        "dilation"_a = 1, "ceil_mode"_a = false,
        R"(The maximum of each window of [batch, channels, space...]. By default, the stride is the size.

With `ceil_mode`, a last window may overhang the padding, unless it would start past the input's end.

>>> ts.nn.max_pool(ts.asarray([[[1, 5, 3, 2, 4]]]), 2, ceil_mode=True).tolist()
[[[5, 3, 4]]])");
  m.def("avg_pool", &avg_pool, "x"_a, "size"_a, nb::kw_only(), "stride"_a = nb::none(), "padding"_a = 0,
        "dilation"_a = 1, "ceil_mode"_a = false, "count_padding"_a = true,
        R"(The mean of each window, with the options of `max_pool`.

With `count_padding`, the divisor counts the padding, though never the overhang of `ceil_mode`.

>>> ts.nn.avg_pool(ts.asarray([[[1.0, 2.0, 3.0, 4.0, 5.0]]]), 2, ceil_mode=True).tolist()
[[[1.5, 3.5, 5.0]]])");
  m.def("attention", &attention, "query"_a, "key"_a, "value"_a, "mask"_a = nb::none(), nb::kw_only(),
        "causal"_a = false, "scale"_a = nb::none(),
        R"(softmax(scale * query @ key.mT + mask) @ value, over the last two axes. The others broadcast.

A bool mask keeps the keys where it is true. With `causal`, query i sees keys 0 to i. A query that sees no key
gives zeros. The default scale is 1 / sqrt(query.shape[-1]).

>>> ts.nn.attention(ts.zeros((2, 4)), ts.zeros((2, 4)), ts.asarray([[2.0], [4.0]]), causal=True).tolist()
[[2.0], [3.0]])");
}

}  // namespace tensel::python
