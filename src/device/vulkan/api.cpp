// The Vulkan instance, and errors.
#include "device/vulkan/api.h"

#include <algorithm>
#include <mutex>
#include <string>

#include "core/fail.h"
#include "device/settings.h"

namespace tensel::device::vulkan {
namespace {

/// What the validation layer has reported since the last check.
struct Findings {
  std::mutex mutex;
  std::string text;
};

Findings& findings() {
  static auto* const all = new Findings;
  return *all;
}

VKAPI_ATTR VkBool32 VKAPI_CALL note_finding(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                            VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                            const VkDebugUtilsMessengerCallbackDataEXT* data,
                                            void* /*user*/) {
  const std::scoped_lock lock(findings().mutex);
  findings().text += fmt::format("\n{}", data->pMessage);
  return VK_FALSE;
}

VkInstance create_instance() {
  if (!load_functions()) return VK_NULL_HANDLE;
  const bool validate = settings().validate;
  std::vector<const char*> layers;
  std::vector<const char*> extensions;
  if (validate) {
    layers.push_back("VK_LAYER_KHRONOS_validation");
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
  }
  // The most that may be used: external modules can be in a later SPIR-V than the kernels' 1.3.
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Tensel", .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application,
                                  .enabledLayerCount = static_cast<u32>(layers.size()),
                                  .ppEnabledLayerNames = layers.data(),
                                  .enabledExtensionCount = static_cast<u32>(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()};
  VkInstance created = VK_NULL_HANDLE;
  const VkResult result = vkCreateInstance(&info, nullptr, &created);
  if (result == VK_ERROR_LAYER_NOT_PRESENT) {
    throw DeviceError("TENSEL_VALIDATE needs the Vulkan validation layer; install vulkan-validationlayers");
  }
  if (result != VK_SUCCESS) return VK_NULL_HANDLE;
  if (validate) {
    const VkDebugUtilsMessengerCreateInfoEXT listener{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = note_finding};
    VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
    const auto listen = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
        vkGetInstanceProcAddr(created, "vkCreateDebugUtilsMessengerEXT"));
    check(listen(created, &listener, nullptr, &messenger), "listening to the validation layer");
  }
  return created;
}

}  // namespace

void check(VkResult result, const char* action) {
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY) {
    fail<MemoryError>("Vulkan ran out of memory while {}; free some tensors or work in parts", action);
  }
  if (result == VK_ERROR_DEVICE_LOST) fail<DeviceError>("the Vulkan device was lost while {}", action);
  if (result < 0)
    fail<DeviceError>("Vulkan failed with VkResult {} while {}", static_cast<int>(result), action);
  if (!settings().validate) return;
  const std::scoped_lock lock(findings().mutex);
  if (!findings().text.empty())
    fail<DeviceError>("the Vulkan validation layer reports:{}", std::exchange(findings().text, {}));
}

VkInstance instance() {
  static VkInstance created = create_instance();
  return created;
}

bool has_extension(const std::vector<VkExtensionProperties>& extensions, const char* name) {
  return std::ranges::any_of(
      extensions, [&](const auto& extension) { return std::string_view(extension.extensionName) == name; });
}

}  // namespace tensel::device::vulkan
