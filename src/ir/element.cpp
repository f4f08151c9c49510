// Tensor elements in registers, and casts.
#include "ir/element.h"

#include <cmath>

#include "ir/words.h"

namespace tensel::ir {
namespace {

Value as_float(Value bits) { return convert(Op::bitcast, Type::f32, bits); }

/// SwiftShader rounds twice from 2^31 on. The halves convert exactly, and their sum rounds once.
Value word_to_float(Value word) {
  const auto real = [](Value x) { return convert(Op::from_unsigned, Type::f32, x); };
  return word.builder->target().in_browser ? real(word >> 16) * 0x1p16 + real(word & 0xffff) : real(word);
}

Value half_to_float(Value half) {
  if (half.builder->target().exact_float16) return convert(Op::from_half, Type::f32, half);
  const Value magnitude = half & 0x7fff;
  const Value subnormal = low_word(convert(Op::from_unsigned, Type::f32, magnitude) * 0x1p-24);
  // Moving the exponent's bias from 15 to 127 adds 112; infinities and NaN need twice that.
  const Value rebias = select(magnitude >= 0x7c00, half.like(224 << 23), half.like(112 << 23));
  return as_float(select(magnitude < 0x400, subnormal, (magnitude << 13) + rebias) | ((half & 0x8000) << 16));
}

Value float_to_half(Value x) {
  if (x.builder->target().exact_float16) return convert(Op::to_half, Type::u32, x);
  const Value bits = low_word(x);
  const Value magnitude = bits & 0x7fffffff;
  // Adding just under half a unit, plus the unit's own lowest bit, rounds to nearest even.
  const Value rounded = (magnitude - (112 << 23) + 0xfff + extract_bits(magnitude, 13, 1)) >> 13;
  const Value normal = apply(Op::umin, rounded, bits.like(0x7c00));
  const Value subnormal =
      convert(Op::to_unsigned, Type::u32, apply(Op::round_even, as_float(magnitude) * 0x1p24));
  const Value number = select(magnitude < (113 << 23), subnormal, normal);
  return select(is_nan(x), bits.like(0x7e00), number) | ((bits >> 16) & 0x8000);
}

/// A float32 that rounds to the same float16 as the float64 does: where it is inexact, its last bit is odd.
Value round_to_odd(Value x) {
  const Value nearest = convert(Op::float_convert, Type::f32, x);
  const Value back = convert(Op::float_convert, Type::f64, nearest);
  const Value bits = low_word(nearest);
  const Value truncated = select(apply(Op::fabs, back) > apply(Op::fabs, x), bits - 1, bits);
  return as_float(select((back == x) | is_nan(x), bits, truncated | 1));
}

Value float_to_integer(Value x, DType to) {
  const Type type = register_type(to);
  const int bits = bits_of(type);
  const double limit = std::ldexp(1.0, bits - 1);
  const Value top = x.builder->constant(type, u64{1} << (bits - 1));
  Value result = select(x >= limit, ~top, select(x < -limit, top, convert(Op::to_signed, type, x)));
  if (to == DType::uint32 || to == DType::uint64) {
    result =
        select(x >= limit, select(x >= 2 * limit, top.like(-1), convert(Op::to_unsigned, type, x)), result);
  }
  return select(is_nan(x), top.like(0), result);
}

/// A float's high word without its sign. Any bit set in a low word shows as its lowest bit.
Value magnitude_word(Value x) {
  const Values words = to_words(x);
  const Value top = words.back() & 0x7fffffff;
  return words.size() == 1 ? top : top | apply(Op::umin, words[0], top.like(1));
}

double infinity_word(Value x) { return x.type() == Type::f32 ? 0x7f800000 : 0x7ff00000; }

}  // namespace

Type register_type(DType dtype) {
  if (dtype == DType::bool_) return Type::boolean;
  if (dtype == DType::float32) return Type::f32;
  if (dtype == DType::float64) return Type::f64;
  return size_of(dtype) == 8 ? Type::u64 : Type::u32;
}

Values pack_elements(DType dtype, const Values& elements) {
  const int bits = tensel::bits_of(dtype);
  Values words;
  std::vector<Field> fields;
  for (const Value element : elements) {
    for (const Value part :
         to_words(is_signed(dtype) && bits < 32 ? extract_bits(element, 0, bits) : element)) {
      fields.push_back({part, length(fields) * bits});
      if (length(fields) * bits < 32) continue;
      words.push_back(pack_fields(fields));
      fields.clear();
    }
  }
  if (!fields.empty()) words.push_back(pack_fields(fields));
  return words;
}

Value unpack_element(DType dtype, const Values& words, i64 position) {
  const int bits = tensel::bits_of(dtype);
  const auto rest = std::span(words).subspan(position * bits / 32);
  const int offset = static_cast<int>(position * bits % 32);
  if (bits >= 32) return from_words(register_type(dtype), rest);
  if (is_signed(dtype)) return extract_signed_bits(rest[0], offset, bits);
  return from_words(register_type(dtype), Values{extract_bits(rest[0], offset, bits)});
}

Value element_constant(Builder& builder, DType dtype, u64 bits) {
  return unpack_element(dtype, {builder.constant(Type::u32, bits), builder.constant(Type::u32, bits >> 32)});
}

Value widen(DType dtype, Value element) { return dtype == DType::float16 ? half_to_float(element) : element; }

Value narrow(DType dtype, Value result) {
  if (dtype == DType::float16)
    return float_to_half(result.type() == Type::f64 ? round_to_odd(result) : result);
  return tensel::is_integer(dtype) && size_of(dtype) < 4 ? unpack_element(dtype, {result}) : result;
}

Value cast(Value element, DType from, DType to) {
  if (from == to) return element;
  if (from == DType::bool_) {
    Builder& builder = *element.builder;
    return select(element, element_constant(builder, to, to_bits(true, to)),
                  element_constant(builder, to, 0));
  }
  const Value x = widen(from, element);
  if (to == DType::bool_) return is_float(x.type()) ? magnitude_word(x) != 0 : x != 0;
  if (tensel::is_float(to)) {
    const Type type = to == DType::float64 ? Type::f64 : Type::f32;
    if (from == DType::uint32 && type == Type::f32) return narrow(to, word_to_float(x));
    if (!is_float(x.type()))
      return narrow(to, convert(is_signed(from) ? Op::from_signed : Op::from_unsigned, type, x));
    return narrow(to, x.type() == type || to == DType::float16 ? x : convert(Op::float_convert, type, x));
  }
  if (is_float(x.type())) return narrow(to, float_to_integer(x, to));
  const Type type = register_type(to);
  if (x.type() == Type::u64) return narrow(to, type == Type::u64 ? x : low_word(x));
  return narrow(to, is_signed(from) ? sign_extend(x, type) : zero_extend(x, type));
}

Value is_nan(Value x) { return magnitude_word(x) > infinity_word(x); }
Value is_infinite(Value x) { return magnitude_word(x) == infinity_word(x); }
Value is_finite(Value x) { return magnitude_word(x) < infinity_word(x); }

Value sign_bit(Value x) {
  // A device's own widening of a float16 may drop the sign of a NaN.
  const Instruction source = x.builder->definition(x);
  if (source.op == Op::from_half) return (Value{x.builder, source.slots[0]} & 0x8000) != 0;
  return to_words(x).back() >= 0x80000000;
}

}  // namespace tensel::ir
