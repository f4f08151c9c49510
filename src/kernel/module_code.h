// An external module's words: reading, validating and specializing them. Each function throws ValueError.
#pragma once

#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/math.h"

namespace tensel::kernel::external {

using Words = std::vector<u32>;

/// In either byte order.
Words words_of(std::span<const std::byte> binary);
Words assemble(std::string_view text);

/// Each with its opcode's word. They are whole, but need not be valid.
std::vector<std::span<const u32>> instructions_of(const Words& module);

inline int minor_version(const Words& module) { return static_cast<int>(module[1] >> 8 & 0xff); }

/// Older compilers gave strides and offsets to types in workgroup and private memory, where they mean nothing
/// and newer validators refuse them.
Words without_idle_layouts(const Words& module);

/// Each with its first operand, or 0.
std::vector<std::pair<u32, u32>> execution_modes(const Words& module);

/// Validates for Vulkan, and returns whether the module is valid only with scalar block layout.
bool validate(const Words& module, std::string_view operation);

/// With other defaults for its specialization constants: for each id, the value's words.
Words with_defaults(const Words& module, const std::unordered_map<u32, Words>& values);
/// With its specialization constants, and what is computed from them, as plain constants.
Words frozen(const Words& module);

}  // namespace tensel::kernel::external
