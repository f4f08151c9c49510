// Working on an application's own Vulkan device and buffers, without copies. docs/vulkan.md has the rules.
#pragma once

#include <vulkan/vulkan_core.h>

#include "tensel/tensor.h"

namespace tensel {

struct VulkanHandles {
  /// From the system's loader.
  VkInstance instance = VK_NULL_HANDLE;
  /// The instance's `VkApplicationInfo::apiVersion`: 1.1 or later.
  std::uint32_t api_version = 0;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  /// What `device` was made from. Tensel uses only the features and extensions that this enables.
  const VkDeviceCreateInfo* create_info = nullptr;
  /// One that can compute.
  std::uint32_t queue_family = 0;
  std::uint32_t queue_index = 0;
};

/// An application's device as one of Tensel's. It owns none of the handles. Destroy it, and every tensor,
/// model, module and compiled function that has used it, before the `VkDevice`.
class SharedDevice {
 public:
  /// Keeps no pointer from `handles`. Throws ValueError if they do not suit.
  explicit SharedDevice(const VulkanHandles& handles);
  SharedDevice(const SharedDevice&) = delete;
  SharedDevice& operator=(const SharedDevice&) = delete;
  /// Waits for the queue. Tensors that remain then throw DeviceError when they are used.
  ~SharedDevice();

  [[nodiscard]] Device device() const { return device_; }

  /// The least size of a range for such a tensor: its storage, and up to 19 bytes that vector accesses reach.
  [[nodiscard]] VkDeviceSize bytes_for(const Shape& shape, DType dtype, const Layout& layout = {}) const;

  /// A tensor whose storage is the range. It is read whenever work that needs it is evaluated, and never
  /// written. Throws ValueError if the range is too short or misaligned.
  [[nodiscard]] Tensor wrap(const VkDescriptorBufferInfo& range, const Shape& shape, DType dtype,
                            const Layout& layout = {}) const;
  /// Queues the tensor's work so that its last kernel writes into the range, in the tensor's layout. One that
  /// has been evaluated is copied. Throws as `wrap` does, and if the work reads the range.
  void eval_into(const Tensor& tensor, const VkDescriptorBufferInfo& range) const;
  /// Evaluates, and tells where the storage is. Only read it, and keep the tensor unchanged until that is
  /// done.
  [[nodiscard]] VkDescriptorBufferInfo range_of(const Tensor& tensor) const;

  /// Submits all queued work without waiting. Later submissions to the queue see its results, and so does the
  /// host once it has waited for them.
  void submit() const;

  /// Vulkan lets one thread at a time use a queue, and Tensel does not while another thread holds this lock.
  void lock() const;
  void unlock() const;

 private:
  Device device_;
};

}  // namespace tensel
