// A device that an application has opened.
#pragma once

#include "device/backend.h"
#include "device/vulkan/gpu.h"
#include "tensel/vulkan.h"

namespace tensel::device::vulkan {

/// It can be opened once. Throws ValueError if the handles do not suit.
Adapter shared_adapter(const VulkanHandles& handles);

// These are with the back end, and take only one of Vulkan's.

Adapter adapter_of(const PhysicalDevice& physical);
/// Throws ValueError if the range is misaligned.
BufferPtr borrow(Backend& backend, const VkDescriptorBufferInfo& range);
/// Brings the buffer up to date, if its data is in an image.
VkDescriptorBufferInfo expose(Backend& backend, const Buffer& buffer);
/// Submits what is queued, with a barrier before everything that follows.
void hand_over(Backend& backend);

}  // namespace tensel::device::vulkan
