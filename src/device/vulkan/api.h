// The Vulkan API, loaded at run time, with error checking and owned handles.
#pragma once

#include <utility>
#include <vector>

#include "core/math.h"
#include "device/fork.h"
#include "device/vulkan/functions.h"

namespace tensel::device::vulkan {

/// Throws MemoryError or DeviceError for a failure, and DeviceError for what the validation layer has found.
void check(VkResult result, const char* action);

/// The result of one of the calls that are made twice, for a count and then for the items.
template <class Item, class Call, class... Args>
std::vector<Item> list(Call call, Args... args) {
  u32 count = 0;
  call(args..., &count, nullptr);
  std::vector<Item> items(count);
  call(args..., &count, items.data());
  items.resize(count);
  return items;
}

/// A handle that its device destroys.
template <class Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy)
      : device_(device), handle_(handle), destroy_(destroy) {}
  template <class Create, class Info>
  Owned(VkDevice device, Create create, Destroy destroy, const Info& info, const char* action)
      : device_(device), destroy_(destroy) {
    check(create(device, &info, nullptr, &handle_), action);
  }
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (handle_ != VK_NULL_HANDLE && !is_forked()) destroy_(device_, handle_, nullptr);
  }

  const Handle& operator*() const { return handle_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

/// The process's instance, made on first use. Null where there is no loader or no driver.
VkInstance instance();

bool has_extension(const std::vector<VkExtensionProperties>& extensions, const char* name);

}  // namespace tensel::device::vulkan
