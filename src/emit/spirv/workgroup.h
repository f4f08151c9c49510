// What a workgroup's invocations do together: their memory, barriers and cooperative matrices.
#pragma once

#include "core/target.h"
#include "emit/spirv/module.h"
#include "ir/kernel.h"

namespace tensel::spirv {

class Workgroup {
 public:
  Workgroup(Module& module, const ir::Kernel& kernel, const Target& target);

  [[nodiscard]] spv::MemoryModel memory_model() const {
    return matrices_ ? spv::MemoryModelVulkan : spv::MemoryModelGLSL450;
  }
  u32 matrix_type(ir::Type type);
  u32 word_pointer(u32 index);
  /// A load or store of workgroup memory, a barrier, or an operation on matrices.
  u32 print(const ir::Instruction& instruction, const Words& operands);

 private:
  u32 word_type() { return module_.type(spv::OpTypeInt, {32, 0}); }
  u32 number(i64 value) { return module_.constant(spv::OpConstant, word_type(), {static_cast<u32>(value)}); }
  u32 compute(spv::Op op, u32 type, const Words& operands) {
    return module_.compute(Module::body, op, type, operands);
  }
  [[nodiscard]] Words shared_access(Words operands) const;

  Module& module_;
  const ir::Kernel& kernel_;
  const Target& target_;
  bool matrices_;
  u32 memory_ = 0;
};

}  // namespace tensel::spirv
