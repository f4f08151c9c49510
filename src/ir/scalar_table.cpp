// The table of elementwise operations.
#include "ir/scalar_table.h"

#include <algorithm>

#include "core/fail.h"
#include "ir/scalar_math.h"

namespace tensel::ir {
namespace {

using enum Takes;
using X = const Operands&;

bool is_bool(X x) { return x.dtype == DType::bool_; }
Value differ(X x) { return is_bool(x) ? x.a ^ x.b : x.a != x.b; }

template <Value (*function)(Value)>
Value unary(X x) {
  return function(x.a);
}

template <Value (*function)(Value, Value)>
Value binary(X x) {
  return function(x.a, x.b);
}

template <Op op>
Value rounded(X x) {
  return is_float(x.a.type()) ? apply(op, x.a) : x.a;
}

constexpr std::array table = std::to_array<ScalarOp>({
    {"add", 2, anything, false, [](X x) { return is_bool(x) ? x.a | x.b : x.a + x.b; }, "The sum."},
    {"subtract", 2, numbers, false, [](X x) { return x.a - x.b; }, "The difference."},
    {"multiply", 2, anything, false, [](X x) { return is_bool(x) ? x.a & x.b : x.a * x.b; }, "The product."},
    {"divide", 2, floats, false, [](X x) { return math::divide(x.a, x.b); }, "The quotient, as a float."},
    {"floor_divide", 2, numbers, false, math::floor_divide, "The quotient, rounded down."},
    {"remainder", 2, numbers, false, math::remainder, "What floor_divide leaves, with the divisor's sign."},
    {"fmod", 2, numbers, false, math::fmod, "The remainder with the dividend's sign, as in C."},
    {"reciprocal", 1, floats, false, [](X x) { return math::divide(x.a.like(1), x.a); }, "1 over the value."},
    {"pow", 2, numbers, false, math::pow, "The first to the power of the second."},
    {"positive", 1, numbers, false, [](X x) { return x.a; }, "The value itself."},
    {"negative", 1, numbers, false, [](X x) { return -x.a; }, "The negation."},
    {"abs", 1, anything, false, math::abs, "The absolute value."},
    {"sign", 1, numbers, false, math::sign, "-1, 0 or 1; NaN for NaN."},
    {"signbit", 1, floats, true, [](X x) { return sign_bit(x.a); }, "Whether the sign bit is set, as in -0."},
    {"copysign", 2, floats, false, binary<math::copysign>,
     "The size of the first with the sign of the second."},
    {"nextafter", 2, floats, false, math::nextafter, "The float next to the first, towards the second."},
    {"real", 1, anything, false, [](X x) { return x.a; }, "The real part: the value itself."},
    {"imag", 1, anything, false, [](X x) { return x.a.like(0); }, "The imaginary part: zero."},
    {"conj", 1, anything, false, [](X x) { return x.a; }, "The complex conjugate: the value itself."},
    {"square", 1, numbers, false, [](X x) { return x.a * x.a; }, "The value times itself."},
    {"floor", 1, anything, false, rounded<Op::floor>, "The value, rounded down."},
    {"ceil", 1, anything, false, rounded<Op::ceil>, "The value, rounded up."},
    {"trunc", 1, anything, false, rounded<Op::trunc>, "The value, rounded towards zero."},
    {"round", 1, numbers, false, rounded<Op::round_even>,
     "The nearest whole number; at a tie, the even one."},
    {"sqrt", 1, floats, false, unary<math::sqrt>, "The square root."},
    {"hypot", 2, floats, false, binary<math::hypot>, "The root of the sum of squares, without overflow."},
    {"exp", 1, floats, false, unary<math::exp>, "e to the power of the value."},
    {"exp2", 1, floats, false, unary<math::exp2>, "2 to the power of the value."},
    {"expm1", 1, floats, false, unary<math::expm1>, "exp(x) - 1, accurate near zero."},
    {"log", 1, floats, false, unary<math::log>, "The natural logarithm."},
    {"log2", 1, floats, false, unary<math::log2>, "The logarithm to base 2."},
    {"log10", 1, floats, false, unary<math::log10>, "The logarithm to base 10."},
    {"log1p", 1, floats, false, unary<math::log1p>, "log(1 + x), accurate near zero."},
    {"logaddexp", 2, floats, false, binary<math::logaddexp>, "log(exp(x1) + exp(x2)), without overflow."},
    {"erf", 1, floats, false, unary<math::erf>, "The error function."},
    {"sigmoid", 1, floats, false, unary<math::sigmoid>, "1 / (1 + exp(-x))."},
    {"gelu", 1, floats, false, unary<math::gelu>, "x times the chance that a normal variable is below x."},
    {"gelu_tanh", 1, floats, false, unary<math::gelu_tanh>, "The usual approximation of gelu by tanh."},
    {"sinh", 1, floats, false, unary<math::sinh>, "The hyperbolic sine."},
    {"cosh", 1, floats, false, unary<math::cosh>, "The hyperbolic cosine."},
    {"tanh", 1, floats, false, unary<math::tanh>, "The hyperbolic tangent."},
    {"asinh", 1, floats, false, unary<math::asinh>, "The inverse hyperbolic sine."},
    {"acosh", 1, floats, false, unary<math::acosh>, "The inverse hyperbolic cosine."},
    {"atanh", 1, floats, false, unary<math::atanh>, "The inverse hyperbolic tangent."},
    {"sin", 1, floats, false, unary<math::sin>, "The sine of an angle in radians."},
    {"cos", 1, floats, false, unary<math::cos>, "The cosine of an angle in radians."},
    {"tan", 1, floats, false, unary<math::tan>, "The tangent of an angle in radians."},
    {"asin", 1, floats, false, unary<math::asin>, "The inverse sine, in radians."},
    {"acos", 1, floats, false, unary<math::acos>, "The inverse cosine, in radians."},
    {"atan", 1, floats, false, [](X x) { return math::atan2(x.a, x.a.like(1)); },
     "The inverse tangent, in radians."},
    {"atan2", 2, floats, false, binary<math::atan2>,
     "The angle of the point whose y is the first and whose x is the second."},
    {"maximum", 2, anything, false, math::maximum, "The larger value; NaN if either is."},
    {"minimum", 2, anything, false, math::minimum, "The smaller value; NaN if either is."},
    {"equal", 2, anything, true, [](X x) { return ~differ(x); }, "Whether the values are equal."},
    {"not_equal", 2, anything, true, differ, "Whether the values differ."},
    {"less", 2, anything, true, math::less, "Whether the first is smaller."},
    {"less_equal", 2, anything, true, math::less_equal, "Whether the first is smaller or equal."},
    {"greater", 2, anything, true, [](X x) { return math::less({x.dtype, x.b, x.a}); },
     "Whether the first is larger."},
    {"greater_equal", 2, anything, true, [](X x) { return math::less_equal({x.dtype, x.b, x.a}); },
     "Whether the first is larger or equal."},
    {"logical_and", 2, truths, true, [](X x) { return x.a & x.b; }, "Whether both are true."},
    {"logical_or", 2, truths, true, [](X x) { return x.a | x.b; }, "Whether either is true."},
    {"logical_xor", 2, truths, true, [](X x) { return x.a ^ x.b; }, "Whether exactly one is true."},
    {"logical_not", 1, truths, true, [](X x) { return ~x.a; }, "Whether the value is false."},
    {"bitwise_and", 2, bits, false, [](X x) { return x.a & x.b; }, "The bits set in both."},
    {"bitwise_or", 2, bits, false, [](X x) { return x.a | x.b; }, "The bits set in either."},
    {"bitwise_xor", 2, bits, false, [](X x) { return x.a ^ x.b; }, "The bits set in exactly one."},
    {"bitwise_invert", 1, bits, false, [](X x) { return ~x.a; }, "The bits, inverted."},
    {"bitwise_left_shift", 2, integers, false, math::shift_left, "The bits, moved up."},
    {"bitwise_right_shift", 2, integers, false, math::shift_right, "The bits, moved down; a sign stays."},
    {"isnan", 1, floats, true, [](X x) { return is_nan(x.a); }, "Whether the value is NaN."},
    {"isinf", 1, floats, true, [](X x) { return is_infinite(x.a); }, "Whether the value is an infinity."},
    {"isfinite", 1, floats, true, [](X x) { return is_finite(x.a); }, "Whether the value is finite."},
    {"philox", 2, counters, false, binary<math::philox>,
     "Philox2x32-10: 64 random bits from a counter, the first, and a key, the low 32 bits of the second."},
});

}  // namespace

std::span<const ScalarOp> scalar_ops() { return table; }

const ScalarOp& scalar_op(std::string_view name) {
  const auto* const row = std::ranges::find(table, name, &ScalarOp::name);
  if (row == table.end()) fail<ValueError>("there is no elementwise operation named '{}'", name);
  return *row;
}

Value apply(const ScalarOp& op, DType dtype, std::span<const Value> elements) {
  const Value result = op.lower({dtype, widen(dtype, elements.front()), widen(dtype, elements.back())});
  return op.gives_bool ? result : narrow(dtype, result);
}

}  // namespace tensel::ir
