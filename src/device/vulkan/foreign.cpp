// Building and dispatching external modules.
#include "device/vulkan/foreign.h"

#include <algorithm>

#include "core/fail.h"
#include "device/vulkan/support.h"

namespace tensel::device::vulkan {
namespace {

VkDescriptorType type_of(BindingKind kind) {
  switch (kind) {
    case BindingKind::storage_buffer: return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    case BindingKind::uniform_block: return VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    case BindingKind::sampled_image: return VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
    case BindingKind::storage_image: return VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
    case BindingKind::sampler: return VK_DESCRIPTOR_TYPE_SAMPLER;
    case BindingKind::combined_image_sampler: return VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  }
  unreachable();
}

VkSamplerAddressMode mode_of(Sampler::Address address) {
  switch (address) {
    case Sampler::Address::clamp_to_edge: return VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
    case Sampler::Address::clamp_to_border: return VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER;
    case Sampler::Address::repeat: return VK_SAMPLER_ADDRESS_MODE_REPEAT;
    case Sampler::Address::mirrored_repeat: return VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT;
  }
  unreachable();
}

const ForeignPipeline& pipeline_of(const ForeignCommand& command) {
  return static_cast<const ForeignPipeline&>(*command.pipeline);
}

std::vector<VkDescriptorSetLayout> handles_of(const std::vector<Owned<VkDescriptorSetLayout>>& layouts) {
  std::vector<VkDescriptorSetLayout> handles;
  for (const auto& layout : layouts) handles.push_back(*layout);
  return handles;
}

void check_command(const Gpu& gpu, const ForeignCommand& command) {
  const VkPhysicalDeviceLimits& limits = gpu.physical.properties.limits;
  for (int axis = 0; axis < 3; ++axis) {
    check_limit(gpu.physical, command.groups.at(axis), limits.maxComputeWorkGroupCount[axis],
                fmt::format("workgroups along axis {}", axis));
  }
  for (int i = 0; i < length(command.resources); ++i) {
    const Resource& resource = command.resources[i];
    const BindingKind kind = pipeline_of(command).descriptors[i].kind;
    if (resource.buffer && PooledBuffer::of(*resource.buffer).is_paged()) {
      fail<MemoryError>(
          "dispatch: a tensor of {} bytes is past the limit of {} for one binding; pass it in parts",
          PooledBuffer::of(*resource.buffer).bytes(), gpu.physical.target.max_binding_bytes);
    }
    if (kind == BindingKind::uniform_block) {
      check_limit(gpu.physical, resource.bytes, limits.maxUniformBufferRange, "bytes in a uniform block");
    }
    if (!resource.image) continue;
    VkFormatFeatureFlags needed = kind == BindingKind::storage_image ? VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT
                                                                     : VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT;
    if (resource.filtered) needed |= VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT;
    check_image(gpu, *resource.image, needed);
  }
}

}  // namespace

ForeignPipeline::ForeignPipeline(const Gpu& gpu, DiskCache& cache, const ForeignShader& shader)
    : descriptors(shader.descriptors) {
  check_support(gpu.physical, shader);
  std::vector<std::vector<VkDescriptorSetLayoutBinding>> sets;
  for (const auto& [set, binding, kind] : descriptors) {
    sets.resize(std::max<std::size_t>(sets.size(), set + 1));
    sets[set].push_back({binding, type_of(kind), 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr});
  }
  for (const auto& bindings : sets) set_layouts.push_back(make_set_layout(gpu, bindings));
  layout = make_pipeline_layout(gpu, handles_of(set_layouts), shader.needs.push_constant_bytes);

  const Features features(gpu.physical);
  const bool robust = shader.bounds_checks && features.robustness.pipelineRobustness != 0;
  const VkPipelineRobustnessCreateInfoEXT robustness{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT,
      .storageBuffers = VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_ROBUST_BUFFER_ACCESS_EXT,
      .uniformBuffers = VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_ROBUST_BUFFER_ACCESS_EXT};
  Digester key;
  key << digest_of(std::as_bytes(std::span(shader.code))) << shader.entry_point << robust;
  pipeline = build_pipeline(gpu, cache, shader.code, shader.entry_point.c_str(), key.digest(), *layout,
                            robust ? &robustness : nullptr);
}

void ForeignDispatcher::dispatch(const ForeignCommand& command) {
  check_command(gpu_, command);
  Images images;
  i64 bytes = 0;
  for (const Resource& resource : command.resources) {
    images.push_back(resource.image ? image_of(PooledBuffer::of(*resource.buffer), *resource.image)
                                    : nullptr);
    if (resource.buffer && !resource.image) settle(queue_, PooledBuffer::of(*resource.buffer));
    bytes += resource.bytes;
  }
  const std::vector<VkDescriptorSet> sets = describe(command, images);

  const ForeignPipeline& pipeline = pipeline_of(command);
  queue_.current().keep(command.pipeline);
  VkCommandBuffer commands = queue_.current().next_command();
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline.pipeline);
  if (!sets.empty()) {
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline.layout, 0,
                            static_cast<u32>(sets.size()), sets.data(), 0, nullptr);
  }
  if (!command.push_constants.empty()) {
    vkCmdPushConstants(commands, *pipeline.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                       static_cast<u32>(command.push_constants.size()), command.push_constants.data());
  }
  const auto [x, y, z] = command.groups;
  vkCmdDispatch(commands, static_cast<u32>(x), static_cast<u32>(y), static_cast<u32>(z));

  for (int i = 0; i < length(images); ++i) {
    if (!command.resources[i].written) continue;
    PooledBuffer::of(*command.resources[i].buffer).set_image(images[i]);
    if (images[i]) images[i]->is_newer = true;
  }
  queue_.count(1, std::max(bytes, Queue::bytes_per_module));
  queue_.offer();
}

std::shared_ptr<Image> ForeignDispatcher::image_of(const PooledBuffer& buffer, const ImageForm& form) {
  if (buffer.image() && buffer.image()->form == form && !buffer.is_borrowed) return buffer.image();
  auto image = std::make_shared<Image>(gpu_, form);
  settle(queue_, buffer);
  queue_.current().keep(image);
  image->fill_from(queue_.current(), buffer);
  buffer.set_image(image);
  queue_.count(1, 2 * image->bytes());
  return image;
}

VkSampler ForeignDispatcher::sampler_of(const Sampler& sampler) {
  Owned<VkSampler>& known = samplers_[{sampler.filter, sampler.address}];
  if (*known == VK_NULL_HANDLE) {
    const VkFilter filter = sampler.filter == Sampler::Filter::linear ? VK_FILTER_LINEAR : VK_FILTER_NEAREST;
    const VkSamplerCreateInfo info{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                   .magFilter = filter,
                                   .minFilter = filter,
                                   .addressModeU = mode_of(sampler.address),
                                   .addressModeV = mode_of(sampler.address),
                                   .addressModeW = mode_of(sampler.address),
                                   .borderColor = VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK};
    known = {gpu_.device, vkCreateSampler, vkDestroySampler, info, "making a sampler"};
  }
  return *known;
}

std::vector<VkDescriptorSet> ForeignDispatcher::describe(const ForeignCommand& command,
                                                         const Images& images) {
  const ForeignPipeline& pipeline = pipeline_of(command);
  if (pipeline.descriptors.empty()) return {};
  const std::vector<VkDescriptorSetLayout> layouts = handles_of(pipeline.set_layouts);
  std::vector<VkDescriptorPoolSize> sizes;
  for (const Descriptor& descriptor : pipeline.descriptors) sizes.push_back({type_of(descriptor.kind), 1});
  const VkDescriptorPoolCreateInfo pool_info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = static_cast<u32>(layouts.size()),
                                             .poolSizeCount = static_cast<u32>(sizes.size()),
                                             .pPoolSizes = sizes.data()};
  const auto pool = std::make_shared<const Owned<VkDescriptorPool>>(gpu_.device, vkCreateDescriptorPool,
                                                                    vkDestroyDescriptorPool, pool_info,
                                                                    "binding a module's resources");
  queue_.current().keep(pool);
  const VkDescriptorSetAllocateInfo sets_info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                              .descriptorPool = **pool,
                                              .descriptorSetCount = pool_info.maxSets,
                                              .pSetLayouts = layouts.data()};
  std::vector<VkDescriptorSet> sets(layouts.size());
  check(vkAllocateDescriptorSets(gpu_.device, &sets_info, sets.data()), "binding a module's resources");

  for (int i = 0; i < length(images); ++i) {
    const Resource& resource = command.resources[i];
    const auto& [set, binding, kind] = pipeline.descriptors[i];
    VkDescriptorBufferInfo range{};
    if (resource.buffer) range = PooledBuffer::of(*resource.buffer).range();
    range.range = resource.bytes;
    const VkDescriptorImageInfo image{sampler_of(resource.sampler),
                                      images[i] ? images[i]->view() : VK_NULL_HANDLE,
                                      VK_IMAGE_LAYOUT_GENERAL};
    queue_.current().keep(images[i]);
    // The descriptor's type says which of the two is read.
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = sets[set],
                                     .dstBinding = binding,
                                     .descriptorCount = 1,
                                     .descriptorType = type_of(kind),
                                     .pImageInfo = &image,
                                     .pBufferInfo = &range};
    vkUpdateDescriptorSets(gpu_.device, 1, &write, 0, nullptr);
  }
  return sets;
}

}  // namespace tensel::device::vulkan
