// Matrix products, and the contraction's node.
#include "core/fail.h"
#include "ops/contract.h"
#include "ops/primitives.h"
#include "schedule/routine.h"
#include "tensel/linalg.h"
#include "tensel/manipulation.h"

namespace tensel {
namespace {

using schedule::contract::Contraction;

class ContractRoutine final : public schedule::Routine {
 public:
  explicit ContractRoutine(Contraction form) : form_(std::move(form)) {}

  [[nodiscard]] std::string_view name() const override { return "contract"; }
  void digest(Digester& digester) const override { digester << form_; }
  [[nodiscard]] Reads reads(int input) const override { return input < 2 ? Reads::often : Reads::once; }

  [[nodiscard]] schedule::Schedule schedule(const schedule::Problem& problem,
                                            const schedule::RoutineFamily& call,
                                            const Target& target) const override {
    const std::vector<schedule::Problem>& parts = call.parts;
    return schedule::contract::schedule_contraction(
        {form_, problem, parts[0], parts[1], parts.size() > 2 ? &parts[2] : nullptr}, target);
  }

 private:
  Contraction form_;
};

}  // namespace

Tensor contract(const Contraction& form, std::vector<Tensor> operands, const Shape& shape) {
  DType dtype = operands[0].dtype();
  for (const Tensor& operand : operands) dtype = result_type(dtype, operand.dtype());
  for (Tensor& operand : operands) operand = astype(operand, dtype);
  if (operands[0].size() > 0 && operands[1].size() > 0)
    return routine(std::make_shared<const ContractRoutine>(form), operands, dtype, shape);
  // A sum of no terms.
  return copy(operands.size() > 2 ? broadcast_to(operands[2], shape)
                                  : zeros(shape, dtype, operands[0].device()));
}

Shape broadcast_batches(std::string_view operation, const std::vector<Tensor>& matrices) {
  Shape batch;
  for (const Tensor& x : matrices)
    batch = broadcast_shapes(operation, batch, {x.shape().begin(), x.shape().end() - 2});
  return batch;
}

Tensor with_batch(const Tensor& x, Shape batch) {
  batch.insert(batch.end(), x.shape().end() - 2, x.shape().end());
  return broadcast_to(x, batch);
}

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (a.ndim() == 0 || b.ndim() == 0) {
    fail<ValueError>("matmul: shapes {} and {} include a scalar; use multiply for that",
                     format_list(a.shape()), format_list(b.shape()));
  }
  const Tensor left = a.ndim() == 1 ? expand_dims(a) : a;
  const Tensor right = b.ndim() == 1 ? expand_dims(b) : matrix_transpose(b);
  if (left.shape().back() != right.shape().back()) {
    fail<ValueError>("matmul: shapes {} and {} do not match: the first has {} columns and the second {} rows",
                     format_list(a.shape()), format_list(b.shape()), left.shape().back(),
                     right.shape().back());
  }
  Shape shape = broadcast_batches("matmul", {left, right});
  // Batch axes at the end that share one right matrix are only more rows.
  Shape own(right.shape().begin(), right.shape().end() - 2);
  own.insert(own.begin(), shape.size() - own.size(), 1);
  while (!own.empty() && own.back() == 1) own.pop_back();
  const Shape batch(shape.begin(), shape.begin() + length(own));
  own.insert(own.end(), right.shape().end() - 2, right.shape().end());
  const std::vector<Tensor> operands{with_batch(left, shape), with_batch(reshape(right, own), batch)};
  shape.push_back(left.shape()[left.ndim() - 2]);
  shape.push_back(right.shape()[right.ndim() - 2]);
  const Tensor product = contract({length(batch), {}, {}}, operands, shape);
  std::vector<int> dropped;
  if (a.ndim() == 1) dropped.push_back(-2);
  if (b.ndim() == 1) dropped.push_back(-1);
  return dropped.empty() ? product : detached(squeeze(product, dropped));
}

}  // namespace tensel
