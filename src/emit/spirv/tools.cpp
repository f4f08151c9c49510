// Validation and disassembly, through SPIRV-Tools.
#include <spirv-tools/libspirv.hpp>

#include "core/fail.h"
#include "emit/spirv/emit.h"

namespace tensel::spirv {

bool tools_know_matrices() {
  std::vector<u32> module;
  return spvtools::SpirvTools(SPV_ENV_VULKAN_1_1).Assemble("OpCapability CooperativeMatrixKHR", &module);
}

std::string find_fault(std::span<const u32> module) {
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_1);
  std::string fault;
  tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&, const char* message) {
    fault += message;
  });
  return tools.Validate(module.data(), module.size()) ? "" : "invalid SPIR-V: " + fault;
}

std::string disassemble(std::span<const u32> module) {
  std::string text;
  const bool done =
      spvtools::SpirvTools(SPV_ENV_VULKAN_1_1)
          .Disassemble(module.data(), module.size(), &text,
                       SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES | SPV_BINARY_TO_TEXT_OPTION_INDENT);
  if (!done && !tools_know_matrices()) {
    throw ValueError(
        "source: this build's SPIRV-Tools cannot print cooperative matrices; ask for \"ir\" instead");
  }
  expect(done, "a module can be disassembled");
  return text;
}

}  // namespace tensel::spirv
