// The rules of the Vulkan environment for SPIR-V that depend on the device.
#include "device/vulkan/support.h"

#include <algorithm>
#include <spirv/unified1/spirv.hpp11>

#include "core/fail.h"
#include "emit/spirv/emit.h"

namespace tensel::device::vulkan {
namespace {

// Drivers keep a table with a row for every number up to the largest.
constexpr i64 most_binding_numbers = 65536;

bool has_capability(const PhysicalDevice& physical, const Features& features, u32 capability) {
  using enum spv::Capability;
  const VkPhysicalDeviceFeatures& core = features.core.features;
  const auto subgroups_can = [&](VkSubgroupFeatureFlags operation) {
    return (features.subgroups.supportedOperations & operation) != 0;
  };
  switch (static_cast<spv::Capability>(capability)) {
    case Matrix:
    case Shader:
    case Sampled1D:
    case Image1D:
    case SampledBuffer:
    case ImageBuffer:
    case ImageQuery:
    case DerivativeControl:
    case StorageImageExtendedFormats: return true;
    case Float64: return core.shaderFloat64 != 0;
    case Int64: return core.shaderInt64 != 0;
    case Int16: return core.shaderInt16 != 0;
    case Float16: return features.half.shaderFloat16 != 0;
    case Int8: return features.half.shaderInt8 != 0;
    case ImageGatherExtended: return core.shaderImageGatherExtended != 0;
    case StorageImageReadWithoutFormat: return core.shaderStorageImageReadWithoutFormat != 0;
    case StorageImageWriteWithoutFormat: return core.shaderStorageImageWriteWithoutFormat != 0;
    case StorageBuffer16BitAccess: return features.storage16.storageBuffer16BitAccess != 0;
    case UniformAndStorageBuffer16BitAccess:
      return features.storage16.uniformAndStorageBuffer16BitAccess != 0;
    case StoragePushConstant16: return features.storage16.storagePushConstant16 != 0;
    case StorageBuffer8BitAccess: return features.storage8.storageBuffer8BitAccess != 0;
    case UniformAndStorageBuffer8BitAccess: return features.storage8.uniformAndStorageBuffer8BitAccess != 0;
    case StoragePushConstant8: return features.storage8.storagePushConstant8 != 0;
    case VariablePointers: return features.pointers.variablePointers != 0;
    case VariablePointersStorageBuffer: return features.pointers.variablePointersStorageBuffer != 0;
    case GroupNonUniform: return subgroups_can(VK_SUBGROUP_FEATURE_BASIC_BIT);
    case GroupNonUniformVote: return subgroups_can(VK_SUBGROUP_FEATURE_VOTE_BIT);
    case GroupNonUniformArithmetic: return subgroups_can(VK_SUBGROUP_FEATURE_ARITHMETIC_BIT);
    case GroupNonUniformBallot: return subgroups_can(VK_SUBGROUP_FEATURE_BALLOT_BIT);
    case GroupNonUniformShuffle: return subgroups_can(VK_SUBGROUP_FEATURE_SHUFFLE_BIT);
    case GroupNonUniformShuffleRelative: return subgroups_can(VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT);
    case GroupNonUniformClustered: return subgroups_can(VK_SUBGROUP_FEATURE_CLUSTERED_BIT);
    case GroupNonUniformQuad: return subgroups_can(VK_SUBGROUP_FEATURE_QUAD_BIT);
    // Each width is checked with its execution mode.
    case DenormPreserve:
    case DenormFlushToZero:
    case SignedZeroInfNanPreserve:
    case RoundingModeRTE:
    case RoundingModeRTZ: return physical.has(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
    default: return false;
  }
}

bool has_spirv_extension(const PhysicalDevice& physical, std::string_view name) {
  if (name == "SPV_KHR_8bit_storage") return physical.has(VK_KHR_8BIT_STORAGE_EXTENSION_NAME);
  if (name == "SPV_KHR_float_controls") return physical.has(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
  if (name == "SPV_KHR_non_semantic_info")
    return physical.has(VK_KHR_SHADER_NON_SEMANTIC_INFO_EXTENSION_NAME);
  return name == "SPV_KHR_storage_buffer_storage_class" || name == "SPV_KHR_16bit_storage" ||
         name == "SPV_KHR_variable_pointers";
}

bool has_mode(const Features& features, u32 mode, u32 bits) {
  using enum spv::ExecutionMode;
  const VkPhysicalDeviceFloatControlsProperties& f = features.floats;
  const auto at_width = [&](std::array<VkBool32, 3> widths) {
    return widths.at(std::min(bits / 32, 2U)) != 0;
  };
  switch (static_cast<spv::ExecutionMode>(mode)) {
    case LocalSizeId: return features.maintenance4.maintenance4 != 0;
    case DenormPreserve:
      return at_width(
          {f.shaderDenormPreserveFloat16, f.shaderDenormPreserveFloat32, f.shaderDenormPreserveFloat64});
    case DenormFlushToZero:
      return at_width({f.shaderDenormFlushToZeroFloat16, f.shaderDenormFlushToZeroFloat32,
                       f.shaderDenormFlushToZeroFloat64});
    case SignedZeroInfNanPreserve:
      return at_width({f.shaderSignedZeroInfNanPreserveFloat16, f.shaderSignedZeroInfNanPreserveFloat32,
                       f.shaderSignedZeroInfNanPreserveFloat64});
    case RoundingModeRTE:
      return at_width(
          {f.shaderRoundingModeRTEFloat16, f.shaderRoundingModeRTEFloat32, f.shaderRoundingModeRTEFloat64});
    case RoundingModeRTZ:
      return at_width(
          {f.shaderRoundingModeRTZFloat16, f.shaderRoundingModeRTZFloat32, f.shaderRoundingModeRTZFloat64});
    default: return true;
  }
}

/// The disassembler's name for the enumerant that follows `before`, as the headers have no names.
std::string spelled(spv::Op op, std::vector<u32> operands, std::string_view before) {
  const u32 first = (static_cast<u32>(operands.size() + 1) << spv::WordCountShift) | static_cast<u32>(op);
  operands.insert(operands.begin(), {spv::MagicNumber, 0x00010300, 0, 2, 0, first});
  const std::string text = spirv::disassemble(operands);
  const std::size_t start = text.rfind(before) + before.size();
  return text.substr(start, text.find('\n', start) - start);
}

void check_features(const PhysicalDevice& physical, const Needs& needs) {
  const Features features(physical);
  const auto refuse = [&](const std::string& what) {
    fail<DeviceError>("dispatch: the module needs {}, which is not available on {}", what,
                      physical.properties.deviceName);
  };
  // Vulkan 1.1 takes SPIR-V 1.3, Vulkan 1.2 takes 1.5, and Vulkan 1.3 takes 1.6.
  const u32 vulkan = std::min(VK_API_VERSION_MINOR(physical.properties.apiVersion), 3U);
  if (needs.minor_version > std::array{0, 3, 5, 6}.at(vulkan))
    refuse(fmt::format("SPIR-V 1.{}", needs.minor_version));
  for (const u32 capability : needs.capabilities) {
    if (has_capability(physical, features, capability)) continue;
    refuse("the capability " + spelled(spv::Op::OpCapability, {capability}, "OpCapability "));
  }
  for (const std::string& extension : needs.extensions) {
    if (!has_spirv_extension(physical, extension)) refuse("the extension " + extension);
  }
  for (const auto& [mode, bits] : needs.modes) {
    if (has_mode(features, mode, bits)) continue;
    if (mode == static_cast<u32>(spv::ExecutionMode::LocalSizeId)) refuse("the execution mode LocalSizeId");
    refuse("the execution mode " + spelled(spv::Op::OpExecutionMode, {1, mode, bits}, "%1 "));
  }
  using enum spv::Capability;
  const auto declares = [&](auto... wanted) {
    return (std::ranges::contains(needs.capabilities, static_cast<u32>(wanted)) || ...);
  };
  // No capability says whether the two are used together.
  if (features.subgroup_types.shaderSubgroupExtendedTypes == 0 && declares(Int8, Int16, Int64, Float16) &&
      declares(GroupNonUniformVote, GroupNonUniformArithmetic, GroupNonUniformBallot, GroupNonUniformShuffle,
               GroupNonUniformShuffleRelative, GroupNonUniformClustered, GroupNonUniformQuad)) {
    refuse("subgroup operations beside 8-, 16- or 64-bit types");
  }
  if (needs.scalar_block_layout && features.scalar_layout.scalarBlockLayout == 0)
    refuse("scalar block layout");
  if (needs.initializes_shared_memory && features.zeroed_memory.shaderZeroInitializeWorkgroupMemory == 0) {
    refuse("zero-initialised workgroup memory");
  }
}

void check_limits(const PhysicalDevice& physical, const ForeignShader& shader) {
  using enum BindingKind;
  const VkPhysicalDeviceLimits& limits = physical.properties.limits;
  const Needs& needs = shader.needs;
  i64 invocations = 1;
  for (int axis = 0; axis < 3; ++axis) {
    check_limit(physical, needs.workgroup_size.at(axis), limits.maxComputeWorkGroupSize[axis],
                fmt::format("invocations along axis {} of a workgroup", axis));
    invocations *= needs.workgroup_size.at(axis);
  }
  check_limit(physical, invocations, limits.maxComputeWorkGroupInvocations, "invocations in a workgroup");
  check_limit(physical, needs.shared_bytes, limits.maxComputeSharedMemorySize, "bytes of workgroup memory");
  check_limit(physical, needs.push_constant_bytes, limits.maxPushConstantsSize, "bytes of push constants");
  for (const Descriptor& descriptor : shader.descriptors) {
    check_limit(physical, i64{descriptor.set} + 1, limits.maxBoundDescriptorSets, "descriptor sets");
    check_limit(physical, i64{descriptor.binding} + 1, most_binding_numbers, "binding numbers in a set");
  }
  const auto count = [&](auto... kinds) {
    return std::ranges::count_if(shader.descriptors,
                                 [&](const Descriptor& d) { return ((d.kind == kinds) || ...); });
  };
  check_limit(physical, count(storage_buffer), limits.maxPerStageDescriptorStorageBuffers, "storage buffers");
  check_limit(physical, count(uniform_block), limits.maxPerStageDescriptorUniformBuffers, "uniform blocks");
  check_limit(physical, count(storage_image), limits.maxPerStageDescriptorStorageImages, "storage images");
  check_limit(physical, count(sampled_image, combined_image_sampler),
              limits.maxPerStageDescriptorSampledImages, "sampled images");
  check_limit(physical, count(sampler, combined_image_sampler), limits.maxPerStageDescriptorSamplers,
              "samplers");
  check_limit(physical, length(shader.descriptors) - count(sampler), limits.maxPerStageResources,
              "buffers and images");
}

}  // namespace

void check_limit(const PhysicalDevice& physical, i64 needed, i64 limit, std::string_view what) {
  if (needed <= limit) return;
  fail<DeviceError>("dispatch: {} {} are past the limit of {} on {}", needed, what, limit,
                    physical.properties.deviceName);
}

void check_support(const PhysicalDevice& physical, const ForeignShader& shader) {
  check_features(physical, shader.needs);
  check_limits(physical, shader);
}

}  // namespace tensel::device::vulkan
