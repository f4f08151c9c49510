// Arithmetic with NumPy's results.
#include "ir/scalar_math.h"

#include "ir/scalar_float.h"
#include "ir/words.h"

namespace tensel::ir::math {
namespace {

/// Whether the driver's division and square root may be a few units off in the last place.
bool is_loose(Value x) { return x.type() == Type::f32 && !x.builder->target().exact_division; }

/// a - x * y where the two nearly cancel. By halves, it is exact whether or not the driver fuses.
Value residual(Value a, Value x, Value y) {
  if (a.builder->target().strict_floats) return fma(-x, y, a);
  for (const Value x_part : {upper_half(x), x - upper_half(x)}) {
    for (const Value y_part : {upper_half(y), y - upper_half(y)}) a = fma(-x_part, y_part, a);
  }
  return a;
}

/// The first operand if `wins` or if it is NaN, unless only the second is NaN.
Value first_if(Value wins, const Operands& x) {
  if (!is_float(x.a.type())) return select(wins, x.a, x.b);
  if (x.a.builder->target().strict_floats) return select(wins | (x.a != x.a), x.a, x.b);
  return select(select(is_nan(x.b), wins.like(0), wins) | is_nan(x.a), x.a, x.b);
}

}  // namespace

Value less(const Operands& x) {
  if (x.dtype == DType::bool_) return ~x.a & x.b;
  return is_signed(x.dtype) ? signed_less(x.a, x.b) : x.a < x.b;
}

Value less_equal(const Operands& x) { return is_float(x.a.type()) ? x.a <= x.b : ~less({x.dtype, x.b, x.a}); }

Value maximum(const Operands& x) { return first_if(less({x.dtype, x.b, x.a}), x); }
Value minimum(const Operands& x) { return first_if(less(x), x); }

Value abs(const Operands& x) {
  if (is_float(x.a.type())) return apply(Op::fabs, x.a);
  return is_signed(x.dtype) ? select(signed_less(x.a, x.a.like(0)), -x.a, x.a) : x.a;
}

Value sign(const Operands& x) {
  const Value zero = x.a.like(0);
  const Value unit = select(less({x.dtype, x.a, zero}), zero.like(-1), select(x.a == 0, zero, zero.like(1)));
  return is_float(x.a.type()) ? select(is_nan(x.a), x.a, unit) : unit;
}

Value shift_left(const Operands& x) {
  return select(x.b < bits_of(x.a.type()), x.a << low_word(x.b), x.a.like(0));
}

Value shift_right(const Operands& x) {
  const int last = bits_of(x.a.type()) - 1;
  if (!is_signed(x.dtype)) return select(x.b <= last, x.a >> low_word(x.b), x.a.like(0));
  return apply(Op::sar, x.a, select(x.b <= last, low_word(x.b), x.a.builder->word(last)));
}

Value divide(Value a, Value b) {
  if (!is_loose(a)) return a / b;
  // Drivers multiply by the reciprocal, which a huge or a tiny divisor lacks. A tiny dividend's residual
  // would vanish.
  const Value tiny = (magnitude(a) < 0x1p-78) | (magnitude(b) < 0x1p-78);
  const Value factor =
      select(magnitude(b) > 0x1p100, b.like(0x1p-26), select(tiny, b.like(0x1p48), b.like(1)));
  a = a * factor;
  b = b * factor;
  // One Newton step. Without it 6 / 3 may fall just short of 2.
  const Value quotient = a / b;
  const Value corrected = quotient + residual(a, quotient, b) / b;
  return select(is_finite(corrected) & (magnitude(quotient) > 0x1p-100), corrected, quotient);
}

Value sqrt(Value x) {
  if (!is_loose(x)) return select(x < 0, nan_like(x), apply(Op::sqrt, x));
  // A Newton step again, scaled so that the residual neither underflows nor overflows.
  const Value small = x < 1;
  const Value square = x * select(small, x.like(0x1p64), x.like(0x1p-2));
  const Value root = apply(Op::sqrt, square);
  const Value corrected = root + residual(square, root, root) / (root + root);
  const Value result = corrected * select(small, x.like(0x1p-32), x.like(2));
  return select(x < 0, nan_like(x), select((square != 0) & is_finite(x), result, x));
}

Value hypot(Value a, Value b) {
  // Scaled so that the larger square is far from both ends of the range.
  const auto [far, back] = a.type() == Type::f32 ? std::pair(0x1p50, 0x1p90) : std::pair(0x1p450, 0x1p650);
  const Value size = magnitude(a) + magnitude(b);
  const auto factor = [&, far = far](double if_huge) {
    return select(size > far, a.like(if_huge), select(size < 1 / far, a.like(1 / if_huge), a.like(1)));
  };
  const Value x = a * factor(1 / back);
  const Value y = b * factor(1 / back);
  return select(is_infinite(a) | is_infinite(b), infinity_like(a), sqrt(fma(x, x, y * y)) * factor(back));
}

Value copysign(Value a, Value b) { return negate_if(sign_bit(a) ^ sign_bit(b), a); }

Value nextafter(const Operands& x) {
  // On bits, which count up with the size and which no driver flushes.
  const auto bits = [&](Value y) {
    return from_words(size_of(x.dtype) == 8 ? Type::u64 : Type::u32, to_words(narrow(x.dtype, y)));
  };
  const u64 sign = u64{1} << (tensel::bits_of(x.dtype) - 1);
  const Value from = bits(x.a);
  const Value to = bits(x.b);
  const Value size = from & (sign - 1);
  const Value shrinks = (sign_bit(x.a) ^ sign_bit(x.b)) | ((to & (sign - 1)) < size);
  const Value stepped = select(size == 0, (to & sign) | 1, select(shrinks, from - 1, from + 1));
  const Value next = select((from == to) | (((from | to) & (sign - 1)) == 0), to, stepped);
  return select(is_nan(x.a) | is_nan(x.b), nan_like(x.a),
                widen(x.dtype, from_words(register_type(x.dtype), to_words(next))));
}

Value philox(Value counter, Value key) {
  Values words = to_words(counter);
  const Value multiplier = counter.builder->word(0xd256d193);
  for (u32 round = 0; round < 10; ++round) {
    const Value round_key = low_word(key) + multiplier.like_bits(u64{round} * 0x9e3779b9);
    words = {apply(Op::mul_high, words[0], multiplier) ^ round_key ^ words[1], words[0] * multiplier};
  }
  return from_words(Type::u64, words);
}

}  // namespace tensel::ir::math
