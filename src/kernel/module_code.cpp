// External modules through SPIRV-Tools.
#include "kernel/module_code.h"

#include <algorithm>
#include <cstring>
#include <spirv-tools/optimizer.hpp>
#include <spirv/unified1/spirv.hpp11>
#include <unordered_set>

#include "core/fail.h"
#include "kernel/glslang.h"

namespace tensel::kernel::external {
namespace {

constexpr std::size_t header_words = 5;
// The largest real shaders take a few megabytes, and their text several times as much.
constexpr std::size_t most_binary_bytes = std::size_t{16} << 20;
constexpr std::size_t most_assembly_bytes = 4 * most_binary_bytes;

void check_size(std::string_view what, std::size_t bytes, std::size_t most) {
  if (bytes > most)
    fail<ValueError>("SpirvModule: the {} has {} bytes, past the limit of {} MiB", what, bytes, most >> 20);
}

spv_target_env environment_of(const Words& module) {
  if (minor_version(module) <= 3) return SPV_ENV_VULKAN_1_1;
  return minor_version(module) <= 5 ? SPV_ENV_VULKAN_1_2 : SPV_ENV_VULKAN_1_3;
}

spvtools::MessageConsumer append_to(std::string& log) {
  return [&log](spv_message_level_t, const char*, const spv_position_t&, const char* message) {
    log += message;
  };
}

spv::Op op_of(std::span<const u32> instruction) {
  return static_cast<spv::Op>(instruction[0] & spv::OpCodeMask);
}

bool has_explicit_layout(u32 storage) {
  using enum spv::StorageClass;
  const auto kind = static_cast<spv::StorageClass>(storage);
  return kind == Uniform || kind == StorageBuffer || kind == PushConstant || kind == PhysicalStorageBuffer;
}

Words optimized(const Words& module, spvtools::Optimizer& optimizer) {
  std::string log;
  optimizer.SetMessageConsumer(append_to(log));
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  Words result;
  if (!optimizer.Run(module.data(), module.size(), &result, options)) {
    fail<ValueError>("SpirvModule: the module cannot be specialized: {}", log);
  }
  return result;
}

}  // namespace

Words words_of(std::span<const std::byte> binary) {
  check_size("module", binary.size(), most_binary_bytes);
  Words words(binary.size() / 4);
  if (!words.empty()) std::memcpy(words.data(), binary.data(), 4 * words.size());
  if (!words.empty() && words[0] == std::byteswap(spv::MagicNumber)) {
    for (u32& word : words) word = std::byteswap(word);
  }
  if (words.empty() || words[0] != spv::MagicNumber) {
    throw ValueError("SpirvModule: the data is not binary SPIR-V; for text, use from_assembly or from_glsl");
  }
  if (words.size() < header_words || binary.size() % 4 != 0) {
    fail<ValueError>("SpirvModule: the module is cut short after {} bytes", binary.size());
  }
  return words;
}

std::vector<std::span<const u32>> instructions_of(const Words& module) {
  std::vector<std::span<const u32>> instructions;
  for (auto rest = std::span(module).subspan(header_words); !rest.empty();) {
    const u32 count = rest[0] >> spv::WordCountShift;
    if (count == 0 || count > rest.size()) {
      fail<ValueError>("SpirvModule: the module is cut short or damaged at word {}",
                       module.size() - rest.size());
    }
    instructions.push_back(rest.first(count));
    rest = rest.subspan(count);
  }
  return instructions;
}

Words assemble(std::string_view text) {
  check_size("text", text.size(), most_assembly_bytes);
  text = without_byte_order_mark(text);
  // The version is no instruction: disassemblers leave it in a comment.
  constexpr std::array versions{SPV_ENV_UNIVERSAL_1_0, SPV_ENV_UNIVERSAL_1_1, SPV_ENV_UNIVERSAL_1_2,
                                SPV_ENV_UNIVERSAL_1_3, SPV_ENV_UNIVERSAL_1_4, SPV_ENV_UNIVERSAL_1_5,
                                SPV_ENV_UNIVERSAL_1_6};
  spv_target_env version = SPV_ENV_UNIVERSAL_1_3;
  for (int minor = 0; minor < length(versions); ++minor) {
    if (text.contains(fmt::format("; Version: 1.{}", minor))) version = versions.at(minor);
  }
  spvtools::SpirvTools tools(version);
  std::string log;
  tools.SetMessageConsumer(
      [&](spv_message_level_t, const char*, const spv_position_t& position, const char* message) {
        log += fmt::format("line {}: {}", position.line + 1, message);
      });
  Words words;
  if (!tools.Assemble(std::string(text), &words))
    fail<ValueError>("SpirvModule: the text does not assemble: {}", log);
  return words;
}

Words without_idle_layouts(const Words& module) {
  using enum spv::Op;
  const std::vector<std::span<const u32>> instructions = instructions_of(module);
  // A type follows its parts, so one backward pass finds every type that lies in a buffer.
  std::unordered_set<u32> laid_out;
  for (auto type = instructions.rbegin(); type != instructions.rend(); ++type) {
    const std::span<const u32> words = *type;
    const spv::Op op = op_of(words);
    if (op == OpTypePointer && words.size() == 4 && has_explicit_layout(words[2]))
      laid_out.insert({words[1], words[3]});
    const bool has_parts = op == OpTypeStruct || op == OpTypeArray || op == OpTypeRuntimeArray;
    if (has_parts && words.size() > 2 && laid_out.contains(words[1]))
      laid_out.insert(words.begin() + 2, words.end());
  }
  const auto is_idle = [&](std::span<const u32> words) {
    using enum spv::Decoration;
    if (words.size() < 4 || laid_out.contains(words[1])) return false;
    if (op_of(words) == OpDecorate) return static_cast<spv::Decoration>(words[2]) == ArrayStride;
    const auto decoration = static_cast<spv::Decoration>(words[3]);
    return op_of(words) == OpMemberDecorate && (decoration == Offset || decoration == MatrixStride ||
                                                decoration == RowMajor || decoration == ColMajor);
  };
  Words kept(module.begin(), module.begin() + header_words);
  for (const std::span<const u32> words : instructions) {
    if (!is_idle(words)) kept.append_range(words);
  }
  return kept;
}

std::vector<std::pair<u32, u32>> execution_modes(const Words& module) {
  std::vector<std::pair<u32, u32>> modes;
  for (const std::span<const u32> words : instructions_of(module)) {
    if (op_of(words) != spv::Op::OpExecutionMode && op_of(words) != spv::Op::OpExecutionModeId) continue;
    modes.emplace_back(words[2], words.size() > 3 ? words[3] : 0);
  }
  return modes;
}

bool validate(const Words& module, std::string_view operation) {
  spvtools::SpirvTools tools(environment_of(module));
  std::string log;
  tools.SetMessageConsumer(append_to(log));
  spvtools::ValidatorOptions options;
  options.SetAllowLocalSizeId(true);
  for (const bool scalar_layout : {false, true}) {
    log.clear();
    options.SetScalarBlockLayout(scalar_layout);
    if (tools.Validate(module.data(), module.size(), options)) return scalar_layout;
  }
  fail<ValueError>("{}: the module is not valid SPIR-V for Vulkan: {}", operation, log);
}

Words with_defaults(const Words& module, const std::unordered_map<u32, Words>& values) {
  if (values.empty()) return module;
  spvtools::Optimizer optimizer(environment_of(module));
  return optimized(module, optimizer.RegisterPass(spvtools::CreateSetSpecConstantDefaultValuePass(values)));
}

Words frozen(const Words& module) {
  spvtools::Optimizer optimizer(environment_of(module));
  optimizer.RegisterPass(spvtools::CreateFreezeSpecConstantValuePass());
  return optimized(module, optimizer.RegisterPass(spvtools::CreateFoldSpecConstantOpAndCompositePass()));
}

}  // namespace tensel::kernel::external
