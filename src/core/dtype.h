// Questions about element types, and scalars as the bits of an element.
#pragma once

#include "core/math.h"
#include "tensel/dtype.h"

namespace tensel {

inline bool is_float(DType dtype) { return kind_of(dtype) == DTypeKind::floating; }
inline bool is_signed(DType dtype) { return kind_of(dtype) == DTypeKind::signed_integer; }
inline bool is_integer(DType dtype) {
  return is_signed(dtype) || kind_of(dtype) == DTypeKind::unsigned_integer;
}
inline int bits_of(DType dtype) { return 8 * size_of(dtype); }

/// The type of a sum or a product: as in NumPy, that of integers or bool is 64-bit.
inline DType accumulator_dtype(DType dtype) {
  if (is_float(dtype)) return dtype;
  return kind_of(dtype) == DTypeKind::unsigned_integer ? DType::uint64 : DType::int64;
}

inline double as_double(const Scalar& value) {
  return std::visit([](auto number) { return static_cast<double>(number); }, value);
}

/// The smallest and the largest value of a type; the infinities for a float.
Scalar lowest(DType dtype);
Scalar highest(DType dtype);

/// Whether `dtype` holds the value without wrapping. Float types and bool hold anything.
bool holds(DType dtype, const Scalar& value);

/// The stored bits of `value` as a `dtype`, in the low bytes. Throws ValueError if the type cannot hold it.
u64 to_bits(const Scalar& value, DType dtype);
Scalar from_bits(u64 bits, DType dtype);

}  // namespace tensel
