// Arithmetic with NumPy's results, where shading languages leave them loose or undefined.
//
// Nothing here trusts a driver's exp2, log2 or sin, or needs a fused multiply-add. Nothing loops either: a
// kernel repeats these for every element, and a driver may have one budget for all its loops.
#pragma once

#include "ir/scalar_table.h"

namespace tensel::ir::math {

Value less(const Operands& x);
Value less_equal(const Operands& x);
/// NaN wins.
Value maximum(const Operands& x);
Value minimum(const Operands& x);
Value abs(const Operands& x);
Value sign(const Operands& x);
/// A count that is negative or past the width shifts every bit out.
Value shift_left(const Operands& x);
Value shift_right(const Operands& x);

/// Correctly rounded, but for rare near-ties.
Value divide(Value a, Value b);
Value sqrt(Value x);
Value hypot(Value a, Value b);
Value copysign(Value a, Value b);
Value nextafter(const Operands& x);
/// Salmon and others' Philox2x32-10, on u64. The low word of the counter and of the result comes first.
Value philox(Value counter, Value key);

// scalar_division.cpp

/// An integer divided by zero gives 0 for both.
Value floor_divide(const Operands& x);
Value remainder(const Operands& x);
Value fmod(const Operands& x);

// scalar_exponential.cpp

Value exp(Value x);
Value exp2(Value x);
Value expm1(Value x);
/// e^x for x up to 0, in about half of exp's instructions. A subnormal result may be zero, and NaN be lost.
Value decay(Value x);
Value log(Value x);
Value log2(Value x);
Value log10(Value x);
Value log1p(Value x);
Value logaddexp(Value a, Value b);
/// An integer to a negative power is truncated towards zero.
Value pow(const Operands& x);
Value sinh(Value x);
Value cosh(Value x);
Value tanh(Value x);
Value asinh(Value x);
Value acosh(Value x);
Value atanh(Value x);

// scalar_activation.cpp

Value erf(Value x);
Value sigmoid(Value x);
Value gelu(Value x);
Value gelu_tanh(Value x);

// scalar_trigonometry.cpp

Value sin(Value x);
Value cos(Value x);
Value tan(Value x);
Value asin(Value x);
Value acos(Value x);
Value atan2(Value y, Value x);

}  // namespace tensel::ir::math
