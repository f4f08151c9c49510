// Making, reading and combining arrays on the host.
#include "onnx/array.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/fail.h"
#include "ops/axes.h"

namespace tensel::onnx {

u64 Array::bits(i64 position) const {
  u64 element = 0;
  std::memcpy(&element, &bytes[position * size_of(dtype)], size_of(dtype));
  return element;
}

double Array::real(i64 position) const { return as_double(at(position)); }

i64 Array::integer(i64 position) const { return static_cast<i64>(to_bits(at(position), DType::int64)); }

Array owning_array(DType dtype, Shape shape, std::vector<std::byte> bytes) {
  auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return {dtype, std::move(shape), *owner, owner};
}

Array array_of_bits(DType dtype, Shape shape, std::span<const u64> bits) {
  const std::size_t size = size_of(dtype);
  std::vector<std::byte> bytes(bits.size() * size);
  for (std::size_t i = 0; i < bits.size(); ++i) std::memcpy(&bytes[i * size], &bits[i], size);
  return owning_array(dtype, std::move(shape), std::move(bytes));
}

Array array_of(std::span<const i64> values, Shape shape, DType dtype) {
  return array_of_bits(dtype, std::move(shape), std::vector<u64>(values.begin(), values.end()));
}

Array array_of(std::span<const double> values, Shape shape, DType dtype) {
  std::vector<u64> bits;
  for (const double value : values) bits.push_back(to_bits(value, dtype));
  return array_of_bits(dtype, std::move(shape), bits);
}

namespace host {
namespace {

/// Wide enough for any product of two integers.
__extension__ using Wide = __int128;

template <class T>
std::optional<T> on_numbers(std::string_view name, T a, T b) {
  if (name == "add") return a + b;
  if (name == "subtract") return a - b;
  if (name == "multiply") return a * b;
  if (name == "divide" && b != 0) return a / b;
  if (name == "negative") return -a;
  if (name == "maximum") return std::max(a, b);
  if (name == "minimum") return std::min(a, b);
  if (name == "equal") return a == b;
  if (name == "less") return a < b;
  if (name == "less_equal") return a <= b;
  if (name == "greater") return a > b;
  if (name == "greater_equal") return a >= b;
  return {};
}

std::optional<Wide> on_integers(std::string_view name, Wide a, Wide b) {
  if (name == "remainder" && b != 0) return (a % b + b) % b;
  if (name == "abs") return a < 0 ? -a : a;
  if (name == "logical_and") return a != 0 && b != 0;
  if (name == "logical_or") return a != 0 || b != 0;
  if (name == "logical_not") return a == 0;
  return on_numbers(name, a, b);
}

std::optional<double> on_floats(std::string_view name, double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return {};
  if (name == "floor") return std::floor(a);
  if (name == "ceil") return std::ceil(a);
  if (name == "sqrt") return std::sqrt(a);
  if (name == "pow") return std::pow(a, b);
  return on_numbers(name, a, b);
}

}  // namespace

Array take(const Array& x, std::span<const i64> positions, const Shape& shape, int axis) {
  const i64 extent = x.shape[axis];
  const i64 inner = element_count(std::span(x.shape).subspan(axis + 1));
  for (const i64 position : positions) {
    if (position < -extent || position >= extent)
      fail<IndexError>("index {} is out of range for axis {} of shape {}", position, axis,
                       format_list(x.shape));
  }
  std::vector<u64> bits;
  for (i64 first = 0; first < x.size(); first += extent * inner) {
    for (const i64 position : positions) {
      for (i64 i = 0; i < inner; ++i) bits.push_back(x.bits(first + floor_mod(position, extent) * inner + i));
    }
  }
  const Shape result = replace_axes(x.shape, axis, 1, shape);
  check_shape("take", result);
  return array_of_bits(x.dtype, result, bits);
}

Array broadcast_to(const Array& x, const Shape& shape) {
  std::vector<u64> bits(element_count(shape));
  for (i64 i = 0; i < std::ssize(bits); ++i) {
    i64 source = 0;
    i64 stride = 1;
    i64 rest = i;
    for (int back = 1; back <= length(x.shape); ++back) {
      source += rest % x.shape.end()[-back] * stride;
      stride *= x.shape.end()[-back];
      rest /= shape.end()[-back];
    }
    bits[i] = x.bits(source);
  }
  return array_of_bits(x.dtype, shape, bits);
}

Array where(const Array& condition, const Array& a, const Array& b) {
  const Shape shape = broadcast_shapes("where", condition.shape, broadcast_shapes("where", a.shape, b.shape));
  const std::array all{broadcast_to(condition, shape), broadcast_to(a, shape), broadcast_to(b, shape)};
  std::vector<u64> bits;
  for (i64 i = 0; i < element_count(shape); ++i) bits.push_back(all.at(all[0].bits(i) != 0 ? 1 : 2).bits(i));
  return array_of_bits(a.dtype, shape, bits);
}

std::optional<Array> concat(std::span<const Array> parts, int axis) {
  Shape shape = parts.front().shape;
  shape[axis] = 0;
  for (const Array& part : parts) {
    Shape others = part.shape;
    if (others.size() != shape.size() || part.dtype != parts.front().dtype) return {};
    others[axis] = shape[axis];
    if (others != shape) return {};
    shape[axis] += part.shape[axis];
    if (shape[axis] > most_elements || element_count(shape) > most_elements) return {};
  }
  std::vector<u64> bits;
  for (i64 row = 0; std::ssize(bits) < element_count(shape); ++row) {
    for (const Array& part : parts) {
      const i64 count = element_count(std::span(part.shape).subspan(axis));
      for (i64 i = 0; i < count; ++i) bits.push_back(part.bits(row * count + i));
    }
  }
  return array_of_bits(parts.front().dtype, shape, bits);
}

std::optional<Array> astype(const Array& x, DType dtype) {
  std::vector<u64> bits;
  for (i64 i = 0; i < x.size(); ++i) {
    if (!holds(dtype, x.at(i))) return {};
    bits.push_back(to_bits(x.at(i), dtype));
  }
  return array_of_bits(dtype, x.shape, bits);
}

std::optional<Array> elementwise(std::string_view name, const Array& a, const Array& b) {
  if (a.dtype != b.dtype || a.dtype == DType::uint64 || a.size() == 0 || b.size() == 0) return {};
  const Shape shape = broadcast_shapes(name, a.shape, b.shape);
  if (element_count(shape) > most_elements) return {};
  const Array left = broadcast_to(a, shape);
  const Array right = broadcast_to(b, shape);
  const bool compares = name == "equal" || name.starts_with("less") || name.starts_with("greater");
  const DType dtype = compares ? DType::bool_ : a.dtype;
  std::vector<u64> bits;
  for (i64 i = 0; i < left.size(); ++i) {
    if (is_float(a.dtype)) {
      const std::optional<double> result = on_floats(name, left.real(i), right.real(i));
      if (!result) return {};
      bits.push_back(to_bits(*result, dtype));
    } else {
      const std::optional<Wide> result = on_integers(name, left.integer(i), right.integer(i));
      if (!result) return {};
      bits.push_back(dtype == DType::bool_ ? u64{*result != 0} : static_cast<u64>(*result));
    }
  }
  return array_of_bits(dtype, shape, bits);
}

}  // namespace host
}  // namespace tensel::onnx
