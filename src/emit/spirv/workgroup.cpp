// Prints workgroup memory, barriers and cooperative matrices.
#include "emit/spirv/workgroup.h"

#include "core/fail.h"

namespace tensel::spirv {
namespace {

using ir::Op;

// SPV_KHR_cooperative_matrix, which older headers lack.
constexpr auto matrix_capability = static_cast<spv::Capability>(6022);
constexpr auto op_matrix_type = static_cast<spv::Op>(4456);
constexpr auto op_matrix_load = static_cast<spv::Op>(4457);
constexpr auto op_matrix_store = static_cast<spv::Op>(4458);
constexpr auto op_matrix_multiply_add = static_cast<spv::Op>(4459);

}  // namespace

Workgroup::Workgroup(Module& module, const ir::Kernel& kernel, const Target& target)
    : module_(module), kernel_(kernel), target_(target), matrices_(uses_matrices(kernel)) {
  if (!matrices_) return;
  expect(target.matrix_size > 0 && kernel.workgroup_size % target.subgroup_size == 0,
         "matrices are held by whole subgroups");
  module.require_extension("SPV_KHR_cooperative_matrix");
  module.require_extension("SPV_KHR_vulkan_memory_model");
  module.require(matrix_capability);
  module.require(spv::CapabilityVulkanMemoryModel);
  module.require(spv::CapabilityFloat16);
}

u32 Workgroup::matrix_type(ir::Type type) {
  const u32 component = module_.type(spv::OpTypeFloat, {type == ir::Type::sum_matrix ? 32U : 16U});
  const u32 side = number(target_.matrix_size);
  // The uses A, B and accumulator are numbered in the order of the IR's types.
  const u32 use = number(static_cast<int>(type) - static_cast<int>(ir::Type::left_matrix));
  return module_.type(op_matrix_type, {component, number(spv::ScopeSubgroup), side, side, use});
}

u32 Workgroup::word_pointer(u32 index) {
  if (memory_ == 0) {
    const u32 array = module_.type(spv::OpTypeArray, {word_type(), number(kernel_.shared_words)});
    memory_ = module_.variable(spv::StorageClassWorkgroup, array, "shared");
  }
  return compute(spv::OpAccessChain, module_.pointer(spv::StorageClassWorkgroup, word_type()),
                 {memory_, index});
}

/// In Vulkan's memory model, a barrier orders only the accesses that are marked as shared with others.
Words Workgroup::shared_access(Words operands) const {
  if (matrices_) operands.push_back(spv::MemoryAccessNonPrivatePointerMask);
  return operands;
}

u32 Workgroup::print(const ir::Instruction& instruction, const Words& operands) {
  const auto add = [&](spv::Op op, const Words& words) {
    module_.add(Module::body, op, words);
    return u32{0};
  };
  const auto [stride, column_major] = ir::MatrixLayout::decode(instruction.immediate);
  switch (instruction.op) {
    case Op::shared_load:
      return compute(spv::OpLoad, word_type(), shared_access({word_pointer(operands[0])}));
    case Op::shared_store: return add(spv::OpStore, shared_access({word_pointer(operands[0]), operands[1]}));
    case Op::barrier: {
      u32 semantics = spv::MemorySemanticsAcquireReleaseMask | spv::MemorySemanticsWorkgroupMemoryMask;
      if (matrices_) semantics |= spv::MemorySemanticsMakeAvailableMask | spv::MemorySemanticsMakeVisibleMask;
      return add(spv::OpControlBarrier,
                 {number(spv::ScopeWorkgroup), number(spv::ScopeWorkgroup), number(semantics)});
    }
    case Op::matrix_zero: {
      const u32 zero = module_.constant(spv::OpConstant, module_.type(spv::OpTypeFloat, {32}), {0});
      return module_.constant(spv::OpConstantComposite, matrix_type(instruction.type), {zero});
    }
    case Op::matrix_load:
      return compute(
          op_matrix_load, matrix_type(instruction.type),
          shared_access({word_pointer(operands[0]), number(column_major ? 1 : 0), number(stride)}));
    case Op::matrix_multiply_add:
      return compute(op_matrix_multiply_add, matrix_type(instruction.type), operands);
    case Op::matrix_store:
      return add(op_matrix_store, shared_access({word_pointer(operands[0]), operands[1],
                                                 number(column_major ? 1 : 0), number(stride)}));
    default: unreachable();
  }
}

}  // namespace tensel::spirv
