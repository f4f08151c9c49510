// Promotion and broadcasting.
#include "ops/operands.h"

#include "core/fail.h"
#include "tensor/cell.h"

namespace tensel {
namespace {

int kind_rank(DType dtype) {
  if (dtype == DType::bool_) return 0;
  return is_float(dtype) ? 2 : 1;
}

}  // namespace

void check_range(std::string_view operation, const Scalar& number, DType dtype) {
  if (holds(dtype, number)) return;
  fail<ValueError>("{}: {} is out of range for {}; cast the tensor to a wider type first", operation,
                   std::visit([](auto value) { return fmt::format("{}", value); }, number), name_of(dtype));
}

DType default_dtype(const Scalar& value) {
  if (std::holds_alternative<bool>(value)) return DType::bool_;
  if (std::holds_alternative<double>(value)) return DType::float32;
  return holds(DType::int64, value) ? DType::int64 : DType::uint64;
}

DType common_dtype(std::span<const Operand> operands) {
  DType tensors = DType::bool_;
  DType numbers = DType::bool_;
  for (const Operand& operand : operands) {
    const auto* tensor = std::get_if<Tensor>(&operand.value);
    const DType own = tensor != nullptr ? tensor->dtype() : default_dtype(std::get<Scalar>(operand.value));
    if (!operand.is_number) {
      tensors = result_type(tensors, own);
    } else if (std::pair(kind_rank(own), own) > std::pair(kind_rank(numbers), numbers)) {
      numbers = own;
    }
  }
  if (kind_rank(numbers) <= kind_rank(tensors)) return tensors;
  return is_float(numbers) ? DType::float32 : numbers;
}

Device common_device(std::string_view operation, std::span<const Operand> operands) {
  OptionalDevice device;
  for (const Operand& operand : operands) {
    const auto* tensor = std::get_if<Tensor>(&operand.value);
    if (tensor == nullptr) continue;
    if (device && *device != tensor->device()) {
      fail<ValueError>("{}: the operands are on {} and {}; move one with to_device", operation, device->id(),
                       tensor->device().id());
    }
    device = tensor->device();
  }
  return device ? *device : default_device();
}

Tensor tensor_of(const Operand& operand, DType dtype, const Device& device) {
  const auto* tensor = std::get_if<Tensor>(&operand.value);
  return tensor != nullptr ? astype(*tensor, dtype)
                           : full({}, std::get<Scalar>(operand.value), dtype, device);
}

std::vector<Tensor> promoted(std::string_view operation, const std::vector<Tensor>& tensors) {
  const std::vector<Operand> operands(tensors.begin(), tensors.end());
  common_device(operation, operands);
  const DType dtype = common_dtype(operands);
  std::vector<Tensor> result = tensors;
  for (Tensor& x : result) x = astype(x, dtype);
  return result;
}

Tensor combine_operands(std::string_view operation, std::span<const Operand> operands,
                        std::span<const DType> dtypes, DType result, graph::Recipe recipe) {
  const Device home = common_device(operation, operands);
  Shape shape;
  for (const Operand& operand : operands) {
    const auto* tensor = std::get_if<Tensor>(&operand.value);
    if (tensor == nullptr || tensor->shape() == shape) continue;
    shape = shape.empty() ? tensor->shape() : broadcast_shapes(operation, shape, tensor->shape());
  }
  // Every lazy operation passes here, so the usual operands get no handles of their own.
  std::vector<graph::NodePtr> inputs(operands.size());
  for (int i = 0; i < length(operands); ++i) {
    const auto* tensor = std::get_if<Tensor>(&operands[i].value);
    if (operands[i].example) check_range(operation, *operands[i].example, dtypes[i]);
    if (tensor == nullptr) {
      const u64 bits = to_bits(std::get<Scalar>(operands[i].value), dtypes[i]);
      inputs[i] = make_node(home, dtypes[i], shape, graph::Constant{bits});
    } else {
      inputs[i] = tensor->dtype() == dtypes[i] ? tensor->node() : astype(*tensor, dtypes[i]).node();
      if (tensor->shape() != shape)
        inputs[i] = reindexed(std::move(inputs[i]), broadcast_view(tensor->shape(), shape));
    }
  }
  return make_tensor(home, result, std::move(shape), std::move(recipe), std::move(inputs));
}

index::View broadcast_view(const Shape& from, const Shape& to) {
  std::vector<index::View::Walk> walks(from.size());
  for (int axis = 0; axis < length(from); ++axis)
    walks[axis] = {length(to) - length(from) + axis, 0, from[axis] == 1 ? 0 : 1};
  return {from, to, std::move(walks)};
}

}  // namespace tensel
