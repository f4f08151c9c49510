// Elementwise operations: the typing rules of the scalar table's rows, and a few made from them.
#include "tensel/elementwise.h"

#include <cmath>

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
    case ir::Takes::floats: return float_for(common);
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
  // A number arrives at launch, so the kernel would carry the code of every other power.
  const auto* exponent = std::get_if<Scalar>(&operands.back().value);
  const auto* base = std::get_if<Tensor>(&operands.front().value);
  if (name == "pow" && base != nullptr && exponent != nullptr && as_double(*exponent) == 2)
    return square(astype(*base, dtype));
  return combine_operands(name, operands, std::array{dtype, dtype}, op.gives_bool ? DType::bool_ : dtype,
                          graph::Map{&op});
}

Tensor where(const Operand& condition, const Operand& a, const Operand& b) {
  const std::array operands{condition, a, b};
  const DType dtype = common_dtype(std::span(operands).subspan(1));
  return combine_operands("where", operands, std::array{DType::bool_, dtype, dtype}, dtype, graph::Select{});
}

Tensor clip(const Tensor& x, const std::optional<Operand>& min, const std::optional<Operand>& max) {
  const Tensor raised = min && !is_idle(*min, x.dtype(), true) ? maximum(x, *min) : detached(x);
  return max && !is_idle(*max, x.dtype(), false) ? minimum(raised, *max) : raised;
}

Tensor relu(const Tensor& x) { return maximum(x, false); }

Tensor round(const Tensor& x, int decimals) {
  if (decimals == 0 || (decimals > 0 && !is_float(x.dtype()))) return round(x);
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  if (is_float(x.dtype())) return decimals > 0 ? round(x * scale) / scale : round(x / scale) * scale;
  // In integers, which float32 would not hold.
  if (!holds(x.dtype(), scale))
    fail<ValueError>("round: {} has no place for {} decimals", name_of(x.dtype()), decimals);
  const Tensor unit = full({}, scale, x.dtype(), x.device());
  const Tensor quotient = floor_divide(x, unit);
  const Tensor rest = x % unit;
  return (quotient + (rest + (quotient & 1) > floor_divide(unit, 2))) * unit;
}

Tensor nan_to_num(const Tensor& x, double nan, std::optional<double> positive,
                  std::optional<double> negative) {
  if (!is_float(x.dtype())) return detached(x);
  // The bits of an infinity follow those of the largest finite value.
  const double largest = std::get<double>(from_bits(to_bits(highest(x.dtype()), x.dtype()) - 1, x.dtype()));
  const auto filled = [&](double value) { return full({}, value, x.dtype(), x.device()); };
  const Tensor bound = where(x > 0, filled(positive.value_or(largest)), filled(negative.value_or(-largest)));
  return where(isnan(x), nan, where(isinf(x), bound, x));
}

Tensor isclose(const Operand& a, const Operand& b, const Tolerance& tolerance) {
  const std::array operands{a, b};
  const DType common = common_dtype(operands);
  const DType dtype = float_for(common);
  const Device device = common_device("isclose", operands);
  const Tensor x = tensor_of(a, dtype, device);
  const Tensor y = tensor_of(b, dtype, device);
  Tensor distance = abs(x - y);
  if (is_integer(common) && !a.is_number && !b.is_number) {
    // Integers that float32 cannot tell apart still differ.
    distance =
        astype(maximum(a, b) - minimum(a, b), make_dtype(DTypeKind::unsigned_integer, size_of(common)));
    return distance <= tolerance.absolute + tolerance.relative * abs(y);
  }
  const Tensor near =
      ((distance <= tolerance.absolute + tolerance.relative * abs(y)) & isfinite(y)) | (x == y);
  return tolerance.equal_nan ? near | (isnan(x) & isnan(y)) : near;
}

}  // namespace tensel
