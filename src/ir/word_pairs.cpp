// The pass that computes 64-bit integers as pairs of words.
//
// Each u64 result becomes a `join` of two words. The builder folds `low` and `high` of a join, so every user
// gets the words back, and the joins end up as dead code.
#include "core/fail.h"
#include "ir/element.h"
#include "ir/passes.h"
#include "ir/scalar_float.h"
#include "ir/words.h"

namespace tensel::ir {
namespace {

struct Pair {
  Value low;
  Value high;
};

Pair split(Value x) {
  const Values words = to_words(x);
  return {words.front(), words.back()};
}

Value join(const Pair& x) { return from_words(Type::u64, Values{x.low, x.high}); }

Pair choose(Value condition, const Pair& a, const Pair& b) {
  return {select(condition, a.low, b.low), select(condition, a.high, b.high)};
}

Pair add(const Pair& a, const Pair& b) {
  const Value low = a.low + b.low;
  return {low, a.high + b.high + low_word(low < a.low)};
}

Pair subtract(const Pair& a, const Pair& b) {
  return {a.low - b.low, a.high - b.high - low_word(a.low < b.low)};
}

Pair multiply(const Pair& a, const Pair& b) {
  return {a.low * b.low, apply(Op::mul_high, a.low, b.low) + a.low * b.high + a.high * b.low};
}

Pair negate_if(Value condition, const Pair& x) {
  return choose(condition, subtract({x.low.like(0), x.low.like(0)}, x), x);
}

/// The high words decide, by `high_op`, unless they are equal.
Value ordered(Op high_op, Op low_op, const Pair& a, const Pair& b) {
  return select(a.high == b.high, compare(low_op, a.low, b.low), compare(high_op, a.high, b.high));
}

Pair shift(Op op, const Pair& x, Value count) {
  const Value within = count & 31;
  const Value crosses = (count & 32) != 0;
  // Bits change words in two shifts, because one of 32 places is undefined.
  const Value rest = ~count & 31;
  if (op == Op::shl) {
    const Value low = x.low << within;
    return choose(crosses, {count.like(0), low}, {low, (x.high << within) | (x.low >> 1 >> rest)});
  }
  const Value high = apply(op, x.high, within);
  const Value fill = op == Op::sar ? shift_right_signed(x.high, 31) : count.like(0);
  return choose(crosses, {high, fill}, {(x.low >> within) | (x.high << 1 << rest), high});
}

/// Rounds once in f64, and up to three times in f32.
Value roughly_as_float(Type type, const Pair& x) {
  return convert(Op::from_unsigned, type, x.high) * 0x1p32 + convert(Op::from_unsigned, type, x.low);
}

Value as_float(Type type, const Pair& x) {
  if (type == Type::f64) return roughly_as_float(type, x);
  // The top 32 bits round as the whole does, if their last one is set whenever a dropped one was.
  const Value dropped = apply(Op::find_msb, x.high) + 1;
  const Value top = shift(Op::shr, x, dropped).low;
  const Value inexact = shift(Op::shl, {top, top.like(0)}, dropped).low != x.low;
  const Value rounded = cast(top | low_word(inexact), DType::uint32, DType::float32);
  return rounded * math::power_of_two(rounded, dropped);
}

/// For a float that is not negative.
Pair truncated(Value x) {
  const Value high = apply(Op::trunc, x * 0x1p-32);
  return {convert(Op::to_unsigned, Type::u32, x - high * 0x1p32), convert(Op::to_unsigned, Type::u32, high)};
}

/// Each float estimate is short by design, and yields 19 bits of the quotient. Four leave at most 1 to add.
Pair divide(Pair rest, const Pair& divisor) {
  const Value size = roughly_as_float(Type::f32, divisor);
  const Value reciprocal = size.like(1 - 0x1p-20) / size;
  const Value zero = rest.low.like(0);
  Pair quotient{zero, zero};
  for (int step = 0; step < 4; ++step) {
    const Pair part = truncated(roughly_as_float(Type::f32, rest) * reciprocal);
    quotient = add(quotient, part);
    rest = subtract(rest, multiply(part, divisor));
  }
  return add(quotient, {low_word(ordered(Op::less, Op::less_equal, divisor, rest)), zero});
}

/// A u64 local is two u32 locals in a row, and goes by the first.
Value split_local(Builder& builder, Op op, const Values& operands) {
  if (op == Op::variable) {
    const Value first = builder.emit(op, Type::u32);
    builder.emit(op, Type::u32);
    return first;
  }
  const Pair slots{operands[0], {&builder, operands[0].id + 1}};
  if (op == Op::get) return join({apply(op, slots.low), apply(op, slots.high)});
  const Pair value = split(operands[1]);
  builder.emit(op, Type::none, {slots.low, value.low});
  return builder.emit(op, Type::none, {slots.high, value.high});
}

Value split_operation(Op op, Type type, const Values& operands) {
  const Value first = operands.front();
  const Pair a = split(first);
  const Pair b = split(operands.back());
  switch (op) {
    case Op::add: return join(add(a, b));
    case Op::sub: return join(subtract(a, b));
    case Op::mul: return join(multiply(a, b));
    case Op::udiv: return join(divide(a, b));
    case Op::shl:
    case Op::shr:
    case Op::sar: return join(shift(op, a, operands[1]));
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return join({apply(op, a.low, b.low), apply(op, a.high, b.high)});
    case Op::bit_not: return join({~a.low, ~a.high});
    case Op::equal: return (a.low == b.low) & (a.high == b.high);
    case Op::not_equal: return (a.low != b.low) | (a.high != b.high);
    case Op::less:
    case Op::less_equal: return ordered(Op::less, op, a, b);
    case Op::signed_less: return ordered(op, Op::less, a, b);
    case Op::select: return join(choose(first, split(operands[1]), b));
    case Op::from_unsigned: return as_float(type, a);
    case Op::from_signed: {
      const Value negative = a.high >= 0x80000000;
      return math::negate_if(negative, as_float(type, negate_if(negative, a)));
    }
    case Op::to_unsigned: return join(truncated(first));
    case Op::to_signed: return join(negate_if(first < 0, truncated(math::magnitude(first))));
    case Op::join: return join({first, operands[1]});
    case Op::low: return a.low;
    case Op::high: return a.high;
    default: unreachable();
  }
}

}  // namespace

Kernel split_wide_integers(const Kernel& kernel, const Target& target) {
  const auto is_wide = [&](Id id) { return kernel.code[id].type == Type::u64; };
  const Rule rule = [&](Builder& builder, const Instruction& instruction,
                        const Values& operands) -> std::optional<Value> {
    const Op op = instruction.op;
    const bool wide = instruction.type == Type::u64 || (!operands.empty() && is_wide(instruction.slots[0]));
    if (!wide || op == Op::constant) return std::nullopt;
    if (op == Op::variable || op == Op::get || op == Op::set) return split_local(builder, op, operands);
    return split_operation(op, instruction.type, operands);
  };
  return rewrite(kernel, target, rule);
}

}  // namespace tensel::ir
