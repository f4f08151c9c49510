// Constant folding and identities.
#include "ir/fold.h"

#include <algorithm>
#include <bit>

namespace tensel::ir {

std::optional<u64> fold_constants(Op op, Type type, u64 a, u64 b) {
  const int unused = 64 - bits_of(type);
  const i64 signed_a = static_cast<i64>(a << unused) >> unused;
  const i64 signed_b = static_cast<i64>(b << unused) >> unused;
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::udiv: return b == 0 ? 0 : a / b;
    case Op::mul_high: return a * b >> 32;
    case Op::umin: return std::min(a, b);
    case Op::smin: return std::min(signed_a, signed_b);
    case Op::smax: return std::max(signed_a, signed_b);
    case Op::shl: return a << (b & 63);
    case Op::shr: return a >> (b & 63);
    case Op::sar: return signed_a >> (b & 63);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::signed_less: return signed_a < signed_b;
    default: return std::nullopt;
  }
}

namespace {

std::optional<Value> fold_identity(Op op, Value a, u64 b) {
  const u64 ones = all_ones(a.type());
  switch (op) {
    case Op::bit_or:
      if (b == ones) return a.like_bits(b);
      [[fallthrough]];
    case Op::add:
    case Op::sub:
    case Op::bit_xor:
    case Op::shl:
    case Op::shr:
    case Op::sar: return b == 0 ? std::optional(a) : std::nullopt;
    case Op::mul:
      if (b == 0) return a.like_bits(0);
      [[fallthrough]];
    case Op::udiv: return b == 1 ? std::optional(a) : std::nullopt;
    case Op::bit_and:
      if (b == 0) return a.like_bits(0);
      return b == ones ? std::optional(a) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<Value> fold_binary(Op op, Type type, Value a, Value b) {
  Builder& builder = *a.builder;
  const auto x = a.constant();
  const auto y = b.constant();
  if (op == Op::join) {
    if (x && y) return builder.constant(type, *y << 32 | *x);
    const Instruction low = builder.definition(a);
    const Instruction high = builder.definition(b);
    const Value whole{&builder, low.slots[0]};
    const bool rejoins = low.op == Op::low && high.op == Op::high && low.slots[0] == high.slots[0];
    return rejoins && whole.type() == type ? std::optional(whole) : std::nullopt;
  }
  if (is_float(a.type()) || info(op).effect != Effect::pure) return std::nullopt;
  if (x && y) {
    const auto bits = fold_constants(op, a.type(), *x, *y);
    return bits ? std::optional(builder.constant(type, *bits)) : std::nullopt;
  }
  const bool commutes = op == Op::add || op == Op::mul || (op >= Op::bit_and && op <= Op::bit_xor);
  if (x && commutes) return builder.emit(op, type, {b, a});
  return y ? fold_identity(op, a, *y) : std::nullopt;
}

std::optional<Value> fold_unary(Op op, Type type, Value a) {
  Builder& builder = *a.builder;
  if (const auto bits = a.constant()) {
    if (op == Op::bit_not) return builder.constant(type, ~*bits);
    if (op == Op::bitcast || op == Op::low) return builder.constant(type, *bits);
    if (op == Op::high) return builder.constant(type, *bits >> 32);
    if (op == Op::find_msb) return builder.constant(type, static_cast<u64>(std::bit_width(*bits)) - 1);
  }
  const Instruction source = builder.definition(a);
  if (op == source.op && (op == Op::bitcast || op == Op::bit_not)) return Value{&builder, source.slots[0]};
  if (source.op == Op::join && op == Op::low) return Value{&builder, source.slots[0]};
  if (source.op == Op::join && op == Op::high) return Value{&builder, source.slots[1]};
  return std::nullopt;
}

}  // namespace

std::optional<Value> fold(Op op, Type type, std::span<const Value> operands) {
  if (op == Op::select) {
    if (const auto condition = operands[0].constant()) return operands[*condition != 0 ? 1 : 2];
    return operands[1].id == operands[2].id ? std::optional(operands[1]) : std::nullopt;
  }
  if (operands.size() == 1) return fold_unary(op, type, operands[0]);
  if (operands.size() == 2) return fold_binary(op, type, operands[0], operands[1]);
  return std::nullopt;
}

}  // namespace tensel::ir
