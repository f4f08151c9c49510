// Compute pipelines, built from SPIR-V through the disk cache.
#pragma once

#include "device/backend.h"
#include "device/disk_cache.h"
#include "device/vulkan/gpu.h"

namespace tensel::device::vulkan {

Owned<VkDescriptorSetLayout> make_set_layout(const Gpu& gpu,
                                             std::span<const VkDescriptorSetLayoutBinding> bindings);
Owned<VkPipelineLayout> make_pipeline_layout(const Gpu& gpu, std::span<const VkDescriptorSetLayout> sets,
                                             i64 push_constant_bytes);

/// `extra` extends the pipeline's description, and `digest` covers that and the code.
Owned<VkPipeline> build_pipeline(const Gpu& gpu, DiskCache& disk, std::span<const u32> code,
                                 const char* entry_point, const Digest& digest, VkPipelineLayout layout,
                                 const void* extra = nullptr, VkPipelineShaderStageCreateFlags flags = 0,
                                 bool in_parts = false);

struct KernelPipeline final : Pipeline {
  KernelPipeline(const Gpu& gpu, DiskCache& cache, const ir::ValidKernel& kernel, const Target& target,
                 bool in_parts);

  /// The parameters are in a uniform buffer after the others, not in push constants.
  bool spills;
  /// For each buffer, whether it is in pages.
  std::vector<bool> paged;
  /// Of the SPIR-V.
  Digest digest;
  Owned<VkDescriptorSetLayout> set_layout;
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> pipeline;
};

}  // namespace tensel::device::vulkan
