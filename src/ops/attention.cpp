// Attention's checks, its node, and its decomposition.
#include "schedule/contract/attention.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "ops/contract.h"
#include "ops/primitives.h"
#include "schedule/routine.h"
#include "tensel/elementwise.h"
#include "tensel/linalg.h"
#include "tensel/manipulation.h"
#include "tensel/nn.h"
#include "tensel/reduce.h"

namespace tensel::nn {
namespace {

using schedule::contract::Attention;

class AttentionRoutine final : public schedule::Routine {
 public:
  explicit AttentionRoutine(const Attention& form) : form_(form) {}

  [[nodiscard]] std::string_view name() const override { return "attention"; }
  void digest(Digester& digester) const override {
    digester << form_.width << form_.outputs << std::bit_cast<u32>(form_.scale) << form_.causal;
  }
  [[nodiscard]] Reads reads(int input) const override {
    return input == 1 || input == 2 ? Reads::often : Reads::once;
  }
  [[nodiscard]] int scratch_bindings(const Target& target) const override { return target.gathers() ? 1 : 0; }

  [[nodiscard]] schedule::Schedule schedule(const schedule::Problem& problem,
                                            const schedule::RoutineFamily& call,
                                            const Target& target) const override {
    const std::vector<schedule::Problem>& parts = call.parts;
    return schedule::contract::schedule_attention(
        {form_, problem, parts[0], parts[1], parts[2], parts.size() > 3 ? &parts[3] : nullptr}, target);
  }

 private:
  Attention form_;
};

/// With all the scores in memory, for what the one kernel cannot do.
Tensor decomposed(const std::vector<Tensor>& operands, double scale, bool causal) {
  const DType wide = result_type(operands[0].dtype(), DType::float32);
  const Scalar unseen = lowest(wide);
  Tensor scores = matmul(astype(operands[0], wide), matrix_transpose(operands[1])) * scale;
  if (operands.size() > 3) {
    const Tensor& mask = operands[3];
    scores = mask.dtype() == DType::bool_ ? where(mask, scores, unseen) : scores + astype(mask, wide);
  }
  const auto position = [&](int axis) { return iota(scores.shape(), scores.ndim() + axis, scores.device()); };
  if (causal) scores = where(position(-1) <= position(-2), scores, unseen);
  const Tensor weights = where(all(scores == unseen, -1, {.keepdims = true}), 0, softmax(scores));
  return astype(matmul(weights, operands[2]), operands[0].dtype());
}

void check_shapes(const Tensor& query, const Tensor& key, const Tensor& value) {
  if (std::min({query.ndim(), key.ndim(), value.ndim()}) >= 2 && query.shape().back() == key.shape().back() &&
      key.shape()[key.ndim() - 2] == value.shape()[value.ndim() - 2]) {
    return;
  }
  fail<ValueError>(
      "attention: shapes {}, {} and {} are not [..., queries, width], [..., keys, width] and [..., keys, "
      "outputs]",
      format_list(query.shape()), format_list(key.shape()), format_list(value.shape()));
}

Tensor broadcast_mask(const Tensor& mask, const Shape& scores) {
  if (is_integer(mask.dtype())) {
    fail<TypeError>("attention: the mask is {}; cast it to bool to keep keys, or to a float type to add it",
                    name_of(mask.dtype()));
  }
  if (broadcast_shapes("attention", mask.shape(), scores) != scores) {
    fail<ValueError>("attention: a mask of shape {} does not broadcast to the scores' shape, {}",
                     format_list(mask.shape()), format_list(scores));
  }
  return broadcast_to(mask, scores);
}

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionOptions& options) {
  check_shapes(query, key, value);
  std::vector<Tensor> operands{query, key, value};
  Shape shape = broadcast_batches("attention", operands);
  const DType dtype = float_for(result_type(result_type(query.dtype(), key.dtype()), value.dtype()));
  for (Tensor& operand : operands) operand = with_batch(astype(operand, dtype), shape);
  const i64 width = query.shape().back();
  const i64 keys = key.shape()[key.ndim() - 2];
  const i64 outputs = value.shape().back();
  shape.insert(shape.end(), {query.shape()[query.ndim() - 2], keys});
  if (options.mask) operands.push_back(broadcast_mask(*options.mask, shape));
  shape.back() = outputs;
  if (keys == 0 || element_count(shape) == 0) return zeros(shape, dtype, query.device());

  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(std::max<i64>(width, 1))));
  const bool fits = dtype != DType::float64 && width > 0 &&
                    std::max(width, outputs) <= schedule::contract::widest_attention &&
                    keys <= schedule::contract::most_attended_keys &&
                    length(operands) < query.node()->device->adapter.target.max_bindings;
  if (!fits) return decomposed(operands, scale, options.causal);
  const Attention form{width, outputs, static_cast<float>(scale), options.causal};
  return routine(std::make_shared<const AttentionRoutine>(form), operands, dtype, shape);
}

}  // namespace tensel::nn
