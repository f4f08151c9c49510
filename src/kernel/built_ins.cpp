// GLSL's built-in functions.
#include <algorithm>
#include <numbers>

#include "ir/element.h"
#include "ir/words.h"
#include "kernel/arithmetic.h"

namespace tensel::kernel {
namespace {

using ir::Op;
using ir::Type;

constexpr std::array rows = std::to_array<std::pair<GLSLstd450, std::string_view>>({
    {GLSLstd450Sin, "sin"},     {GLSLstd450Cos, "cos"},     {GLSLstd450Tan, "tan"},
    {GLSLstd450Asin, "asin"},   {GLSLstd450Acos, "acos"},   {GLSLstd450Atan, "atan"},
    {GLSLstd450Atan2, "atan2"}, {GLSLstd450Sinh, "sinh"},   {GLSLstd450Cosh, "cosh"},
    {GLSLstd450Tanh, "tanh"},   {GLSLstd450Asinh, "asinh"}, {GLSLstd450Acosh, "acosh"},
    {GLSLstd450Atanh, "atanh"}, {GLSLstd450Exp, "exp"},     {GLSLstd450Exp2, "exp2"},
    {GLSLstd450Log, "log"},     {GLSLstd450Log2, "log2"},   {GLSLstd450Pow, "pow"},
    {GLSLstd450Sqrt, "sqrt"},
});

Value over(Value a, Value b) { return apply_row("divide", {a, b}); }
Value root(Value x) { return apply_row("sqrt", {x}); }

// GLSL's own definitions, which keep the first operand if either is NaN.
Value lesser(Value a, Value b) { return select(b < a, b, a); }
Value greater(Value a, Value b) { return select(a < b, b, a); }
Value clamped(Value x, double low, double high) { return lesser(greater(x, x.like(low)), x.like(high)); }

Value signed_lesser(Value a, Value b) {
  return a.type() == Type::u32 ? apply(Op::smin, a, b) : select(signed_less(b, a), b, a);
}
Value signed_greater(Value a, Value b) {
  return a.type() == Type::u32 ? apply(Op::smax, a, b) : select(signed_less(a, b), b, a);
}

/// Three factors, because the exponent may span more than two floats do.
Value scaled(Value x, Value exponent) {
  for (int i = 0; i < 3; ++i) {
    const Value step = signed_lesser(signed_greater(exponent, exponent.like(-126)), exponent.like(127));
    x = x * convert(Op::bitcast, Type::f32, (step + 127) << 23);
    exponent = exponent - step;
  }
  return x;
}

std::optional<Value> compute_words(GLSLstd450 op, const Values& x) {
  const Value a = x.front();
  if (bits_of(a.type()) != 32) return std::nullopt;
  switch (op) {
    case GLSLstd450FindUMsb: return apply(Op::find_msb, a);
    case GLSLstd450FindSMsb: return apply(Op::find_msb, a ^ shift_right_signed(a, 31));
    case GLSLstd450FindILsb: return apply(Op::find_msb, a & -a);
    case GLSLstd450Ldexp: return scaled(a, x[1]);
    default: return std::nullopt;
  }
}

std::optional<Value> compute_scalar(GLSLstd450 op, const Values& x) {
  const auto* const row = std::ranges::find(rows, op, &std::pair<GLSLstd450, std::string_view>::first);
  if (row != rows.end()) return apply_row(row->second, x);
  const Value a = x.front();
  const Value b = x.back();
  switch (op) {
    case GLSLstd450Round:
    case GLSLstd450RoundEven: return apply(Op::round_even, a);
    case GLSLstd450Trunc: return apply(Op::trunc, a);
    case GLSLstd450Floor: return apply(Op::floor, a);
    case GLSLstd450Ceil: return apply(Op::ceil, a);
    case GLSLstd450Fract: return a - apply(Op::floor, a);
    case GLSLstd450FAbs: return apply(Op::fabs, a);
    case GLSLstd450SAbs: return signed_greater(a, -a);
    case GLSLstd450FSign: return select(a > 0, a.like(1), select(a < 0, a.like(-1), a));
    case GLSLstd450SSign: return signed_lesser(signed_greater(a, a.like(-1)), a.like(1));
    case GLSLstd450Radians: return a * (std::numbers::pi / 180);
    case GLSLstd450Degrees: return a * (180 / std::numbers::pi);
    case GLSLstd450InverseSqrt: return over(a.like(1), root(a));
    case GLSLstd450FMin:
    case GLSLstd450UMin: return lesser(a, b);
    case GLSLstd450FMax:
    case GLSLstd450UMax: return greater(a, b);
    case GLSLstd450SMin: return signed_lesser(a, b);
    case GLSLstd450SMax: return signed_greater(a, b);
    case GLSLstd450FClamp:
    case GLSLstd450UClamp: return lesser(greater(a, x[1]), x[2]);
    case GLSLstd450SClamp: return signed_lesser(signed_greater(a, x[1]), x[2]);
    case GLSLstd450FMix: return a * (a.like(1) - x[2]) + x[1] * x[2];
    case GLSLstd450Step: return select(b < a, a.like(0), a.like(1));
    case GLSLstd450SmoothStep: {
      const Value t = clamped(over(x[2] - a, x[1] - a), 0, 1);
      return t * t * (t.like(3) - t * 2);
    }
    case GLSLstd450Fma: return fma(a, x[1], x[2]);
    default: return compute_words(op, x);
  }
}

int side_of(const Values& matrix) { return matrix.size() == 16 ? 4 : length(matrix) / 4 + 1; }

Value determinant(const Values& matrix);

/// The signed determinant of the matrix without one column and one row.
Value cofactor(const Values& matrix, int column, int row) {
  const int side = side_of(matrix);
  Values rest;
  for (int i = 0; i < length(matrix); ++i) {
    if (i / side != column && i % side != row) rest.push_back(matrix[i]);
  }
  return (column + row) % 2 == 0 ? determinant(rest) : -determinant(rest);
}

Value determinant(const Values& matrix) {
  if (matrix.size() == 1) return matrix[0];
  Values cofactors;
  for (int row = 0; row < side_of(matrix); ++row) cofactors.push_back(cofactor(matrix, 0, row));
  return dot(cofactors, matrix);
}

/// The steps in one unit of a normalised integer of that many bits.
double unit_of(int bits, bool is_signed) { return (1 << (is_signed ? bits - 1 : bits)) - 1; }

Values pack(const Values& x, const std::function<Value(Value, int bits)>& encode) {
  const int bits = 32 / length(x);
  Value word = x[0].builder->word(0);
  for (int i = 0; i < length(x); ++i) word = word | (extract_bits(encode(x[i], bits), 0, bits) << (i * bits));
  return {word};
}

Values pack_normalised(const Values& x, bool is_signed) {
  return pack(x, [&](Value part, int bits) {
    const Value steps =
        apply(Op::round_even, clamped(part, is_signed ? -1 : 0, 1) * unit_of(bits, is_signed));
    return ir::cast(steps, DType::float32, DType::int32);
  });
}

Values unpack_normalised(Value word, int count, bool is_signed) {
  const int bits = 32 / count;
  Values parts;
  for (int i = 0; i < count; ++i) {
    const Value field =
        is_signed ? extract_signed_bits(word, i * bits, bits) : extract_bits(word, i * bits, bits);
    const Value steps = convert(Op::from_signed, Type::f32, field);
    parts.push_back(clamped(over(steps, steps.like(unit_of(bits, is_signed))), -1, 1));
  }
  return parts;
}

/// The fractions of all components, and then the whole parts or the exponents.
Values split(GLSLstd450 op, const Values& x) {
  Values fractions;
  Values rest;
  for (const Value a : x) {
    if (op == GLSLstd450Modf) {
      rest.push_back(apply(Op::trunc, a));
      fractions.push_back(select(is_infinite(a), a.like(0), a - rest.back()));
      continue;
    }
    const Value tiny = apply(Op::fabs, a) < 0x1p-126;
    const Value bits = low_word(select(tiny, a * 0x1p24, a));
    const Value plain = is_finite(a) & (a != 0);
    const Value exponent = extract_bits(bits, 23, 8) - select(tiny, bits.like(150), bits.like(126));
    rest.push_back(select(plain, exponent, bits.like(0)));
    fractions.push_back(select(plain, convert(Op::bitcast, Type::f32, (bits & 0x807fffff) | 0x3f000000), a));
  }
  fractions.append_range(rest);
  return fractions;
}

}  // namespace

std::optional<Values> compute_built_in(GLSLstd450 op, const ShaderType& result, const Arguments& x) {
  const Values& a = x.front();
  const auto each = [&](const auto& component) {
    Values components;
    for (int i = 0; i < length(a); ++i) components.push_back(component(i));
    return components;
  };
  const auto size = [](const Values& v) { return v.size() == 1 ? apply(Op::fabs, v[0]) : root(dot(v, v)); };
  switch (op) {
    case GLSLstd450Length: return Values{size(a)};
    case GLSLstd450Distance: return Values{size(each([&](int i) { return a[i] - x[1][i]; }))};
    case GLSLstd450Normalize: return each([&](int i) { return over(a[i], size(a)); });
    case GLSLstd450Cross:
      return each(
          [&](int i) { return a[(i + 1) % 3] * x[1][(i + 2) % 3] - x[1][(i + 1) % 3] * a[(i + 2) % 3]; });
    case GLSLstd450FaceForward: return each([&](int i) { return select(dot(x[2], x[1]) < 0, a[i], -a[i]); });
    case GLSLstd450Reflect: return each([&](int i) { return a[i] - dot(x[1], a) * 2 * x[1][i]; });
    case GLSLstd450Refract: {
      const Value eta = x[2][0];
      const Value cosine = dot(x[1], a);
      const Value k = eta.like(1) - eta * eta * (eta.like(1) - cosine * cosine);
      return each(
          [&](int i) { return select(k < 0, k.like(0), eta * a[i] - (eta * cosine + root(k)) * x[1][i]); });
    }
    case GLSLstd450Determinant: return Values{determinant(a)};
    case GLSLstd450MatrixInverse:
      return each([&](int i) { return over(cofactor(a, i % side_of(a), i / side_of(a)), determinant(a)); });
    case GLSLstd450Modf: return split(op, a);
    case GLSLstd450FrexpStruct: return a[0].type() == Type::f32 ? std::optional(split(op, a)) : std::nullopt;
    case GLSLstd450PackUnorm4x8:
    case GLSLstd450PackUnorm2x16: return pack_normalised(a, false);
    case GLSLstd450PackSnorm4x8:
    case GLSLstd450PackSnorm2x16: return pack_normalised(a, true);
    case GLSLstd450PackHalf2x16: return pack(a, [](Value part, int) { return narrow(DType::float16, part); });
    case GLSLstd450UnpackUnorm4x8:
    case GLSLstd450UnpackUnorm2x16: return unpack_normalised(a[0], result.count, false);
    case GLSLstd450UnpackSnorm4x8:
    case GLSLstd450UnpackSnorm2x16: return unpack_normalised(a[0], result.count, true);
    case GLSLstd450UnpackHalf2x16:
      return Values{widen(DType::float16, a[0] & 0xffff), widen(DType::float16, a[0] >> 16)};
    default:
      return each_component(length(result.scalars), x,
                            [&](const Values& parts) { return compute_scalar(op, parts); });
  }
}

}  // namespace tensel::kernel
