// Tensors that are made from numbers and coordinates.
#include <cmath>
#include <numbers>

#include "onnx/call.h"

namespace tensel::onnx {
namespace {

using enum Precision;

Results filled(Call& c) {
  const Shape shape = c.integers(0);
  check_shape("fill", shape);
  Array value = c.has("value") ? c.array("value") : array_of(std::array{0.0}, {});
  if (value.size() != 1)
    fail<ValueError>("its value has shape {}, not one element", format_list(value.shape));
  value.shape.clear();
  if (element_count(shape) <= host::most_elements) return host::broadcast_to(value, shape);
  return full(shape, value.at(0), value.dtype, c.device());
}

Results range(Call& c) {
  const double step = c.real(2);
  const double count = std::ceil((c.real(1) - c.real(0)) / step);
  if (!std::isfinite(count)) throw ValueError("its step is zero, or a bound is not finite");
  // Doubles hold these integers exactly.
  if (is_integer(c.dtype()) && count <= host::most_elements &&
      std::abs(c.real(0)) + std::abs(c.real(1)) < 0x1p52) {
    Shape values;
    while (length(values) < count) values.push_back(c.integer(0) + length(values) * c.integer(2));
    return array_of(values, {length(values)}, c.dtype());
  }
  return arange(c.host(0).at(0), c.host(1).at(0), c.host(2).at(0), c.dtype(), c.device());
}

Tensor counting(const Call& c, i64 count, int axis, int rank) {
  return along(arange(i64{0}, count, i64{1}, DType::int64, c.device()), axis, rank);
}

Results one_hot(Call& c) {
  const int axis = checked_axis(c.integer("axis", -1), c.rank() + 1);
  const i64 depth = c.integer(1);
  const Tensor given = expand_dims(astype(c[0], DType::int64), axis);
  const Tensor values = reshape(c[2], {2});
  return where(where(given < 0, given + depth, given) == counting(c, depth, axis, c.rank() + 1),
               slice(values, {i64{1}}), slice(values, {i64{0}}));
}

Results triangle(Call& c) {
  const Shape& shape = c.shape(0, 2, max_rank);
  const Tensor offset = counting(c, shape.back(), 1, 2) - counting(c, shape.end()[-2], 0, 2);
  const Operand k = c.has(1) ? Operand(reshape(c[1], {})) : Operand(0);
  return where(c.flag("upper", true) ? offset >= k : offset <= k, c[0], false);
}

Results identity_matrix(Call& c) {
  const Shape& shape = c.shape(0, 2, 2);
  return eye(shape[0], shape[1], c.integer("k", 0), c.type("dtype", c.dtype()), c.device());
}

Results window(Call& c, double a0, double a1, double a2) {
  const i64 size = c.integer(0);
  const double period = static_cast<double>(size) - (c.flag("periodic", true) ? 0 : 1);
  const Tensor angle = astype(counting(c, size, 0, 1), DType::float32) * (2 * std::numbers::pi / period);
  return astype(a0 - a1 * cos(angle) + a2 * cos(angle * 2), c.type("output_datatype", DType::float32));
}

Results hamming(Call& c) {
  const bool is_rounded = c.opset() >= 29;
  return window(c, c.real("alpha", is_rounded ? 0.54 : 25.0 / 46),
                c.real("beta", is_rounded ? 0.46 : 21.0 / 46), 0);
}

constexpr Operator table[] = {
    {"ConstantOfShape", "shape | value", declared, filled},
    {"Range", "start limit delta | stash_type", declared, range},
    {"OneHot", "indices depth values | axis", declared, one_hot},
    {"Trilu", "X k? | upper", stored, triangle},
    {"EyeLike", "X | dtype=type k", declared, identity_matrix},
    {"HannWindow", "size | output_datatype=type periodic", declared,
     [](Call& c) { return window(c, 0.5, 0.5, 0); }},
    {"BlackmanWindow", "size | output_datatype=type periodic", declared,
     [](Call& c) { return window(c, 0.42, 0.5, 0.08); }},
    {"HammingWindow", "size | output_datatype=type periodic alpha beta", declared, hamming},
};

}  // namespace

Operators creation_operators() { return table; }

}  // namespace tensel::onnx
