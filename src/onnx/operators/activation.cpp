// Activation functions.
#include "onnx/call.h"

namespace tensel::onnx {
namespace {

using enum Precision;

Tensor leaky(const Tensor& x, const Operand& slope) { return where(x < 0, x * slope, x); }
Tensor elu(const Tensor& x, double alpha, double width = 1) {
  return where(x < 0, alpha * expm1(x / width), x);
}
Tensor hard_sigmoid(const Tensor& x, double alpha, double beta) { return clip(x * alpha + beta, 0, 1); }
Tensor softplus(const Tensor& x) { return logaddexp(x, 0); }
Tensor swish(Call& c) { return c[0] * sigmoid(c.has("alpha") ? c[0] * c.real("alpha") : c[0]); }
Tensor gelu_of(Call& c) { return c.text("approximate", "none") == "tanh" ? gelu_tanh(c[0]) : gelu(c[0]); }

Results clipped(Call& c) {
  const auto bound = [&](std::string_view name, int input) -> std::optional<Operand> {
    if (c.has(name)) return c.real(name);
    return c.has(input) ? std::optional<Operand>(reshape(c[input], {})) : std::nullopt;
  };
  return clip(c[0], bound("min", 1), bound("max", 2));
}

Results shrink(Call& c) {
  const Tensor x = c[0];
  const double bias = c.real("bias", 0);
  const double limit = c.real("lambd", 0.5);
  return astype(where(x < -limit, x + bias, where(x > limit, x - bias, 0)), x.dtype());
}

Results dropout(Call& c) {
  if (c.has(2) && c.real(2) != 0 && (!c.has(1) || c.real(1) != 0))
    throw ValueError("training mode is not supported");
  if (!c.wants(1)) return Values{c.value(0)};
  return Values{c.value(0), ones(c.shape(), c.opset() < 10 ? c.dtype() : DType::bool_, c.device())};
}

constexpr Operator table[] = {
    {"Relu", "X", declared, [](Call& c) -> Results { return relu(c[0]); }},
    {"Clip", "X min? max? | min max", declared, clipped},
    {"LeakyRelu", "X | alpha", wide, [](Call& c) -> Results { return leaky(c[0], c.real("alpha", 0.01F)); }},
    {"PRelu", "X slope", declared, [](Call& c) -> Results { return leaky(c[0], c[1]); }},
    {"ThresholdedRelu", "X | alpha", wide,
     [](Call& c) -> Results { return where(c[0] > c.real("alpha", 1), c[0], 0); }},
    {"Shrink", "X | bias lambd", wide, shrink},
    {"Elu", "X | alpha", wide, [](Call& c) -> Results { return elu(c[0], c.real("alpha", 1)); }},
    {"Celu", "X | alpha", wide,
     [](Call& c) -> Results { return elu(c[0], c.real("alpha", 1), c.real("alpha", 1)); }},
    {"Selu", "X | alpha gamma", wide,
     [](Call& c) -> Results {
       return c.real("gamma", 1.05070102F) * elu(c[0], c.real("alpha", 1.67326319F));
     }},
    {"HardSigmoid", "X | alpha beta", wide,
     [](Call& c) -> Results { return hard_sigmoid(c[0], c.real("alpha", 0.2F), c.real("beta", 0.5)); }},
    {"HardSwish", "X", wide, [](Call& c) -> Results { return c[0] * hard_sigmoid(c[0], 1.0 / 6, 0.5); }},
    {"Softplus", "X", wide, [](Call& c) -> Results { return softplus(c[0]); }},
    {"Softsign", "X", wide, [](Call& c) -> Results { return c[0] / (abs(c[0]) + 1); }},
    {"Mish", "X", wide, [](Call& c) -> Results { return c[0] * tanh(softplus(c[0])); }},
    {"Swish", "X | alpha", wide, [](Call& c) -> Results { return swish(c); }},
    {"SwiGLU", "A B | alpha", wide, [](Call& c) -> Results { return swish(c) * c[1]; }},
    {"Gelu", "X | approximate=none,tanh", wide, [](Call& c) -> Results { return gelu_of(c); }},
    {"GeGLU", "A B | approximate=none,tanh", wide, [](Call& c) -> Results { return gelu_of(c) * c[1]; }},
    {"Dropout", "X ratio? training_mode? -> Y mask | ratio seed", declared, dropout},
};

}  // namespace

Operators activation_operators() { return table; }

}  // namespace tensel::onnx
