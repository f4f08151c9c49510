// GLSL's operators.
#include "kernel/arithmetic.h"

#include <algorithm>

#include "ir/scalar_table.h"
#include "ir/words.h"

namespace tensel::kernel {
namespace {

using ir::Op;
using ir::Type;

Value is_negative(Value x) { return signed_less(x, x.like(0)); }

/// Rounds towards zero. Dividing by zero gives 0.
Value divide(Value a, Value b, bool is_signed) {
  const auto magnitude = [&](Value x) { return is_signed ? select(is_negative(x), -x, x) : x; };
  const Value quotient = magnitude(a) / select(b == 0, b.like(1), magnitude(b));
  const Value result = is_signed ? select(is_negative(a) ^ is_negative(b), -quotient, quotient) : quotient;
  return select(b == 0, b.like(0), result);
}

Value remainder(Value a, Value b, bool is_signed) {
  return select(b == 0, b.like(0), a - divide(a, b, is_signed) * b);
}

Value shift(Op op, Value x, Value count) { return apply(op, x, low_word(count) & (bits_of(x.type()) - 1)); }

/// The low `count` bits, for a count from 0 to 32.
Value low_bits(Value count) {
  return select(count >= 32, count.like(-1), shift(Op::shl, count.like(1), count) - 1);
}

Value extract_field(const Values& x, bool is_signed) {
  const Value field = shift(Op::shr, x[0], x[1]) & low_bits(x[2]);
  const Value sign = low_bits(x[2]) ^ (low_bits(x[2]) >> 1);
  return is_signed ? (field ^ sign) - sign : field;
}

/// Joins neighbouring runs of 1, 2, 4, 8 and then 16 bits.
Value fold_bits(Value x, Value (*join)(Value low, Value high, int width)) {
  int width = 1;
  for (const u64 mask : {0x55555555U, 0x33333333U, 0x0f0f0f0fU, 0x00ff00ffU, 0x0000ffffU}) {
    x = join(x & mask, (x >> width) & mask, width);
    width *= 2;
  }
  return x;
}

std::optional<Value> compute_bit_field(spv::Op op, const Values& x) {
  if (x[0].type() != Type::u32) return std::nullopt;
  switch (op) {
    case spv::OpBitCount: return fold_bits(x[0], [](Value low, Value high, int) { return low + high; });
    case spv::OpBitReverse:
      return fold_bits(x[0], [](Value low, Value high, int width) { return (low << width) | high; });
    case spv::OpBitFieldUExtract: return extract_field(x, false);
    case spv::OpBitFieldSExtract: return extract_field(x, true);
    case spv::OpBitFieldInsert: {
      const Value mask = shift(Op::shl, low_bits(x[3]), x[2]);
      return (x[0] & ~mask) | (shift(Op::shl, x[1], x[2]) & mask);
    }
    default: return std::nullopt;
  }
}

std::optional<Value> compute_scalar(spv::Op op, DType result, const Values& x) {
  const Value a = x.front();
  const Value b = x.back();
  const auto cast_from = [&](DTypeKind kind) {
    return ir::cast(a, make_dtype(kind, bits_of(a.type()) / 8), result);
  };
  switch (op) {
    case spv::OpCopyObject: return a;
    case spv::OpSNegate:
    case spv::OpFNegate: return -a;
    case spv::OpIAdd:
    case spv::OpFAdd: return a + b;
    case spv::OpISub:
    case spv::OpFSub: return a - b;
    case spv::OpIMul:
    case spv::OpFMul:
    case spv::OpVectorTimesScalar:
    case spv::OpMatrixTimesScalar: return a * b;
    case spv::OpUDiv: return divide(a, b, false);
    case spv::OpSDiv: return divide(a, b, true);
    case spv::OpUMod: return remainder(a, b, false);
    case spv::OpSMod: return remainder(a, b, true);
    case spv::OpFDiv: return apply_row("divide", x);
    case spv::OpFMod: return a - b * apply(Op::floor, apply_row("divide", x));
    case spv::OpShiftLeftLogical: return shift(Op::shl, a, b);
    case spv::OpShiftRightLogical: return shift(Op::shr, a, b);
    case spv::OpShiftRightArithmetic: return shift(Op::sar, a, b);
    case spv::OpBitwiseAnd:
    case spv::OpLogicalAnd: return a & b;
    case spv::OpBitwiseOr:
    case spv::OpLogicalOr: return a | b;
    case spv::OpBitwiseXor:
    case spv::OpLogicalNotEqual: return a ^ b;
    case spv::OpLogicalEqual: return ~(a ^ b);
    case spv::OpNot:
    case spv::OpLogicalNot: return ~a;
    case spv::OpSelect: return select(x[0], x[1], x[2]);
    case spv::OpIEqual:
    case spv::OpFOrdEqual: return a == b;
    case spv::OpINotEqual:
    case spv::OpFUnordNotEqual: return a != b;
    case spv::OpULessThan:
    case spv::OpFOrdLessThan: return a < b;
    case spv::OpUGreaterThan:
    case spv::OpFOrdGreaterThan: return a > b;
    case spv::OpULessThanEqual:
    case spv::OpFOrdLessThanEqual: return a <= b;
    case spv::OpUGreaterThanEqual:
    case spv::OpFOrdGreaterThanEqual: return a >= b;
    case spv::OpSLessThan: return signed_less(a, b);
    case spv::OpSGreaterThan: return signed_less(b, a);
    case spv::OpSLessThanEqual: return ~signed_less(b, a);
    case spv::OpSGreaterThanEqual: return ~signed_less(a, b);
    case spv::OpIsNan: return is_nan(a);
    case spv::OpIsInf: return is_infinite(a);
    case spv::OpConvertFToU:
    case spv::OpConvertFToS:
    case spv::OpFConvert: return cast_from(DTypeKind::floating);
    case spv::OpConvertSToF:
    case spv::OpSConvert: return cast_from(DTypeKind::signed_integer);
    case spv::OpConvertUToF:
    case spv::OpUConvert: return cast_from(DTypeKind::unsigned_integer);
    default: return compute_bit_field(op, x);
  }
}

/// Of matrices that list their columns in turn, where the first has `inner` columns.
Values multiply(const Values& a, const Values& b, int inner) {
  const int rows = length(a) / inner;
  Values product;
  for (auto column = b.begin(); column != b.end(); column += inner) {
    for (int r = 0; r < rows; ++r) {
      Values row;
      for (int k = 0; k < inner; ++k) row.push_back(a[k * rows + r]);
      product.push_back(dot(row, {column, column + inner}));
    }
  }
  return product;
}

Values reinterpret(const Values& x, const ShaderType& result) {
  const Type type = ir::register_type(result.scalars[0]);
  if (x[0].type() == type) return x;
  Values words;
  for (const Value scalar : x) words.append_range(to_words(scalar));
  Values scalars;
  for (int i = 0; i < length(words); i += words_of(type)) {
    scalars.push_back(from_words(type, std::span(words).subspan(i)));
  }
  return scalars;
}

/// The low halves of each component's result, and then the high ones.
Values compute_extended(spv::Op op, const Values& a, const Values& b) {
  Values low;
  Values high;
  for (int i = 0; i < length(a); ++i) {
    if (op == spv::OpIAddCarry || op == spv::OpISubBorrow) {
      low.push_back(op == spv::OpIAddCarry ? a[i] + b[i] : a[i] - b[i]);
      high.push_back(to_words(op == spv::OpIAddCarry ? low.back() < a[i] : a[i] < b[i]).front());
      continue;
    }
    low.push_back(a[i] * b[i]);
    const Value excess = (shift_right_signed(a[i], 31) & b[i]) + (shift_right_signed(b[i], 31) & a[i]);
    high.push_back(apply(Op::mul_high, a[i], b[i]) - (op == spv::OpSMulExtended ? excess : excess.like(0)));
  }
  low.append_range(high);
  return low;
}

}  // namespace

Value apply_row(std::string_view name, const Values& x) {
  return apply(ir::scalar_op(name), x[0].type() == Type::f64 ? DType::float64 : DType::float32, x);
}

Value dot(const Values& a, const Values& b) {
  Value sum = a[0] * b[0];
  for (int i = 1; i < length(a); ++i) sum = sum + a[i] * b[i];
  return sum;
}

std::optional<Values> each_component(int count, const Arguments& x,
                                     const std::function<std::optional<Value>(const Values&)>& function) {
  Values results;
  for (int i = 0; i < count; ++i) {
    Values operands;
    for (const Values& argument : x) operands.push_back(argument[i % argument.size()]);
    const std::optional<Value> result = function(operands);
    if (!result) return std::nullopt;
    results.push_back(*result);
  }
  return results;
}

std::optional<Values> compute(spv::Op op, const ShaderType& result, const Arguments& x) {
  const int count = length(result.scalars);
  Values scalars;
  switch (op) {
    case spv::OpCompositeConstruct:
      for (const Values& part : x) scalars.append_range(part);
      return scalars;
    case spv::OpVectorExtractDynamic:
      scalars = {x[0][0].like_bits(0)};
      for (int i = 0; i < length(x[0]); ++i) scalars[0] = select(x[1][0] == i, x[0][i], scalars[0]);
      return scalars;
    case spv::OpAny:
    case spv::OpAll:
      scalars = {x[0][0]};
      for (const Value truth : x[0]) scalars[0] = op == spv::OpAny ? scalars[0] | truth : scalars[0] & truth;
      return scalars;
    case spv::OpBitcast: return reinterpret(x[0], result);
    case spv::OpDot:
    case spv::OpVectorTimesMatrix: return multiply(x[0], x[1], length(x[0]));
    case spv::OpMatrixTimesVector: return multiply(x[0], x[1], length(x[1]));
    case spv::OpMatrixTimesMatrix: return multiply(x[0], x[1], length(x[1]) / result.count);
    case spv::OpOuterProduct: return multiply(x[0], x[1], 1);
    case spv::OpTranspose:
      for (int i = 0, rows = count / result.count; i < count; ++i) {
        scalars.push_back(x[0][i % rows * result.count + i / rows]);
      }
      return scalars;
    case spv::OpIAddCarry:
    case spv::OpISubBorrow:
    case spv::OpUMulExtended:
    case spv::OpSMulExtended: return compute_extended(op, x[0], x[1]);
    default:
      return each_component(
          count, x, [&](const Values& parts) { return compute_scalar(op, result.scalars[0], parts); });
  }
}

}  // namespace tensel::kernel
