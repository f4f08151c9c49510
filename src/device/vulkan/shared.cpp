// What Tensel may use of a device that an application has opened.
#include "device/vulkan/shared.h"

#include <algorithm>
#include <map>

#include "core/fail.h"

namespace tensel::device::vulkan {
namespace {

/// Leaves the structure as it is unless the chain has one of its type.
template <class Structure>
void read_from(const void* chain, Structure& structure) {
  for (const auto* link = static_cast<const VkBaseInStructure*>(chain); link != nullptr; link = link->pNext) {
    if (link->sType != structure.sType) continue;
    structure = *reinterpret_cast<const Structure*>(link);
    structure.pNext = nullptr;
  }
}

bool is_usable(std::string_view extension, const VkDeviceCreateInfo& info, u32 version) {
  const std::map<std::string_view, u32> needs_no_enabling_from{
      // Only their properties are read.
      {VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME, VK_API_VERSION_1_1},
      {VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME, VK_API_VERSION_1_1},
      // They became part of Vulkan.
      {VK_KHR_8BIT_STORAGE_EXTENSION_NAME, VK_API_VERSION_1_2},
      {VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME, VK_API_VERSION_1_2},
      {VK_KHR_SHADER_NON_SEMANTIC_INFO_EXTENSION_NAME, VK_API_VERSION_1_3}};
  const auto free = needs_no_enabling_from.find(extension);
  if (free != needs_no_enabling_from.end() && version >= free->second) return true;
  const std::span enabled(info.ppEnabledExtensionNames, info.enabledExtensionCount);
  return std::ranges::contains(enabled, extension);
}

/// Returns the bits of the queue's timestamps.
u32 check_queue(const VulkanHandles& handles) {
  const std::span requests(handles.create_info->pQueueCreateInfos, handles.create_info->queueCreateInfoCount);
  const auto makes_it = [&](const VkDeviceQueueCreateInfo& request) {
    return request.queueFamilyIndex == handles.queue_family && handles.queue_index < request.queueCount &&
           request.flags == 0;
  };
  if (std::ranges::none_of(requests, makes_it)) {
    fail<ValueError>("SharedDevice: create_info has no unprotected queue {} in family {}",
                     handles.queue_index, handles.queue_family);
  }
  const VkQueueFamilyProperties family =
      list<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, handles.physical_device)
          .at(handles.queue_family);
  if ((family.queueFlags & VK_QUEUE_COMPUTE_BIT) == 0)
    fail<ValueError>("SharedDevice: queue family {} cannot compute; choose another", handles.queue_family);
  return family.timestampValidBits;
}

}  // namespace

Features::Features(const PhysicalDevice& physical, const VkDeviceCreateInfo& info) {
  read_properties(physical);
  if (info.pEnabledFeatures != nullptr) core.features = *info.pEnabledFeatures;
  // A feature is in a structure of its own, or in that of the version which took it in.
  VkPhysicalDeviceVulkan11Features v11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features v13{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  const auto read = [&](auto&... structures) { (read_from(info.pNext, structures), ...); };
  read(core, v11, v12, v13, storage16, storage8, half, pointers, scalar_layout, subgroup_types, maintenance4,
       zeroed_memory, robustness, memory_model, subgroup_control);
  if (physical.has(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) read(matrices);
  storage16.storageBuffer16BitAccess |= v11.storageBuffer16BitAccess;
  storage16.uniformAndStorageBuffer16BitAccess |= v11.uniformAndStorageBuffer16BitAccess;
  storage16.storagePushConstant16 |= v11.storagePushConstant16;
  pointers.variablePointers |= v11.variablePointers;
  pointers.variablePointersStorageBuffer |= v11.variablePointersStorageBuffer;
  storage8.storageBuffer8BitAccess |= v12.storageBuffer8BitAccess;
  storage8.uniformAndStorageBuffer8BitAccess |= v12.uniformAndStorageBuffer8BitAccess;
  storage8.storagePushConstant8 |= v12.storagePushConstant8;
  half.shaderFloat16 |= v12.shaderFloat16;
  half.shaderInt8 |= v12.shaderInt8;
  scalar_layout.scalarBlockLayout |= v12.scalarBlockLayout;
  subgroup_types.shaderSubgroupExtendedTypes |= v12.shaderSubgroupExtendedTypes;
  memory_model.vulkanMemoryModel |= v12.vulkanMemoryModel;
  memory_model.vulkanMemoryModelDeviceScope |= v12.vulkanMemoryModelDeviceScope;
  maintenance4.maintenance4 |= v13.maintenance4;
  zeroed_memory.shaderZeroInitializeWorkgroupMemory |= v13.shaderZeroInitializeWorkgroupMemory;
  subgroup_control.computeFullSubgroups |= v13.computeFullSubgroups;
}

Adapter shared_adapter(const VulkanHandles& handles) {
  if (handles.instance == VK_NULL_HANDLE || handles.physical_device == VK_NULL_HANDLE ||
      handles.device == VK_NULL_HANDLE || handles.create_info == nullptr) {
    throw ValueError("SharedDevice: give the instance, the physical device, the device and its create_info");
  }
  check_not_forked();
  watch_for_fork();
  std::optional<PhysicalDevice> physical;
  if (handles.api_version >= VK_API_VERSION_1_1 && load_functions())
    physical = PhysicalDevice::describe(handles.instance, handles.physical_device);
  if (!physical)
    throw ValueError("SharedDevice: the loader, api_version and the device must be Vulkan 1.1 or later");
  physical->timestamp_bits = check_queue(handles);
  physical->queue_family = handles.queue_family;
  u32& version = physical->properties.apiVersion;
  version = std::min(version, handles.api_version);
  std::erase_if(physical->extensions,
                [&](const char* extension) { return !is_usable(extension, *handles.create_info, version); });

  const auto features = std::make_shared<const Features>(*physical, *handles.create_info);
  // That combination forbids the scope of the kernels' atomics.
  if (features->memory_model.vulkanMemoryModel != 0 &&
      features->memory_model.vulkanMemoryModelDeviceScope == 0)
    throw ValueError("SharedDevice: with vulkanMemoryModel, also enable vulkanMemoryModelDeviceScope");
  physical->shared = {handles.device, handles.queue_index, features};
  physical->target = target_of(*physical);

  Adapter adapter = adapter_of(*physical);
  adapter.api = "shared";
  adapter.open = [open = adapter.open, is_used = false](const Target& target) mutable {
    if (std::exchange(is_used, true))
      throw DeviceError("the application's device was lost, or its SharedDevice is gone; make a new one");
    return open(target);
  };
  return adapter;
}

}  // namespace tensel::device::vulkan
