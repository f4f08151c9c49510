// The WGSL back end.
#pragma once

#include <string>

#include "ir/validate.h"

namespace tensel::wgsl {

/// A compute shader named "main", from a kernel that was planned for `webgpu_target()`. Buffer i is at group
/// 0, binding i, and any parameters are a uniform buffer at the next binding. Throws TypeError for float64,
/// and ValueError for a kernel past WebGPU's limits.
std::string emit(const ir::ValidKernel& kernel);

}  // namespace tensel::wgsl
