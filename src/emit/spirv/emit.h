// The SPIR-V back end.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/target.h"
#include "ir/validate.h"

namespace tensel::spirv {

/// A compute shader named "main". Buffer i is at set 0, binding i. The parameters are push constants, or
/// where they do not fit, a uniform buffer at the binding after the last buffer.
std::vector<u32> emit(const ir::ValidKernel& kernel, const Target& target);

inline bool parameters_spill(const ir::Kernel& kernel, const Target& target) {
  return kernel.parameter_bytes() > target.push_constant_bytes;
}

/// Whether the SPIRV-Tools of this build can validate and print cooperative matrices, as from 2023.4.
bool tools_know_matrices();
/// The official validator's complaint about a module for Vulkan 1.1, or nothing.
std::string find_fault(std::span<const u32> module);
std::string disassemble(std::span<const u32> module);

}  // namespace tensel::spirv
