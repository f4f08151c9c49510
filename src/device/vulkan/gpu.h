// A physical device's abilities, and the logical device that has them turned on.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "core/target.h"
#include "device/vulkan/api.h"
#include "device/vulkan/cooperative_matrix.h"

namespace tensel::device::vulkan {

/// A descriptor pool holds this many.
inline constexpr u32 most_kernel_buffers = 1024;

struct Features;

struct PhysicalDevice {
  /// What an application has opened.
  struct Shared {
    VkDevice device = VK_NULL_HANDLE;
    u32 queue_index = 0;
    std::shared_ptr<const Features> enabled;
  };

  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  u32 queue_family = 0;
  u32 timestamp_bits = 0;
  Target target;
  /// The optional extensions that are turned on.
  std::vector<const char*> extensions;
  std::optional<Shared> shared;

  [[nodiscard]] bool has(std::string_view extension) const;
  /// Nothing if the device is older than Vulkan 1.1 or cannot compute.
  static std::optional<PhysicalDevice> describe(VkInstance instance, VkPhysicalDevice handle);
};

Target target_of(const PhysicalDevice& physical);

/// What a device reports of the optional features that Tensel turns on; zeros where it lacks the extension.
struct Features {
  /// Of a shared device, those that it has enabled.
  explicit Features(const PhysicalDevice& physical);
  /// Those that `info` enables.
  Features(const PhysicalDevice& physical, const VkDeviceCreateInfo& info);
  Features(const Features&) = delete;

  /// The head of the features' chain.
  VkPhysicalDeviceFeatures2 core{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDevice16BitStorageFeatures storage16{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
  VkPhysicalDevice8BitStorageFeatures storage8{.sType =
                                                   VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES};
  VkPhysicalDeviceShaderFloat16Int8Features half{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceVariablePointersFeatures pointers{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VARIABLE_POINTERS_FEATURES};
  VkPhysicalDeviceScalarBlockLayoutFeatures scalar_layout{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SCALAR_BLOCK_LAYOUT_FEATURES};
  VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures subgroup_types{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES};
  VkPhysicalDeviceMaintenance4Features maintenance4{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES};
  VkPhysicalDeviceZeroInitializeWorkgroupMemoryFeatures zeroed_memory{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES};
  VkPhysicalDevicePipelineRobustnessFeaturesEXT robustness{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_ROBUSTNESS_FEATURES_EXT};
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroup_control{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceBufferDeviceAddressFeatures addresses{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES};

  VkPhysicalDeviceMaintenance3Properties memory{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceSubgroupProperties subgroups{.sType =
                                                   VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceFloatControlsProperties floats{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia_cores{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd_cores{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};

 private:
  /// A copy's chain is the original's.
  Features& operator=(const Features&) = default;
  void read_properties(const PhysicalDevice& physical);
};

struct Gpu {
  explicit Gpu(PhysicalDevice physical);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  PhysicalDevice physical;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
};

}  // namespace tensel::device::vulkan
