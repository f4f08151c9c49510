// Quantised tensors, and their products in int32.
#include "onnx/operators/layers.h"

namespace tensel::onnx {
namespace {

using enum Precision;

/// A scale or a zero point, shaped to meet the first input: one for all, one along an axis, or one a block.
Tensor spread(Call& c, const Tensor& values) {
  if (values.size() == 1) return reshape(values, {});
  const int axis = c.axis(1);
  const i64 block = c.integer("block_size", 0);
  if (block == 0) return along(values, axis, c.rank());
  return slice_axis(repeat(values, block, axis), axis, {0, c.shape()[axis]});
}

Tensor rounded_to(DType dtype, const Tensor& x, const Operand& zero) {
  if (!is_integer(dtype)) fail<TypeError>("it cannot quantise to {}", name_of(dtype));
  return astype(clip(astype(round(x), DType::float32) + zero, lowest(dtype), highest(dtype)), dtype);
}

Results quantize(Call& c) {
  const DType precision = c.type("precision", c.dtype(1));
  const Tensor x = astype(c[0], precision) / astype(spread(c, c[1]), precision);
  if (!c.has(2)) return rounded_to(c.type("output_dtype", DType::uint8), x, 0);
  return rounded_to(c.dtype(2), x, spread(c, c[2]));
}

Results dequantize(Call& c) {
  Tensor x = astype(c[0], DType::int32);
  if (c.has(2)) x = x - spread(c, c[2]);
  return astype(astype(x, DType::float32) * spread(c, c[1]), c.type("output_dtype", c.dtype(1)));
}

Results quantize_dynamically(Call& c) {
  const Tensor x = c[0];
  const Tensor least = minimum(min(x), 0);
  const Tensor range = maximum(max(x), 0) - least;
  const Tensor scale = where(range == 0, 1, range / 255);
  const Tensor zero = rounded_to(DType::uint8, -least / scale, 0);
  return Values{rounded_to(DType::uint8, x / scale, zero), scale, zero};
}

/// A vector has one value for each position along the axis. Anything else broadcasts.
Tensor per_axis(const Tensor& values, int axis, int rank) {
  if (values.size() == 1) return reshape(values, {});
  return values.ndim() == 1 ? along(values, axis, rank) : values;
}

Tensor centred(Call& c, int input, int zero, int axis) {
  const Tensor x = astype(c[input], DType::int32);
  return c.has(zero) ? x - per_axis(c[zero], axis, x.ndim()) : x;
}

Results quantized_matmul(Call& c) {
  const Tensor sums = matmul(centred(c, 0, 2, -2), centred(c, 3, 5, -1));
  const Tensor scale = per_axis(c.wide(1), -2, 2) * per_axis(c.wide(4), -1, 1) / per_axis(c.wide(6), -2, 2);
  return rounded_to(c.dtype(7), sums * scale, per_axis(c[7], -2, 2));
}

Results quantized_conv(Call& c) {
  Tensor sums = convolve(c, centred(c, 0, 2, 1), centred(c, 3, 5, 0));
  if (c.has(8)) sums = sums + along(c[8], 1, c.rank());
  return rounded_to(c.dtype(7), sums * per_axis(c[1] * c[4] / c[6], 1, c.rank()), reshape(c[7], {}));
}

constexpr Operator table[] = {
    {"QuantizeLinear", "X scale zero? | axis block_size output_dtype=type precision=type saturate", declared,
     quantize},
    {"DequantizeLinear", "X scale zero? | axis block_size output_dtype=type", declared, dequantize},
    {"DynamicQuantizeLinear", "X -> Y scale zero", declared, quantize_dynamically},
    {"MatMulInteger", "A B a_zero? b_zero?", declared,
     [](Call& c) -> Results { return matmul(centred(c, 0, 2, -2), centred(c, 1, 3, -1)); }},
    {"ConvInteger", "X W x_zero? w_zero? | group " TENSEL_WINDOW, declared,
     [](Call& c) -> Results { return convolve(c, centred(c, 0, 2, 1), centred(c, 1, 3, 0)); }},
    {"QLinearMatMul", "A a_scale a_zero B b_scale b_zero y_scale y_zero", declared, quantized_matmul},
    {"QLinearConv", "X x_scale x_zero W w_scale w_zero y_scale y_zero B? | group " TENSEL_WINDOW, declared,
     quantized_conv},
};

}  // namespace

Operators quantization_operators() { return table; }

}  // namespace tensel::onnx
