// The error function and networks' activations. They follow memory-bound work, so they are kept short: one
// exponential, and the driver's own division.
#include <numbers>

#include "ir/scalar_float.h"
#include "ir/scalar_math.h"

namespace tensel::ir::math {
namespace {

/// Past this every tail here has vanished. Stopping there keeps infinities out of the products.
constexpr double far = 40;

Value size_up_to_far(Value x) { return select(magnitude(x) > far, x.like(far), magnitude(x)); }

/// 1 - erf(z), for z of at least 0. The caller has the square with fewer roundings.
Value erfc(Value z, Value square) {
  // Chebyshev fits of erfc(z) * e^(z^2) * (z + 3), in powers of z / (z + 3) - 1 / 2.
  constexpr std::array short_fit{1.0740069,   -1.766789,    2.3609135,  -2.4837341,  1.9124435,
                                 -0.85872316, -0.077894285, 0.39349124, -0.12881626, -0.17158708};
  constexpr std::array long_fit{
      1.0740069070883398,     -1.766788906339765,    2.3609134284163313,   -2.4837380952054553,
      1.9124441806118684,     -0.858471507871982,    -0.07759466531790744, 0.38835992976593336,
      -0.14036723514112043,   -0.14171005047836227,  0.11014193785807996,  0.062251312506879306,
      -0.07154567165457439,   -0.03885286441480063,  0.045195870926401656, 0.03229475033372937,
      -0.02620822099148513,   -0.02831655859887496,  0.010901401896119553, 0.01937092785099706,
      -0.0010720171487727797, -0.0059826284556464895};
  const Value inverse = z.like(1) / (z + 3);
  return polynomial(fma(z, inverse, z.like(-0.5)), short_fit, long_fit) * inverse * decay(-square);
}

}  // namespace

Value erf(Value x) {
  // Chebyshev fits of erf(x) / x on [0, 1], in powers of x^2.
  constexpr std::array short_fit{1.12837917,   -0.37612626,    0.11283594,  -0.026854211,
                                 0.0051890872, -0.00080168643, 7.875875e-05};
  constexpr std::array long_fit{1.1283791670955126,      -0.37612638903183543,   0.11283791670945006,
                                -0.02686617064323777,    0.0052239776071164225,  -0.0008548325975389692,
                                0.00012055294904839707,  -1.492473690741966e-05, 1.6447424703317362e-06,
                                -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10};
  const Value z = size_up_to_far(x);
  const Value near_zero = z * polynomial(z * z, short_fit, long_fit);
  return unless_nan(x, times_sign_of(select(z < 1, near_zero, x.like(1) - erfc(z, z * z)), x));
}

Value sigmoid(Value x) {
  const Value small = decay(-magnitude(x));
  return unless_nan(x, select(x < 0, small, x.like(1)) / (small + 1));
}

Value gelu(Value x) {
  const Value size = size_up_to_far(x);
  const Value tail = erfc(size * (std::numbers::sqrt2 / 2), size * size * 0.5) * 0.5;
  return select(x < 0, -size * tail, x * (x.like(1) - tail));
}

Value gelu_tanh(Value x) {
  // (1 + tanh(y)) / 2 is sigmoid(2y), which does not cancel below zero.
  constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Value gate = sigmoid(x * fma(x * x, x.like(slope * 0.044715), x.like(slope)));
  return select(x < -far, x.like(-far), x) * gate;
}

}  // namespace tensel::ir::math
