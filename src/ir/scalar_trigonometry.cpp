// The trigonometric functions and their inverses.
#include <numbers>

#include "ir/scalar_float.h"
#include "ir/scalar_math.h"
#include "ir/words.h"

namespace tensel::ir::math {
namespace {

using std::numbers::pi;

/// The Taylor series of the sine or cosine in powers of x^2, from the term in x^first on.
Value taylor(Value x, int first) {
  const int last = x.type() == Type::f32 ? 10 : 17;
  std::vector<double> series;
  double term = 1;
  for (int power = 0; power <= last; term /= ++power) {
    if (power >= first && power % 2 == first % 2) series.push_back(power % 4 < 2 ? term : -term);
  }
  return polynomial(x * x, series);
}

/// An angle as a number of quarter turns, plus a rest of at most about an eighth of a turn.
struct Angle {
  Value quarters;
  Value rest;

  [[nodiscard]] Value sine() const { return fma(rest * rest * rest, taylor(rest, 3), rest); }
  [[nodiscard]] Value cosine() const { return taylor(rest, 0); }

  /// The sine of the whole angle after more quarter turns.
  [[nodiscard]] Value sine_after(int more) const {
    const Value turned = quarters + more;
    return negate_if((turned & 2) != 0, select((turned & 1) != 0, cosine(), sine()));
  }
};

/// The digits of 2 / pi, after 56 zeros.
constexpr std::array<u32, 39> digits{
    0x00000000, 0x000000a2, 0xf9836e4e, 0x441529fc, 0x2757d1f5, 0x34ddc0db, 0x6295993c, 0x439041fe,
    0x5163abde, 0xbbc561b7, 0x246e3a42, 0x4dd2e006, 0x492eea09, 0xd1921cfe, 0x1deb1cb1, 0x29a73ee8,
    0x8235f52e, 0xbb4484e9, 0x9c7026b4, 0x5f7e4139, 0x91d63983, 0x5339f49c, 0x845f8bbd, 0xf9283b1f,
    0xf897ffde, 0x05980fef, 0x2f118b5a, 0x0a6d1f6d, 0x367ecf27, 0xcb09b74f, 0x463f669e, 0x5fea2d75,
    0x27bac7eb, 0xe5f17b3d, 0x0739f78a, 0x5292ea6b, 0xfb5fb11f, 0x8d5d0856, 0x033046fc};

/// `count` words of the table from bit `start` on, where that is below 2^`start_bits`.
Values window_of(std::span<const u32> table, Value start, int start_bits, int count) {
  Values window;
  for (const u32 word : table) window.push_back(start.like_bits(word));
  for (int words = 1 << (start_bits - 6); words > 0; words /= 2) {
    const Value skips = (start & (u64{32} * words)) != 0;
    for (int i = 0; i + words < length(window); ++i) window[i] = select(skips, window[i + words], window[i]);
  }
  for (int i = 0; i < count; ++i)
    window[i] = (window[i] << (start & 31)) | (window[i + 1] >> 1 >> (~start & 31));
  window.resize(count);
  return window;
}

/// Payne and Hanek's reduction, for x of at least 2. Only a window of the digits of 2 / pi matters: earlier
/// ones add whole turns to the product with x, and later ones are too small.
Angle reduce_large_single(Value x) {
  const Values window = window_of(std::span(digits).subspan(1), extract_bits(low_word(x), 23, 7), 7, 3);

  // The quarter turns in fixed point: two whole bits, then 30 in `high` and 32 in `low`, both with signs.
  const Value mantissa = (low_word(x) & 0x7fffff) | 0x800000;
  const Value carried = apply(Op::mul_high, mantissa, window[2]);
  const Value low = mantissa * window[1] + carried;
  const Value high =
      mantissa * window[0] + apply(Op::mul_high, mantissa, window[1]) + low_word(low < carried) + (low >> 31);
  const Value quarters = (high + (1 << 29)) >> 30;
  const auto real = [](Value word) { return convert(Op::from_signed, Type::f32, word); };
  // What converting `high` rounds off joins the low part, and pi / 2 is taken as 2 less a smaller factor.
  const Value fraction = high - (quarters << 30);
  const Value head = real(fraction);
  const Value tail =
      fma(real(low), x.like(0x1p-32), real(fraction - convert(Op::to_signed, Type::u32, head)));
  const Value rest = fma(head, x.like(2), fma(head, x.like(pi / 2 - 2), tail * (pi / 2))) * 0x1p-30;
  return {quarters, select(is_finite(x), rest, nan_like(x))};
}

/// The same for float64, whose rest can be as small as 2^-61.
Angle reduce_large_double(Value x) {
  constexpr int words = 6;
  const Values bits = to_words(x);
  const Values window = window_of(digits, extract_bits(bits[1], 20, 11) - 1021, 11, words);
  const Values mantissa{bits[0], (bits[1] & 0xfffff) | 0x100000};
  const auto wide = [](Value word) { return zero_extend(word, Type::u64); };
  // Highest word first, as in the window. What carries out of that is whole turns.
  Values product(words, bits[0].like(0));
  for (int place = 0; place < 2; ++place) {
    Value carry = bits[0].like(0);
    for (int i = words - 1; i >= place; --i) {
      const Values sum =
          to_words(wide(window[i]) * wide(mantissa[place]) + wide(product[i - place]) + wide(carry));
      product[i - place] = sum[0];
      carry = sum[1];
    }
  }
  const Value quarters = (product[0] + (1 << 29)) >> 30;
  Value fraction = convert(Op::from_signed, Type::f64, product[0] - (quarters << 30));
  for (int i = 1; i < 4; ++i)
    fraction = fraction * 0x1p32 + convert(Op::from_unsigned, Type::f64, product[i]);
  const Value rest = fma(fraction, x.like(2), fraction * -0.42920367320510338077) * 0x1p-126;
  return {quarters, select(is_finite(x), rest, nan_like(x))};
}

/// Reduces |x|.
Angle reduce(Value x) {
  // pi / 2 in parts of 14 or 33 bits, whose products with up to 2^10 or 2^20 quarter turns are exact.
  constexpr std::array short_parts{0x1.922p0, -0x1.2afp-18, 0x1.0b48p-34, -0x1.ee59dap-50};
  constexpr std::array long_parts{0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104};
  const bool single = x.type() == Type::f32;
  const Value size = magnitude(x);
  const Value whole = apply(Op::round_even, size * (2 / pi));
  Value rest = size;
  for (const double part : single ? short_parts : long_parts) rest = fma(whole, x.like(-part), rest);
  const Local quarters(convert(Op::to_unsigned, Type::u32, whole));
  rest = usually(whole <= (single ? 0x1p10 : 0x1p20), rest, [&] {
    const Angle angle = single ? reduce_large_single(size) : reduce_large_double(size);
    quarters.set(angle.quarters);
    return angle.rest;
  });
  return {quarters.get(), rest};
}

/// The other side of a right triangle whose hypotenuse is 1.
Value complement(Value x) {
  const Value gap = x.like(1) - magnitude(x);
  return sqrt(fma(gap, magnitude(x), gap));
}

}  // namespace

Value sin(Value x) { return times_sign_of(reduce(x).sine_after(0), x); }
Value cos(Value x) { return reduce(x).sine_after(1); }

Value tan(Value x) {
  const Angle angle = reduce(x);
  const Value odd = (angle.quarters & 1) != 0;
  const Value sine = angle.sine();
  const Value cosine = angle.cosine();
  return times_sign_of(divide(select(odd, -cosine, sine), select(odd, sine, cosine)), x);
}

Value asin(Value x) { return atan2(x, complement(x)); }
Value acos(Value x) { return atan2(complement(x), x); }

Value atan2(Value y, Value x) {
  // Fits of (atan(t) - t) / t^3 on [0, 1], in powers of t^2.
  constexpr std::array short_fit{-0.333331525,  0.199937731,  -0.142110556,  0.106660038,
                                 -0.0755221173, 0.0432118252, -0.0163679048, 0.00292068603};
  constexpr std::array long_fit{-0.3333333333333333,    0.19999999999999554,   -0.14285714285648404,
                                0.11111111107234799,    -0.09090908969557403,  0.07692305354678655,
                                -0.06666636435777692,   0.05882074956371294,   -0.05261265735709454,
                                0.04752086773576656,    -0.04308119655330471,  0.03872640214042632,
                                -0.033750132001619734,  0.027567942297344678,  -0.020238706986393514,
                                0.012756172907694298,   -0.006575683344151699, 0.002622977891906089,
                                -0.0007518472526973822, 0.0001368724853148122, -1.1832505417555692e-05};
  const Value steep = magnitude(y) > magnitude(x);
  const Value shorter = magnitude(select(steep, x, y));
  const Value longer = magnitude(select(steep, y, x));
  const Value t =
      select(longer == 0, longer, select(is_infinite(shorter), x.like(1), divide(shorter, longer)));
  const Value near_axis = fma(t * t * t, polynomial(t * t, short_fit, long_fit), t);
  const Value axis = select(steep, x.like(pi / 2), select(sign_bit(x), x.like(pi), x.like(0)));
  const Value angle = axis + negate_if(steep ^ sign_bit(x), near_axis);
  return select(is_nan(x) | is_nan(y), nan_like(x), times_sign_of(angle, y));
}

}  // namespace tensel::ir::math
