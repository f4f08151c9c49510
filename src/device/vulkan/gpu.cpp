// Finding out what a device can do, and opening it.
#include "device/vulkan/gpu.h"

#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "device/settings.h"
#include "emit/spirv/emit.h"

namespace tensel::device::vulkan {
namespace {

/// On NVIDIA, a queue that can also draw leaves a core about half of its workgroup memory.
int merit(const VkQueueFamilyProperties& family) {
  if ((family.queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) return 0;
  return (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0 && family.timestampValidBits > 0 ? 2 : 1;
}

/// The side of the largest square float16 matrices, up to 16, that a subgroup multiplies into float32, or 0.
i64 matrix_size_of(const PhysicalDevice& physical, const Features& features) {
  const bool usable = features.matrices.cooperativeMatrix != 0 &&
                      features.memory_model.vulkanMemoryModel != 0 &&
                      features.subgroup_control.computeFullSubgroups != 0 && features.half.shaderFloat16 != 0;
  if (!usable) return 0;
  const auto query = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      vkGetInstanceProcAddr(physical.instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  u32 count = 0;
  query(physical.handle, &count, nullptr);
  std::vector<VkCooperativeMatrixPropertiesKHR> kinds(
      count, {.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
  query(physical.handle, &count, kinds.data());
  i64 size = 0;
  for (const VkCooperativeMatrixPropertiesKHR& kind : kinds) {
    if (kind.scope == VK_SCOPE_SUBGROUP_KHR && kind.saturatingAccumulation == 0 &&
        kind.AType == VK_COMPONENT_TYPE_FLOAT16_KHR && kind.BType == kind.AType &&
        kind.CType == VK_COMPONENT_TYPE_FLOAT32_KHR && kind.ResultType == kind.CType &&
        kind.NSize == kind.MSize && kind.KSize == kind.MSize && (kind.MSize == 8 || kind.MSize == 16)) {
      size = std::max<i64>(size, kind.MSize);
    }
  }
  return size;
}

/// The most that one tensor may take.
i64 memory_of(const PhysicalDevice& physical) {
  // A software driver's allocations never fail: the process is killed when it touches too many. This leaves
  // room for an input, a result and their copies on the host.
  if (physical.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
    return sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE);
  u64 largest = 0;
  for (const VkMemoryHeap& heap : std::span(physical.memory.memoryHeaps, physical.memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) largest = std::max<u64>(largest, heap.size);
  }
  return static_cast<i64>(largest);
}

/// Returns what adds a structure to the chain, unless the device lacks its extension.
auto linker(const PhysicalDevice& physical, void** tail) {
  return [&physical, tail](auto& structure, const char* extension = nullptr) mutable {
    if (extension == nullptr || physical.has(extension)) *std::exchange(tail, &structure.pNext) = &structure;
  };
}

}  // namespace

Target target_of(const PhysicalDevice& physical) {
  const Features features(physical);
  const VkPhysicalDeviceFloatControlsProperties& floats = features.floats;
  const VkPhysicalDeviceLimits& limits = physical.properties.limits;
  const bool is_software = physical.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  Target target;
  target.max_invocations = std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
  target.shared_bytes = limits.maxComputeSharedMemorySize;
  target.max_groups = limits.maxComputeWorkGroupCount[0];
  target.max_bindings = std::min(limits.maxPerStageDescriptorStorageBuffers, most_kernel_buffers);
  target.max_binding_bytes =
      static_cast<i64>(std::min<u64>(limits.maxStorageBufferRange, features.memory.maxMemoryAllocationSize));
  target.push_constant_bytes = limits.maxPushConstantsSize;
  // Mesa's software driver had this budget for years, and reports no version that would tell.
  target.loop_budget = is_software ? mesa_loop_budget : 0;
  target.exact_division = is_software;
  // No driver reports this, so it is set where it was tested.
  constexpr u32 nvidia = 0x10de;
  target.strict_floats = physical.properties.vendorID == nvidia;
  target.storage8 = features.storage8.storageBuffer8BitAccess != 0;
  target.storage16 = features.storage16.storageBuffer16BitAccess != 0;
  target.int64 = features.core.features.shaderInt64 != 0;
  if (target.int64 && features.addresses.bufferDeviceAddress != 0) {
    // Every device allows an allocation and a buffer of this size.
    target.page_bytes = i64{1} << 30;
    target.max_paged_bytes = memory_of(physical);
  }
  target.float64 = features.core.features.shaderFloat64 != 0;
  target.preserve_specials = floats.shaderSignedZeroInfNanPreserveFloat32 != 0 &&
                             (floats.shaderSignedZeroInfNanPreserveFloat64 != 0 || !target.float64);
  // Modes are asked for one width at a time, which needs the widths to be independent.
  target.preserve_subnormals =
      floats.shaderDenormPreserveFloat32 != 0 &&
      floats.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
  target.exact_float16 = features.half.shaderFloat16 != 0 && floats.shaderDenormPreserveFloat16 != 0 &&
                         floats.shaderRoundingModeRTEFloat16 != 0 &&
                         floats.shaderSignedZeroInfNanPreserveFloat16 != 0 &&
                         floats.denormBehaviorIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL &&
                         floats.roundingModeIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
  if (const u32 cores =
          std::max(features.nvidia_cores.shaderSMCount, features.amd_cores.activeComputeUnitCount))
    target.cores = cores;
  target.subgroup_size = features.subgroups.subgroupSize;
  // Narrow stores by atomics would need more of the memory model that matrices bring with them.
  if (target.storage8 && target.storage16) target.matrix_size = matrix_size_of(physical, features);
  return target;
}

bool PhysicalDevice::has(std::string_view extension) const {
  return std::ranges::contains(extensions, extension);
}

Features::Features(const PhysicalDevice& physical) {
  if (physical.shared) {
    *this = *physical.shared->enabled;
    return;
  }
  auto link = linker(physical, &core.pNext);
  link(storage16);
  link(pointers);
  link(storage8, VK_KHR_8BIT_STORAGE_EXTENSION_NAME);
  link(half, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME);
  link(scalar_layout, VK_EXT_SCALAR_BLOCK_LAYOUT_EXTENSION_NAME);
  link(subgroup_types, VK_KHR_SHADER_SUBGROUP_EXTENDED_TYPES_EXTENSION_NAME);
  link(maintenance4, VK_KHR_MAINTENANCE_4_EXTENSION_NAME);
  link(zeroed_memory, VK_KHR_ZERO_INITIALIZE_WORKGROUP_MEMORY_EXTENSION_NAME);
  link(robustness, VK_EXT_PIPELINE_ROBUSTNESS_EXTENSION_NAME);
  link(memory_model, VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME);
  link(subgroup_control, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  link(matrices, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
  link(addresses, VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME);
  vkGetPhysicalDeviceFeatures2(physical.handle, &core);
  read_properties(physical);
}

void Features::read_properties(const PhysicalDevice& physical) {
  VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  auto link = linker(physical, &properties.pNext);
  link(memory);
  link(subgroups);
  link(floats, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
  link(nvidia_cores, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME);
  link(amd_cores, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME);
  vkGetPhysicalDeviceProperties2(physical.handle, &properties);
}

std::optional<PhysicalDevice> PhysicalDevice::describe(VkInstance instance, VkPhysicalDevice handle) {
  PhysicalDevice physical;
  physical.instance = instance;
  physical.handle = handle;
  vkGetPhysicalDeviceProperties(handle, &physical.properties);
  vkGetPhysicalDeviceMemoryProperties(handle, &physical.memory);
  const auto families = list<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, handle);
  const auto family = std::ranges::max_element(families, {}, merit);
  if (physical.properties.apiVersion < VK_API_VERSION_1_1 || family == families.end() || merit(*family) == 0)
    return std::nullopt;
  physical.queue_family = static_cast<u32>(family - families.begin());
  physical.timestamp_bits = family->timestampValidBits;

  const auto offered = list<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, handle, nullptr);
  for (const char* name :
       {VK_KHR_8BIT_STORAGE_EXTENSION_NAME, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME,
        VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME, VK_EXT_SCALAR_BLOCK_LAYOUT_EXTENSION_NAME,
        VK_KHR_SHADER_SUBGROUP_EXTENDED_TYPES_EXTENSION_NAME, VK_KHR_MAINTENANCE_4_EXTENSION_NAME,
        VK_KHR_ZERO_INITIALIZE_WORKGROUP_MEMORY_EXTENSION_NAME,
        VK_KHR_SHADER_NON_SEMANTIC_INFO_EXTENSION_NAME, VK_EXT_PIPELINE_ROBUSTNESS_EXTENSION_NAME,
        VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME,
        VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME, VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME,
        VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME, VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME}) {
    if (has_extension(offered, name)) physical.extensions.push_back(name);
  }
  // Validators that are older than the extension would refuse every use of it.
  if (has_extension(offered, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME) &&
      (!settings().validate || spirv::tools_know_matrices())) {
    physical.extensions.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
  }
  physical.target = target_of(physical);
  return physical;
}

Gpu::Gpu(PhysicalDevice physical_device) : physical(std::move(physical_device)) {
  if (physical.shared) {
    device = physical.shared->device;
    vkGetDeviceQueue(device, physical.queue_family, physical.shared->queue_index, &queue);
    return;
  }
  Features features(physical);
  // It would check every access, and Tensel's own are in range.
  features.core.features.robustBufferAccess = VK_FALSE;
  features.matrices.cooperativeMatrixRobustBufferAccess = VK_FALSE;
  features.addresses.bufferDeviceAddressCaptureReplay = VK_FALSE;
  features.addresses.bufferDeviceAddressMultiDevice = VK_FALSE;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue_info{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = physical.queue_family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.core,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue_info,
                                .enabledExtensionCount = static_cast<u32>(physical.extensions.size()),
                                .ppEnabledExtensionNames = physical.extensions.data()};
  check(vkCreateDevice(physical.handle, &info, nullptr, &device), "opening the device");
  vkGetDeviceQueue(device, physical.queue_family, 0, &queue);
}

Gpu::~Gpu() {
  if (!physical.shared && !is_forked()) vkDestroyDevice(device, nullptr);
}

}  // namespace tensel::device::vulkan
