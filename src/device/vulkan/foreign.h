// External modules on Vulkan: their pipelines, descriptors and dispatches.
#pragma once

#include "device/vulkan/image.h"
#include "device/vulkan/pipeline.h"

namespace tensel::device::vulkan {

struct ForeignPipeline final : Pipeline {
  ForeignPipeline(const Gpu& gpu, DiskCache& cache, const ForeignShader& shader);

  std::vector<Descriptor> descriptors;
  std::vector<Owned<VkDescriptorSetLayout>> set_layouts;
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> pipeline;
};

class ForeignDispatcher {
 public:
  ForeignDispatcher(const Gpu& gpu, Queue& queue) : gpu_(gpu), queue_(queue) {}

  /// If it throws MemoryError, the module has not run.
  void dispatch(const ForeignCommand& command);

 private:
  using Images = std::vector<std::shared_ptr<Image>>;

  std::shared_ptr<Image> image_of(const PooledBuffer& buffer, const ImageForm& form);
  VkSampler sampler_of(const Sampler& sampler);
  /// Sets that last as long as the current recording.
  std::vector<VkDescriptorSet> describe(const ForeignCommand& command, const Images& images);

  const Gpu& gpu_;
  Queue& queue_;
  std::map<std::pair<Sampler::Filter, Sampler::Address>, Owned<VkSampler>> samplers_;
};

}  // namespace tensel::device::vulkan
