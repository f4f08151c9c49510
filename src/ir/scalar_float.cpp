// The parts that float functions are built from.
#include "ir/scalar_float.h"

#include <limits>

#include "ir/words.h"

namespace tensel::ir::math {
namespace {

Value high_word(Value x) { return to_words(x).back(); }

Value with_high_word(Value x, Value word) {
  Values words = to_words(x);
  words.back() = word;
  return from_words(x.type(), words);
}

}  // namespace

Normalized normalize(Value x) {
  const FloatFormat format(x);
  const u64 fraction_mask = (u64{1} << format.shift) - 1;
  const auto field_of = [&](Value y) { return (high_word(y) & 0x7fffffff) >> format.shift; };
  const auto mantissa_of = [&](Value y) {
    return with_high_word(y, (high_word(y) & fraction_mask) | high_word(y.like(1)));
  };
  // Under the exponent of 1, a subnormal's digits make 1 plus a fraction that is a normal number.
  const Value subnormal = field_of(x) == 0;
  const Value normal = select(subnormal, mantissa_of(x) - 1, x);
  const Value bias = select(subnormal, x.builder->word(2 * format.bias - 1), x.builder->word(format.bias));
  return {mantissa_of(normal), field_of(normal) - bias};
}

Value power_of_two(Value like, Value exponent) {
  const FloatFormat format(like);
  return with_high_word(like.like(0), (exponent + format.bias) << format.shift);
}

Value scale(Value x, Value exponent) {
  const Value half = shift_right_signed(exponent, 1);
  return x * power_of_two(x, half) * power_of_two(x, exponent - half);
}

Value magnitude(Value x) { return apply(Op::fabs, x); }
Value nan_like(Value x) { return x.like(std::numeric_limits<double>::quiet_NaN()); }
Value infinity_like(Value x) { return x.like(std::numeric_limits<double>::infinity()); }
Value unless_nan(Value x, Value result) { return select(is_nan(x), x, result); }

Value times_sign_of(Value x, Value source) {
  return with_high_word(x, high_word(x) ^ (high_word(source) & 0x80000000));
}

Value negate_if(Value condition, Value x) {
  const Value word = high_word(x);
  return with_high_word(x, word ^ select(condition, word.like_bits(0x80000000), word.like(0)));
}

Value upper_half(Value x) {
  Values words = to_words(x);
  words[0] = words[0] & (~u64{0} << (FloatFormat(x).mantissa_bits + 2) / 2);
  return from_words(x.type(), words);
}

Value polynomial(Value x, std::span<const double> coefficients) {
  Value sum = x.like(coefficients.back());
  for (int i = length(coefficients) - 2; i >= 0; --i) sum = fma(sum, x, x.like(coefficients[i]));
  return sum;
}

Value polynomial(Value x, std::span<const double> for_f32, std::span<const double> for_f64) {
  return polynomial(x, x.type() == Type::f32 ? for_f32 : for_f64);
}

Value usually(Value condition, Value usual, const std::function<Value()>& otherwise) {
  const Local result(usual);
  usual.builder->when(~condition, [&] { result.set(otherwise()); });
  return result.get();
}

}  // namespace tensel::ir::math
