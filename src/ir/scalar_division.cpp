// Division that rounds down, and its remainder, both as exact as NumPy's.
#include <cmath>

#include "ir/scalar_float.h"
#include "ir/scalar_math.h"
#include "ir/words.h"

namespace tensel::ir::math {
namespace {

struct Division {
  Value quotient;
  Value remainder;
};

Division divide_integers(const Operands& x) {
  const Value zero = x.a.like(0);
  const Value divisor = select(x.b == 0, zero.like(1), x.b);
  const Value dividend = select(x.b == 0, zero, x.a);
  const Value size = abs({x.dtype, dividend});
  const Value step = abs({x.dtype, divisor});
  Value quotient = size / step;
  if (is_signed(x.dtype)) {
    const Value negative = select(quotient * step == size, -quotient, ~quotient);
    quotient = select(signed_less(dividend ^ divisor, zero), negative, quotient);
  }
  return {quotient, dividend - quotient * divisor};
}

/// Arithmetic modulo a float's mantissa, on integers as wide as the float. A float estimates each quotient,
/// and the wrapping integers hold what is left exactly.
class Modulus {
 public:
  explicit Modulus(Value mantissa)
      : bits_(FloatFormat(mantissa).mantissa_bits),
        modulus_(digits_of(mantissa)),
        // Short by more than all rounding errors together, so that no estimate is too large.
        reciprocal_(mantissa.like(std::ldexp(1 - std::ldexp(8, -bits_), -bits_)) / mantissa) {}

  /// The digits of a mantissa in [1, 2), as an integer.
  [[nodiscard]] Value digits_of(Value mantissa) const {
    const Value raw = from_words(mantissa.type() == Type::f32 ? Type::u32 : Type::u64, to_words(mantissa));
    return (raw & ((u64{1} << bits_) - 1)) | (u64{1} << bits_);
  }

  [[nodiscard]] Value real(Value x) const { return convert(Op::from_unsigned, reciprocal_.type(), x); }

  /// A residue of a * b, at most a little past the modulus. The first estimate leaves under 128 moduli.
  [[nodiscard]] Value multiply(Value a, Value b) const {
    const Value rest = subtract(a * b, real(a) * real(b));
    return subtract(rest, real(rest));
  }

  [[nodiscard]] Value least(Value residue) const {
    return select(residue < modulus_, residue, residue - modulus_);
  }

 private:
  [[nodiscard]] Value subtract(Value x, Value estimate) const {
    return x - convert(Op::to_unsigned, x.type(), estimate * reciprocal_) * modulus_;
  }

  int bits_;
  Value modulus_;
  Value reciprocal_;
};

/// C's fmod. With mantissas m and n whose exponents are `gap` apart, it is m * 2^gap modulo n, and repeated
/// squaring gives that power in a few steps however wide the gap is.
Value truncated_remainder(Value a, Value b) {
  const int bits = FloatFormat(a).mantissa_bits;
  const Normalized top = normalize(a);
  const Normalized bottom = normalize(b);
  const Modulus modulus(bottom.mantissa);
  const Value digits = modulus.digits_of(top.mantissa);
  const Value smaller = signed_less(top.exponent, bottom.exponent);
  const Value gap = select(smaller, top.exponent.like(0), top.exponent - bottom.exponent);
  const Value power = usually(gap <= bits, digits.like(1) << gap, [&] {
    // The gap is under 2^4 * 23 in float32 and 2^6 * 52 in float64.
    const int squarings = a.type() == Type::f32 ? 4 : 6;
    Value partial = digits.like(1) << (gap >> squarings);
    for (int bit = squarings - 1; bit >= 0; --bit) {
      partial = modulus.multiply(partial, partial << extract_bits(gap, bit, 1));
    }
    return partial;
  });
  const Value rest = modulus.real(modulus.least(modulus.multiply(digits, power)));
  const Value result = select(smaller, a, times_sign_of(scale(rest, bottom.exponent - bits), a));
  return select(is_finite(a) & ~is_nan(b) & (b != 0), result, nan_like(a));
}

Division divide_floats(Value a, Value b) {
  const Value zero = a.like(0);
  const Value rest = truncated_remainder(a, b);
  const Value opposed = (rest != 0) & (sign_bit(rest) ^ sign_bit(b));
  // A whole number but for rounding, which goes down at a tie as NumPy's does.
  const Value close = divide(a - rest, b) - select(opposed, a.like(1), zero);
  const Value below = apply(Op::floor, close);
  const Value whole = select(close - below > 0.5, below + 1, below);
  const Value quotient = select(close == 0, times_sign_of(times_sign_of(zero, a), b), whole);
  return {select(b == 0, a / b, quotient),
          select(rest == 0, times_sign_of(zero, b), select(opposed, rest + b, rest))};
}

Division divide_down(const Operands& x) {
  return is_float(x.a.type()) ? divide_floats(x.a, x.b) : divide_integers(x);
}

}  // namespace

Value floor_divide(const Operands& x) { return divide_down(x).quotient; }
Value remainder(const Operands& x) { return divide_down(x).remainder; }

Value fmod(const Operands& x) {
  if (is_float(x.a.type())) return truncated_remainder(x.a, x.b);
  const Value rest = remainder(x);
  return is_signed(x.dtype) ? select((rest != 0) & signed_less(x.a ^ x.b, rest.like(0)), rest - x.b, rest)
                            : rest;
}

}  // namespace tensel::ir::math
