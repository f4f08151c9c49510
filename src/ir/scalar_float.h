// The parts that float functions are built from: fields, signs, scaling, polynomials and branches.
#pragma once

#include "ir/element.h"

namespace tensel::ir::math {

struct FloatFormat {
  explicit FloatFormat(Value x)
      : mantissa_bits(x.type() == Type::f32 ? 23 : 52),
        bias(x.type() == Type::f32 ? 127 : 1023),
        shift(mantissa_bits % 32) {}

  int mantissa_bits;
  int bias;
  /// Of the exponent within the high word.
  int shift;
};

/// |x| = mantissa * 2^exponent, with the mantissa in [1, 2) and the exponent a signed u32.
struct Normalized {
  Value mantissa;
  Value exponent;
};

/// Exact for subnormals even where the driver flushes them. Zero gets an exponent below every other number's.
Normalized normalize(Value x);
/// 2^exponent in the type of `like`, for the exponent of a normal number.
Value power_of_two(Value like, Value exponent);
/// x * 2^exponent, for exponents up to twice those of normal numbers.
Value scale(Value x, Value exponent);

Value magnitude(Value x);
Value nan_like(Value x);
Value infinity_like(Value x);
/// `result`, or x if that is NaN. Drivers turn a clamp into their own maximum, which drops a NaN.
Value unless_nan(Value x, Value result);
/// x, negated if the sign bit of `source` is set.
Value times_sign_of(Value x, Value source);
Value negate_if(Value condition, Value x);
/// The upper half of x's digits. The product of two such halves is exact without a fused multiply-add.
Value upper_half(Value x);

/// The coefficients start with the constant one.
Value polynomial(Value x, std::span<const double> coefficients);
/// With the coefficients for x's precision.
Value polynomial(Value x, std::span<const double> for_f32, std::span<const double> for_f64);

/// `usual` where the condition holds. The other side is long and rare, so it is computed only when needed.
Value usually(Value condition, Value usual, const std::function<Value()>& otherwise);

}  // namespace tensel::ir::math
