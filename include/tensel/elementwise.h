// The elementwise operations by name, and as operators. `elementwise_ops()` describes each.
#pragma once

#include "tensel/ops.h"

namespace tensel {

inline Tensor negative(const Tensor& x) { return elementwise("negative", {x}); }
inline Tensor abs(const Tensor& x) { return elementwise("abs", {x}); }
inline Tensor positive(const Tensor& x) { return elementwise("positive", {x}); }
inline Tensor sign(const Tensor& x) { return elementwise("sign", {x}); }
inline Tensor square(const Tensor& x) { return elementwise("square", {x}); }
inline Tensor floor(const Tensor& x) { return elementwise("floor", {x}); }
inline Tensor ceil(const Tensor& x) { return elementwise("ceil", {x}); }
inline Tensor trunc(const Tensor& x) { return elementwise("trunc", {x}); }
inline Tensor round(const Tensor& x) { return elementwise("round", {x}); }
inline Tensor sqrt(const Tensor& x) { return elementwise("sqrt", {x}); }
inline Tensor exp(const Tensor& x) { return elementwise("exp", {x}); }
inline Tensor exp2(const Tensor& x) { return elementwise("exp2", {x}); }
inline Tensor log(const Tensor& x) { return elementwise("log", {x}); }
inline Tensor log2(const Tensor& x) { return elementwise("log2", {x}); }
inline Tensor sinh(const Tensor& x) { return elementwise("sinh", {x}); }
inline Tensor cosh(const Tensor& x) { return elementwise("cosh", {x}); }
inline Tensor tanh(const Tensor& x) { return elementwise("tanh", {x}); }
inline Tensor asinh(const Tensor& x) { return elementwise("asinh", {x}); }
inline Tensor acosh(const Tensor& x) { return elementwise("acosh", {x}); }
inline Tensor atanh(const Tensor& x) { return elementwise("atanh", {x}); }
inline Tensor sin(const Tensor& x) { return elementwise("sin", {x}); }
inline Tensor cos(const Tensor& x) { return elementwise("cos", {x}); }
inline Tensor tan(const Tensor& x) { return elementwise("tan", {x}); }
inline Tensor asin(const Tensor& x) { return elementwise("asin", {x}); }
inline Tensor acos(const Tensor& x) { return elementwise("acos", {x}); }
inline Tensor atan(const Tensor& x) { return elementwise("atan", {x}); }
inline Tensor reciprocal(const Tensor& x) { return elementwise("reciprocal", {x}); }
inline Tensor signbit(const Tensor& x) { return elementwise("signbit", {x}); }
inline Tensor real(const Tensor& x) { return elementwise("real", {x}); }
inline Tensor imag(const Tensor& x) { return elementwise("imag", {x}); }
inline Tensor conj(const Tensor& x) { return elementwise("conj", {x}); }
inline Tensor expm1(const Tensor& x) { return elementwise("expm1", {x}); }
inline Tensor log10(const Tensor& x) { return elementwise("log10", {x}); }
inline Tensor log1p(const Tensor& x) { return elementwise("log1p", {x}); }
inline Tensor erf(const Tensor& x) { return elementwise("erf", {x}); }
inline Tensor sigmoid(const Tensor& x) { return elementwise("sigmoid", {x}); }
inline Tensor gelu(const Tensor& x) { return elementwise("gelu", {x}); }
inline Tensor gelu_tanh(const Tensor& x) { return elementwise("gelu_tanh", {x}); }
inline Tensor logical_not(const Tensor& x) { return elementwise("logical_not", {x}); }
inline Tensor bitwise_invert(const Tensor& x) { return elementwise("bitwise_invert", {x}); }
inline Tensor isnan(const Tensor& x) { return elementwise("isnan", {x}); }
inline Tensor isinf(const Tensor& x) { return elementwise("isinf", {x}); }
inline Tensor isfinite(const Tensor& x) { return elementwise("isfinite", {x}); }

inline Tensor add(const Operand& a, const Operand& b) { return elementwise("add", {a, b}); }
inline Tensor subtract(const Operand& a, const Operand& b) { return elementwise("subtract", {a, b}); }
inline Tensor multiply(const Operand& a, const Operand& b) { return elementwise("multiply", {a, b}); }
inline Tensor divide(const Operand& a, const Operand& b) { return elementwise("divide", {a, b}); }
inline Tensor floor_divide(const Operand& a, const Operand& b) { return elementwise("floor_divide", {a, b}); }
inline Tensor remainder(const Operand& a, const Operand& b) { return elementwise("remainder", {a, b}); }
inline Tensor pow(const Operand& a, const Operand& b) { return elementwise("pow", {a, b}); }
inline Tensor atan2(const Operand& a, const Operand& b) { return elementwise("atan2", {a, b}); }
inline Tensor fmod(const Operand& a, const Operand& b) { return elementwise("fmod", {a, b}); }
inline Tensor copysign(const Operand& a, const Operand& b) { return elementwise("copysign", {a, b}); }
inline Tensor nextafter(const Operand& a, const Operand& b) { return elementwise("nextafter", {a, b}); }
inline Tensor hypot(const Operand& a, const Operand& b) { return elementwise("hypot", {a, b}); }
inline Tensor logaddexp(const Operand& a, const Operand& b) { return elementwise("logaddexp", {a, b}); }
inline Tensor philox(const Operand& a, const Operand& b) { return elementwise("philox", {a, b}); }
inline Tensor maximum(const Operand& a, const Operand& b) { return elementwise("maximum", {a, b}); }
inline Tensor minimum(const Operand& a, const Operand& b) { return elementwise("minimum", {a, b}); }
inline Tensor equal(const Operand& a, const Operand& b) { return elementwise("equal", {a, b}); }
inline Tensor not_equal(const Operand& a, const Operand& b) { return elementwise("not_equal", {a, b}); }
inline Tensor less(const Operand& a, const Operand& b) { return elementwise("less", {a, b}); }
inline Tensor less_equal(const Operand& a, const Operand& b) { return elementwise("less_equal", {a, b}); }
inline Tensor greater(const Operand& a, const Operand& b) { return elementwise("greater", {a, b}); }
inline Tensor greater_equal(const Operand& a, const Operand& b) {
  return elementwise("greater_equal", {a, b});
}
inline Tensor logical_and(const Operand& a, const Operand& b) { return elementwise("logical_and", {a, b}); }
inline Tensor logical_or(const Operand& a, const Operand& b) { return elementwise("logical_or", {a, b}); }
inline Tensor logical_xor(const Operand& a, const Operand& b) { return elementwise("logical_xor", {a, b}); }
inline Tensor bitwise_and(const Operand& a, const Operand& b) { return elementwise("bitwise_and", {a, b}); }
inline Tensor bitwise_or(const Operand& a, const Operand& b) { return elementwise("bitwise_or", {a, b}); }
inline Tensor bitwise_xor(const Operand& a, const Operand& b) { return elementwise("bitwise_xor", {a, b}); }
inline Tensor bitwise_left_shift(const Operand& a, const Operand& b) {
  return elementwise("bitwise_left_shift", {a, b});
}
inline Tensor bitwise_right_shift(const Operand& a, const Operand& b) {
  return elementwise("bitwise_right_shift", {a, b});
}

inline Tensor operator+(const Tensor& x) { return positive(x); }
inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Tensor operator==(const Operand& a, const Operand& b) { return equal(a, b); }
inline Tensor operator!=(const Operand& a, const Operand& b) { return not_equal(a, b); }
inline Tensor operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Tensor operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Tensor operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Tensor operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }
inline Tensor operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Tensor operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Tensor operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }

}  // namespace tensel
