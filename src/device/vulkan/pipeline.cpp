// Building pipelines.
#include "device/vulkan/pipeline.h"

#include "core/fail.h"
#include "device/settings.h"
#include "emit/spirv/emit.h"

namespace tensel::device::vulkan {

Owned<VkDescriptorSetLayout> make_set_layout(const Gpu& gpu,
                                             std::span<const VkDescriptorSetLayoutBinding> bindings) {
  const VkDescriptorSetLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                             .bindingCount = static_cast<u32>(bindings.size()),
                                             .pBindings = bindings.data()};
  return {gpu.device, vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout, info, "laying out a kernel"};
}

Owned<VkPipelineLayout> make_pipeline_layout(const Gpu& gpu, std::span<const VkDescriptorSetLayout> sets,
                                             i64 push_constant_bytes) {
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, static_cast<u32>(push_constant_bytes)};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = static_cast<u32>(sets.size()),
                                        .pSetLayouts = sets.data(),
                                        .pushConstantRangeCount = range.size > 0 ? 1U : 0U,
                                        .pPushConstantRanges = &range};
  return {gpu.device, vkCreatePipelineLayout, vkDestroyPipelineLayout, info, "laying out a kernel"};
}

Owned<VkPipeline> build_pipeline(const Gpu& gpu, DiskCache& disk, std::span<const u32> code,
                                 const char* entry_point, const Digest& digest, VkPipelineLayout layout,
                                 const void* extra, VkPipelineShaderStageCreateFlags flags, bool in_parts) {
  const VkPhysicalDeviceProperties& properties = gpu.physical.properties;
  Digester key;
  key << digest << in_parts << properties.vendorID << properties.deviceID << properties.driverVersion
      << digest_of(std::as_bytes(std::span(properties.pipelineCacheUUID)));
  std::vector<std::byte> saved = disk.read(key.digest());
  // A cache for each pipeline, so that threads and processes never merge or overwrite each other's work.
  const VkPipelineCacheCreateInfo cache_info{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                             .initialDataSize = saved.size(),
                                             .pInitialData = saved.data()};
  const Owned<VkPipelineCache> cache(gpu.device, vkCreatePipelineCache, vkDestroyPipelineCache, cache_info,
                                     "loading a cached kernel");
  const VkShaderModuleCreateInfo module_info{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                             .codeSize = code.size_bytes(),
                                             .pCode = code.data()};
  const Owned<VkShaderModule> module(gpu.device, vkCreateShaderModule, vkDestroyShaderModule, module_info,
                                     "loading a kernel");
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .pNext = extra,
      .flags = in_parts ? VkPipelineCreateFlags{VK_PIPELINE_CREATE_DISPATCH_BASE_BIT} : 0,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .flags = flags,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = *module,
                .pName = entry_point},
      .layout = layout};
  VkPipeline handle = VK_NULL_HANDLE;
  const VkResult result = vkCreateComputePipelines(gpu.device, *cache, 1, &info, nullptr, &handle);
  Owned<VkPipeline> pipeline(gpu.device, handle, vkDestroyPipeline);
  check(result, "compiling a kernel");

  std::size_t size = 0;
  if (saved.empty() && vkGetPipelineCacheData(gpu.device, *cache, &size, nullptr) == VK_SUCCESS) {
    saved.resize(size);
    if (vkGetPipelineCacheData(gpu.device, *cache, &size, saved.data()) == VK_SUCCESS) {
      disk.write(key.digest(), std::span(saved).first(size));
    }
  }
  return pipeline;
}

KernelPipeline::KernelPipeline(const Gpu& gpu, DiskCache& cache, const ir::ValidKernel& kernel,
                               const Target& target, bool in_parts)
    : spills(spirv::parameters_spill(*kernel, target)) {
  const std::vector<u32> code = spirv::emit(kernel, target);
  if (settings().validate) {
    const std::string fault = spirv::find_fault(code);
    if (!fault.empty()) fail<Error>("internal error in Tensel: {}\n{}", fault, to_string(*kernel));
  }
  digest = digest_of(std::as_bytes(std::span(code)));

  for (const ir::Buffer& buffer : kernel->buffers) paged.push_back(buffer.paged);
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (u32 i = 0; i < kernel->buffers.size() + (spills ? 1 : 0); ++i) {
    const auto type =
        i < kernel->buffers.size() ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    bindings.push_back({i, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr});
  }
  set_layout = make_set_layout(gpu, bindings);
  layout = make_pipeline_layout(gpu, std::span(&*set_layout, 1), spills ? 0 : kernel->parameter_bytes());
  pipeline = build_pipeline(
      gpu, cache, code, "main", digest, *layout, nullptr,
      uses_matrices(*kernel) ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0, in_parts);
}

}  // namespace tensel::device::vulkan
