// Elementwise operations: the typing rules of the scalar table's rows, and a few made from them.
#include "tensel/elementwise.h"

#include "core/fail.h"
#include "ops/compare.h"
#include "ops/operands.h"

namespace tensel {
namespace {

DType operand_dtype(const ir::ScalarOp& op, DType common) {
  const auto refuse_if = [&](bool refused) {
    if (refused) fail<TypeError>("{}: it is not defined for {}; cast with astype", op.name, name_of(common));
    return common;
  };
  switch (op.takes) {
    case ir::Takes::anything: return common;
    case ir::Takes::numbers: return refuse_if(common == DType::bool_);
    case ir::Takes::integers: return refuse_if(!is_integer(common));
    case ir::Takes::bits: return refuse_if(is_float(common));
    case ir::Takes::floats: return is_float(common) ? common : DType::float32;
    case ir::Takes::counters: refuse_if(!is_integer(common)); return DType::uint64;
    case ir::Takes::truths: return DType::bool_;
  }
  unreachable();
}

/// Whether a bound is an integer beyond that end of the type's range, where it can clip nothing.
bool is_idle(const Operand& bound, DType dtype, bool is_lower) {
  if (!bound.example || std::holds_alternative<double>(*bound.example)) return false;
  return !holds(dtype, *bound.example) && holds(DType::uint64, *bound.example) != is_lower;
}

}  // namespace

std::vector<ElementwiseOp> elementwise_ops() {
  std::vector<ElementwiseOp> ops;
  for (const ir::ScalarOp& op : ir::scalar_ops()) ops.push_back({op.name, op.arity, op.summary});
  return ops;
}

Tensor elementwise(std::string_view name, const std::vector<Operand>& operands) {
  const ir::ScalarOp& op = ir::scalar_op(name);
  if (length(operands) != op.arity)
    fail<TypeError>("{}: it takes {} operands, not {}", name, op.arity, operands.size());
  if (std::optional<Tensor> answer = compare_mixed(name, operands.front(), operands.back())) return *answer;
  const DType dtype = operand_dtype(op, common_dtype(operands));
  return combine_operands(name, operands, std::array{dtype, dtype}, op.gives_bool ? DType::bool_ : dtype,
                          graph::Map{&op});
}

Tensor where(const Operand& condition, const Operand& a, const Operand& b) {
  const std::array operands{condition, a, b};
  const DType dtype = common_dtype(std::span(operands).subspan(1));
  return combine_operands("where", operands, std::array{DType::bool_, dtype, dtype}, dtype, graph::Select{});
}

Tensor clip(const Tensor& x, const std::optional<Operand>& min, const std::optional<Operand>& max) {
  const Tensor raised = min && !is_idle(*min, x.dtype(), true) ? maximum(x, *min) : Tensor(x.node());
  return max && !is_idle(*max, x.dtype(), false) ? minimum(raised, *max) : raised;
}

Tensor relu(const Tensor& x) { return maximum(x, false); }

}  // namespace tensel
