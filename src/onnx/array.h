// Arrays on the host: a file's tensors, and the small integers of shape arithmetic.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/dtype.h"
#include "core/shape.h"

namespace tensel::onnx {

struct Array {
  DType dtype = DType::float32;
  Shape shape;
  /// In row-major order, at any alignment.
  std::span<const std::byte> bytes;
  /// Null where the bytes are a file's.
  std::shared_ptr<const std::vector<std::byte>> owner;

  [[nodiscard]] i64 size() const { return element_count(shape); }
  [[nodiscard]] u64 bits(i64 position) const;
  [[nodiscard]] Scalar at(i64 position) const { return from_bits(bits(position), dtype); }
  [[nodiscard]] double real(i64 position) const;
  /// Truncates a float. Throws ValueError if int64 cannot hold the element.
  [[nodiscard]] i64 integer(i64 position) const;
};

Array owning_array(DType dtype, Shape shape, std::vector<std::byte> bytes);
/// Each element is the low bytes of one of `bits`.
Array array_of_bits(DType dtype, Shape shape, std::span<const u64> bits);
Array array_of(std::span<const i64> values, Shape shape, DType dtype = DType::int64);
Array array_of(std::span<const double> values, Shape shape, DType dtype = DType::float32);

/// The operations that shapes are computed with. They follow the tensor operations of the same names.
namespace host {

/// Larger arrays are left to the device.
inline constexpr i64 most_elements = 256;

/// The elements at `positions` along an axis, which `shape` replaces. Negative positions count from the end.
Array take(const Array& x, std::span<const i64> positions, const Shape& shape, int axis);
Array broadcast_to(const Array& x, const Shape& shape);
Array where(const Array& condition, const Array& a, const Array& b);

// These give nothing for a case that they leave to the device.

std::optional<Array> concat(std::span<const Array> parts, int axis);
std::optional<Array> astype(const Array& x, DType dtype);
/// A unary operation takes its operand twice. "divide" truncates integers.
std::optional<Array> elementwise(std::string_view name, const Array& a, const Array& b);

}  // namespace host
}  // namespace tensel::onnx
