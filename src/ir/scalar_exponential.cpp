// Exponentials, logarithms, powers and the hyperbolic functions, from Taylor series on reduced arguments.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "ir/scalar_float.h"
#include "ir/scalar_math.h"
#include "ir/words.h"

namespace tensel::ir::math {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

struct Precision {
  /// Terms that bring each series' error well under half a unit in the last place.
  int exp_terms;
  int log_terms;
  /// ln 2 in two parts. The first is short enough for its product with any exponent to be exact.
  double ln2_head;
  double ln2_tail;
  /// Past this, e^x has overflowed and e^-x has vanished.
  double exp_limit;
  /// Past this, e^-x is lost beside e^x.
  double one_sided;
};

Precision precision_of(Value x) {
  if (x.type() == Type::f32) return {6, 5, 0x1.62e4p-1, ln2 - 0x1.62e4p-1, 110, 9.5};
  return {12, 11, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33, 760, 20};
}

/// A sum that is left unrounded.
struct Pair {
  Value head;
  Value tail;
};

/// 2^exponent * (1 + head + tail).
struct Exponential {
  Value exponent;
  Pair excess;

  [[nodiscard]] Value scaled(int more = 0) const {
    // Rounds only once, so that a result which a float can hold comes out exactly.
    const Value sum = excess.head + 1;
    return scale(sum + (excess.head - (sum - 1) + excess.tail), exponent + more);
  }

  /// The value less 1, for a small exponent.
  [[nodiscard]] Value minus_one() const {
    const Value power = power_of_two(excess.head, exponent);
    return fma(excess.tail, power, fma(excess.head, power, power - 1));
  }
};

/// (e^r - 1 - r) / r^2, for |r| up to about ln 2 / 2.
Value exp_series(Value r) {
  std::vector<double> series{0.5};
  while (length(series) < precision_of(r).exp_terms) series.push_back(series.back() / (length(series) + 2));
  return polynomial(r, series);
}

/// A small number, rounded to the nearest whole one, as a float and as a signed u32.
struct Whole {
  explicit Whole(Value x) {
    if (!x.builder->target().strict_floats) {
      real = apply(Op::round_even, x);
      integer = convert(Op::to_signed, Type::u32, real);
      return;
    }
    // Conversions are several times slower than additions. This one leaves the integer in the low bits.
    const Value shifter = x.like(std::ldexp(1.5, FloatFormat(x).mantissa_bits));
    real = x + shifter - shifter;
    integer = to_words(x + shifter).front() - to_words(shifter).front();
  }

  Value real;
  Value integer;
};

/// 2^whole * e^r.
Exponential from_reduced(const Whole& whole, const Pair& r) {
  const Value sum = r.head + r.tail;
  return {whole.integer, {r.head, fma(sum * sum, exp_series(sum), r.tail)}};
}

/// Keeps a NaN.
Value clamp_magnitude(Value x, double limit) {
  return select(magnitude(x) > limit, times_sign_of(x.like(limit), x), x);
}

/// e^(x + tail), where the tail is small.
Exponential exponential(Value x, std::optional<Value> tail = {}) {
  const Precision precision = precision_of(x);
  x = clamp_magnitude(x, precision.exp_limit);
  const Whole whole((tail ? x + *tail : x) * log2e);
  const Value low = whole.real * -precision.ln2_tail;
  return from_reduced(whole, {fma(whole.real, x.like(-precision.ln2_head), x), tail ? *tail + low : low});
}

/// |x| = 2^exponent * (1 + f), with 1 + f between the roots of 1/2 and 2. With s = f / (2 + f), the logarithm
/// of 1 + f is 2 atanh(s), or s * (2 + series(s)).
struct Logarithm {
  explicit Logarithm(Value x) {
    const Normalized parts = normalize(x);
    const Value upper = parts.mantissa > std::numbers::sqrt2;
    exponent = convert(Op::from_signed, x.type(), parts.exponent + low_word(upper));
    f = select(upper, parts.mantissa * 0.5, parts.mantissa) - 1;
    s = f / (f + 2);
  }

  static Value series(Value s) {
    std::vector<double> terms;
    for (int i = 0; i < precision_of(s).log_terms; ++i) terms.push_back(2.0 / (2 * i + 3));
    return s * s * polynomial(s * s, terms);
  }

  /// ln(1 + f) - f. Since 2s = f - sf, the division's error only reaches this smaller part.
  [[nodiscard]] Value correction() const { return s * (series(s) - f); }

  /// ln |x| + small.
  [[nodiscard]] Value plus(std::optional<Value> small = {}) const {
    const Precision precision = precision_of(f);
    const Value low = fma(exponent, f.like(precision.ln2_tail), small ? correction() + *small : correction());
    return fma(exponent, f.like(precision.ln2_head), f + low);
  }

  /// ln |x| with some bits to spare, and a head of half a float's digits.
  [[nodiscard]] Pair extended() const {
    const Precision precision = precision_of(f);
    const Value divisor = upper_half(f + 2);
    const Value head = upper_half(s);
    const Value tail = (f - head * divisor - head * (f - (divisor - 2))) / (f + 2);
    const Value better = head + tail;
    const Value small = fma(better, series(better), fma(exponent, f.like(precision.ln2_tail), tail + tail));
    const Value large = exponent * precision.ln2_head;
    const Value total = upper_half(large + (head + head) + small);
    return {total, large - total + (head + head) + small};
  }

  Value exponent;
  Value f;
  Value s;
};

/// `result` where x is positive and finite, and elsewhere what every logarithm gives.
Value within_log_domain(Value x, Value result) {
  const Value zero = ~cast(x, x.type() == Type::f32 ? DType::float32 : DType::float64, DType::bool_);
  return select(zero, -infinity_like(x), select(sign_bit(x), nan_like(x), select(is_finite(x), result, x)));
}

Value log_one_plus(Value x) {
  const Value sum = x + 1;
  return within_log_domain(sum, Logarithm(sum).plus((x - (sum - 1)) / sum));
}

/// ln(1 + excess), except that a huge x, whose square the excess would need, gives ln 2x.
Value inverse_hyperbolic(Value x, Value excess) {
  const Value huge = x > 0x1p56;
  return log_one_plus(select(huge, x, excess)) + select(huge, x.like(ln2), x.like(0));
}

Value float_power(Value x, Value y) {
  const Pair log = Logarithm(x).extended();
  const Value edge = select(x == 0, -infinity_like(x), infinity_like(x));
  const Value rough = y * select((x != 0) & is_finite(x), log.head + log.tail, edge);
  const Value in_range = magnitude(rough) < precision_of(x).exp_limit;
  const Value y_head = upper_half(y);
  const Value size = exponential(select(in_range, y_head * log.head, rough),
                                 select(in_range, fma(y - y_head, log.head, y * log.tail), x.like(0)))
                         .scaled();

  const Value whole = apply(Op::trunc, y) == y;
  const Value odd = whole & (apply(Op::trunc, y * 0.5) * 2 != y);
  const Value undefined = is_nan(x) | is_nan(y) | ((x < 0) & is_finite(x) & ~whole);
  const Value one = (y == 0) | (x == 1) | ((x == -1) & is_infinite(y));
  return select(one, x.like(1), select(undefined, nan_like(x), negate_if(sign_bit(x) & odd, size)));
}

Value integer_power(const Operands& x) {
  // After k squarings an odd base is 1 + t, where t is a multiple of 2^(k + 2). Once t^3 wraps to zero, three
  // terms of the binomial series stand for all the exponent's other bits. An even base has become zero.
  const int squarings = std::max(static_cast<int>(ceil_div(tensel::bits_of(x.dtype), 3)) - 2, 3);
  const Value one = x.a.like(1);
  Value result = one;
  Value base = x.a;
  for (int bit = 0; bit < squarings; ++bit) {
    result = select((low_word(x.b) & (u64{1} << bit)) != 0, result * base, result);
    base = base * base;
  }
  const Value rest = x.b >> squarings;
  const Value t = base - 1;
  const Value binomial = rest * t * ((rest - 1) * (t >> 1) + 1) + 1;
  result = select(((x.a & 1) != 0) | (rest == 0), result * binomial, one.like(0));
  if (!is_signed(x.dtype)) return result;
  return select(signed_less(x.b, one.like(0)) & (abs(x) != 1), one.like(0), result);
}

}  // namespace

Value exp(Value x) { return exponential(x).scaled(); }

Value exp2(Value x) {
  x = clamp_magnitude(x, precision_of(x).exp_limit * log2e);
  const Whole whole(x);
  return from_reduced(whole, {(x - whole.real) * ln2, x.like(0)}).scaled();
}

Value expm1(Value x) {
  const double far = 2 * precision_of(x).one_sided;
  const Exponential grown = exponential(select(x < -far, x.like(-far), x));
  return unless_nan(x, select(x > far, grown.scaled(), select(x == 0, x, grown.minus_one())));
}

Value decay(Value x) {
  const Precision precision = precision_of(x);
  // Here the power of two has an exponent field of zeros, which makes it zero.
  const double lowest = -FloatFormat(x).bias * ln2;
  x = select(x < lowest, x.like(lowest), x);
  const Whole whole(x * log2e);
  const Value r =
      fma(whole.real, x.like(-precision.ln2_tail), fma(whole.real, x.like(-precision.ln2_head), x));
  return fma(fma(exp_series(r), r, x.like(1)), r, x.like(1)) * power_of_two(x, whole.integer);
}

Value log(Value x) { return within_log_domain(x, Logarithm(x).plus()); }

Value log2(Value x) {
  const Logarithm log(x);
  // 1 is taken out of the factor so that f, the largest part, is not rounded.
  const Value small = fma(log.f, x.like(0.44269504088896340736), log.correction() * log2e);
  return within_log_domain(x, log.exponent + (log.f + small));
}

Value log10(Value x) {
  // log10(2) and log10(e), each with a head of 11 bits, so that the two large products are exact.
  const Pair of_two{x.like(0x1.344p-2), x.like(0x1.3509f79fef312p-18)};
  const Pair of_e{x.like(0x1.bccp-2), x.like(-0x1.09d5b235e39abp-15)};
  const Logarithm log(x);
  const Value head = upper_half(log.f);
  const Value large = log.exponent * of_two.head;
  const Value sum = large + head * of_e.head;
  const Value small = fma(log.f - head + log.correction(), x.like(std::numbers::log10e),
                          fma(head, of_e.tail, log.exponent * of_two.tail));
  return within_log_domain(x, sum + (large - sum + head * of_e.head + small));
}

Value log1p(Value x) {
  // Here most of the result would come from a division, which may be loose.
  const Value tiny = magnitude(x) < 0x1p-20;
  const Value series = fma(x * x, fma(x, x.like(1.0 / 3), x.like(-0.5)), x);
  return select(x == 0, x, select(tiny, series, log_one_plus(x)));
}

Value logaddexp(Value a, Value b) {
  // Equal infinities have no difference.
  const Value gap = select(a == b, a.like(0), magnitude(a - b));
  return unless_nan(gap, select(a < b, b, a) + log_one_plus(decay(-gap)));
}

Value pow(const Operands& x) {
  if (!is_float(x.a.type())) return integer_power(x);
  return usually(x.b == 2, x.a * x.a, [&] { return float_power(x.a, x.b); });
}

Value sinh(Value x) {
  const Exponential grown = exponential(magnitude(x));
  const Value t = grown.minus_one();
  const Value both_sides = (t + divide(t, t + 1)) * 0.5;
  return times_sign_of(select(magnitude(x) > precision_of(x).one_sided, grown.scaled(-1), both_sides), x);
}

Value cosh(Value x) {
  const Value half = exponential(magnitude(x)).scaled(-1);
  return select(magnitude(x) > precision_of(x).one_sided, half, half + divide(x.like(0.25), half));
}

Value tanh(Value x) {
  const Value t = exponential(magnitude(x) * 2).minus_one();
  const Value result = divide(t, t + 2);
  return times_sign_of(select((magnitude(x) > precision_of(x).one_sided) | (result > 1), x.like(1), result),
                       x);
}

Value asinh(Value x) {
  const Value size = magnitude(x);
  return times_sign_of(inverse_hyperbolic(size, size + x * x / (sqrt(fma(x, x, x.like(1))) + 1)), x);
}

Value acosh(Value x) {
  const Value t = x - 1;
  return select(x < 1, nan_like(x), inverse_hyperbolic(x, t + sqrt(fma(t, t, t + t))));
}

Value atanh(Value x) {
  const Value size = magnitude(x);
  const Value excess = select(size == 1, infinity_like(x), divide(size + size, x.like(1) - size));
  return select(size > 1, nan_like(x), times_sign_of(log_one_plus(excess) * 0.5, x));
}

}  // namespace tensel::ir::math
