// The Vulkan objects that an application has before it meets Tensel. Nothing here uses Tensel.
#pragma once

#include <vulkan/vulkan.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

inline void check(VkResult result) {
  if (result < 0) throw std::runtime_error("Vulkan failed with VkResult " + std::to_string(result));
}

/// The first device, with one queue that can compute.
struct Application {
  static constexpr float priority = 1;

  /// `features` is a chain for VkDeviceCreateInfo.
  explicit Application(uint32_t version = VK_API_VERSION_1_1, const void* features = nullptr)
      : api_version(version) {
    const VkApplicationInfo about{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = api_version};
    const VkInstanceCreateInfo instance_info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                             .pApplicationInfo = &about};
    check(vkCreateInstance(&instance_info, nullptr, &instance));
    uint32_t count = 1;
    check(vkEnumeratePhysicalDevices(instance, &count, &physical_device));
    if (count == 0) throw std::runtime_error("there is no Vulkan device");
    vkGetPhysicalDeviceQueueFamilyProperties(physical_device, &count, nullptr);
    std::vector<VkQueueFamilyProperties> families(count);
    vkGetPhysicalDeviceQueueFamilyProperties(physical_device, &count, families.data());
    while ((families.at(queue_info.queueFamilyIndex).queueFlags & VK_QUEUE_COMPUTE_BIT) == 0)
      ++queue_info.queueFamilyIndex;
    device_info.pNext = features;
    check(vkCreateDevice(physical_device, &device_info, nullptr, &device));
    vkGetDeviceQueue(device, queue_info.queueFamilyIndex, 0, &queue);
    const VkCommandPoolCreateInfo pool_info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                            .queueFamilyIndex = queue_info.queueFamilyIndex};
    check(vkCreateCommandPool(device, &pool_info, nullptr, &pool));
  }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application() {
    vkDeviceWaitIdle(device);
    vkDestroyCommandPool(device, pool, nullptr);
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(instance, nullptr);
  }

  /// Records and submits commands, without waiting.
  void submit(const std::function<void(VkCommandBuffer)>& record) const {
    const VkCommandBufferAllocateInfo wanted{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = pool,
                                             .commandBufferCount = 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    check(vkAllocateCommandBuffers(device, &wanted, &commands));
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands, &begin));
    record(commands);
    check(vkEndCommandBuffer(commands));
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    check(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
  }

  uint32_t api_version;
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDeviceQueueCreateInfo queue_info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  VkDeviceCreateInfo device_info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue_info};
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  VkCommandPool pool = VK_NULL_HANDLE;
};

/// A buffer that the host can see, so that the results are easy to show. Any memory would do for Tensel.
struct MappedBuffer {
  MappedBuffer(const Application& app, VkDeviceSize size)
      : device(app.device), range{VK_NULL_HANDLE, 0, size} {
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = size,
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    check(vkCreateBuffer(device, &info, nullptr, &range.buffer));
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(device, range.buffer, &needs);
    VkPhysicalDeviceMemoryProperties kinds{};
    vkGetPhysicalDeviceMemoryProperties(app.physical_device, &kinds);
    constexpr VkMemoryPropertyFlags seen =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    // Vulkan promises every such buffer a type like this.
    uint32_t type = 0;
    while ((needs.memoryTypeBits >> type & 1) == 0 || (kinds.memoryTypes[type].propertyFlags & seen) != seen)
      ++type;
    const VkMemoryAllocateInfo wanted{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type};
    check(vkAllocateMemory(device, &wanted, nullptr, &memory));
    check(vkBindBufferMemory(device, range.buffer, memory, 0));
    check(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &data));
  }
  MappedBuffer(const MappedBuffer&) = delete;
  MappedBuffer& operator=(const MappedBuffer&) = delete;
  ~MappedBuffer() {
    vkDeviceWaitIdle(device);
    vkDestroyBuffer(device, range.buffer, nullptr);
    vkFreeMemory(device, memory, nullptr);
  }

  VkDevice device;
  VkDescriptorBufferInfo range;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  void* data = nullptr;
};
