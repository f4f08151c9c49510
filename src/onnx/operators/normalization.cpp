// Softmax, and the normalisations.
#include "onnx/operators/layers.h"
#include "ops/primitives.h"

namespace tensel::onnx {
namespace {

using enum Precision;

constexpr ReduceOptions keeping{.keepdims = true};

double epsilon_of(const Call& c) { return c.real("epsilon", 1e-5F); }

Results hardmax(Call& c) {
  const std::vector<int> axes = softmax_axes(c, c.rank());
  const Tensor first = argmax(c[0], axes, keeping);
  Shape places(c.rank(), 1);
  for (const int axis : axes) places[axis] = c.shape()[axis];
  return astype(reshape(iota({element_count(places)}, 0, c.device()), places) == first, c.dtype());
}

Results batch_norm(Call& c) {
  const Tensor factor = c.prepared(0, {1, 4}, [&] { return batch_norm_factor(c, 1); });
  const Tensor shift = c.prepared(1, {1, 2, 3, 4}, [&] { return batch_norm_shift(c, 1, 0); });
  const int axis = c.rank() == 1 ? 0 : 1;
  const Tensor x = c[0];
  return astype(x * along(factor, axis, c.rank()) + along(shift, axis, c.rank()), x.dtype());
}

Results layer_normalization(Call& c) {
  const Tensor x = c[0];
  const std::vector<int> axes = axes_between(c.axis(-1), c.rank());
  LayerNormOptions options{.epsilon = epsilon_of(c)};
  if (c.has(1)) options.weight = c[1];
  if (c.has(2)) options.bias = c[2];
  const Tensor y = layer_norm(x, axes, options);
  if (!c.wants(1) && !c.wants(2)) return y;
  const Tensor single = astype(x, DType::float32);
  return Values{y, mean(single, axes, keeping), 1 / sqrt(var(single, axes, keeping) + options.epsilon)};
}

Results rms_norm(Call& c) {
  const Tensor x = c.wide(0);
  const Tensor scale = 1 / sqrt(mean(square(x), axes_between(c.axis(-1), c.rank()), keeping) + epsilon_of(c));
  const Tensor y = x * scale * c.wide(1);
  return astype(y, c.dtype(1));
}

Results in_groups(Call& c, i64 groups, bool scales_groups) {
  const Shape& shape = c.shape(0, 2, max_rank);
  if (groups < 1 || shape[1] % groups != 0)
    fail<ValueError>("{} groups do not divide {} channels", groups, shape[1]);
  Shape grouped = shape;
  grouped[1] /= groups;
  grouped.insert(grouped.begin() + 1, groups);
  const int rank = length(grouped);
  Shape channels(rank, 1);
  channels[1] = groups;
  channels[2] = scales_groups ? 1 : grouped[2];
  return reshape(layer_norm(reshape(c[0], grouped), axes_between(2, rank),
                            {reshape(c[1], channels), reshape(c[2], channels), epsilon_of(c)}),
                 shape);
}

Results standardized(Call& c) {
  const std::vector<int> axes = checked_axes(c.has("axes") ? c.integers("axes") : Shape{0, 2, 3}, c.rank());
  const Tensor x = c[0];
  return (x - mean(x, axes, keeping)) / (stddev(x, axes, keeping) + c.real("epsilon", 1e-9F));
}

Results unit_length(Call& c) {
  const Tensor x = c[0];
  const Tensor norm =
      c.integer("p", 2) == 1 ? sum(abs(x), c.axis(-1), keeping) : sqrt(sum(square(x), c.axis(-1), keeping));
  return where(norm == 0, 0, x / norm);
}

Results local_response(Call& c) {
  const i64 channels = c.shape(0, 2, max_rank)[1];
  const i64 size = c.integer("size");
  if (size < 1) fail<ValueError>("size {} is less than 1", size);
  const i64 before = std::min((size - 1) / 2, channels);
  const i64 after = std::min(size / 2, channels);
  const Tensor x = c[0];
  const Tensor total =
      sum(square(windows(extend(x, 1, before, after, Edge::constant), 1, before + after + 1)), -1);
  return x / pow(total * (c.real("alpha", 1e-4F) / static_cast<double>(size)) + c.real("bias", 1),
                 c.real("beta", 0.75));
}

constexpr Operator table[] = {
    {"Softmax", "X | axis", declared,
     [](Call& c) -> Results { return softmax(c[0], softmax_axes(c, c.rank())); }},
    {"LogSoftmax", "X | axis", declared,
     [](Call& c) -> Results { return log_softmax(c[0], softmax_axes(c, c.rank())); }},
    {"Hardmax", "X | axis", declared, hardmax},
    {"BatchNormalization", "X scale B mean var | epsilon momentum spatial=1 training_mode=0", wide,
     batch_norm},
    {"LayerNormalization", "X scale B? -> Y mean inverse_deviation | axis epsilon stash_type=1", declared,
     layer_normalization},
    {"RMSNormalization", "X scale | axis epsilon stash_type", declared, rms_norm},
    {"InstanceNormalization", "X scale B | epsilon", declared,
     [](Call& c) { return in_groups(c, c.shape(0, 2, max_rank)[1], true); }},
    {"GroupNormalization", "X scale B | epsilon num_groups stash_type", declared,
     [](Call& c) {
       return in_groups(c, c.integer("num_groups"), element_count(c.shape(1)) == c.integer("num_groups"));
     }},
    {"MeanVarianceNormalization", "X | axes epsilon", wide, standardized},
    {"LpNormalization", "X | axis p=1,2", wide, unit_length},
    {"LRN", "X | alpha beta bias size", wide, local_response},
};

}  // namespace

std::vector<int> softmax_axes(const Call& c, int rank) {
  const bool is_old = c.opset() < 13;
  const int axis = checked_axis(c.integer("axis", is_old ? 1 : -1), rank);
  return axes_between(axis, is_old ? rank : axis + 1);
}

Tensor batch_norm_factor(Call& c, int first) {
  return c.wide(first) / sqrt(c.wide(first + 3) + epsilon_of(c));
}

Tensor batch_norm_shift(Call& c, int first, const Operand& offset) {
  return (offset - c.wide(first + 2)) * batch_norm_factor(c, first) + c.wide(first + 1);
}

Operators normalization_operators() { return table; }

}  // namespace tensel::onnx
