// Finding the Vulkan loader.
#include "device/vulkan/functions.h"

#include <dlfcn.h>

namespace tensel::device::vulkan {

bool load_functions() {
  static const bool loaded = [] {
    void* loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
    if (loader == nullptr) return false;
#define TENSEL_LOAD(name) name = reinterpret_cast<PFN_##name>(dlsym(loader, #name));
    TENSEL_VULKAN_FUNCTIONS(TENSEL_LOAD)
#undef TENSEL_LOAD
    // It came with Vulkan 1.1.
    return vkEnumerateInstanceVersion != nullptr;
  }();
  return loaded;
}

}  // namespace tensel::device::vulkan
