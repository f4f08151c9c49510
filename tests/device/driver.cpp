// Wrappers that take the place of entries in the function tables of Vulkan and OpenGL ES.
#include "device/driver.h"

#include <map>
#include <mutex>
#include <optional>

#include "device/gles/api.h"
#include "device/vulkan/api.h"

namespace tensel::device {
namespace {

using Fault = Driver::Fault;

struct State {
  std::optional<Fault> fault;
  int calls_left = 0;
  std::string struck;
  bool is_lost = false;
  GLenum gl_error = GL_NO_ERROR;
  i64 most_bytes = INT64_MAX;
  i64 objects = 0;
  i64 bytes = 0;
  i64 submissions = 0;
  /// Of each Vulkan allocation and each texture.
  std::map<u64, i64> sizes;
  GLuint newest_texture = 0;
};

// Kernels are compiled on several threads.
std::recursive_mutex mutex;
State state;

/// Whether the call fails. A lost device stays lost until another is opened.
bool strikes(const char* name, bool can_lose) {
  const std::scoped_lock lock(mutex);
  if (state.is_lost && can_lose) return true;
  if (!state.fault || (state.fault == Fault::loss && !can_lose) || state.calls_left-- > 0) return false;
  if (state.struck.empty()) state.struck = name;
  state.is_lost = state.fault == Fault::loss;
  if (state.fault != Fault::every_allocation) state.fault.reset();
  return true;
}

bool take_memory(u64 handle, i64 bytes) {
  const std::scoped_lock lock(mutex);
  if (state.bytes + bytes > state.most_bytes) return false;
  state.bytes += state.sizes[handle] = bytes;
  return true;
}

void give_memory(u64 handle) {
  const std::scoped_lock lock(mutex);
  if (const auto held = state.sizes.extract(handle)) state.bytes -= held.mapped();
}

void count(i64 State::* counter, int change) {
  const std::scoped_lock lock(mutex);
  state.*counter += change;
}

using Undo = std::vector<std::function<void()>>;

/// Calls of `entry` become `wrapper(real, arguments...)`. Each lambda's type has its own statics.
template <class Result, class... Arguments, class Wrapper>
void wrap(Undo& undo, Result (*&entry)(Arguments...), Wrapper wrapper) {
  static Result (*real)(Arguments...) = nullptr;
  static std::optional<Wrapper> kept;
  real = entry;
  kept.emplace(wrapper);
  entry = [](Arguments... arguments) -> Result { return (*kept)(real, arguments...); };
  undo.emplace_back([&entry] { entry = real; });
}

#define TENSEL_FAILS(name, can_lose)                                             \
  wrap(undo, name, [](auto real, auto... arguments) {                            \
    if (!strikes(#name, can_lose)) return real(arguments...);                    \
    return state.is_lost ? VK_ERROR_DEVICE_LOST : VK_ERROR_OUT_OF_DEVICE_MEMORY; \
  })

#define TENSEL_OBJECT(create, destroy)                    \
  wrap(undo, create, [](auto real, auto... arguments) {   \
    const VkResult result = real(arguments...);           \
    count(&State::objects, result == VK_SUCCESS ? 1 : 0); \
    return result;                                        \
  });                                                     \
  wrap(undo, destroy, [](auto real, auto... arguments) {  \
    count(&State::objects, -1);                           \
    real(arguments...);                                   \
  });                                                     \
  TENSEL_FAILS(create, false)

void wrap_vulkan(Undo& undo) {
  if (vulkan::instance() == VK_NULL_HANDLE) return;
  wrap(undo, vkAllocateMemory,
       [](auto real, VkDevice device, auto* info, auto* host, VkDeviceMemory* memory) {
         const VkResult result = real(device, info, host, memory);
         if (result != VK_SUCCESS ||
             take_memory(std::bit_cast<u64>(*memory), static_cast<i64>(info->allocationSize)))
           return result;
         count(&State::objects, 1);
         vkFreeMemory(device, *memory, host);
         return VK_ERROR_OUT_OF_DEVICE_MEMORY;
       });
  wrap(undo, vkFreeMemory, [](auto real, VkDevice device, VkDeviceMemory memory, auto* host) {
    give_memory(std::bit_cast<u64>(memory));
    real(device, memory, host);
  });
  wrap(undo, vkCreateDevice, [](auto real, auto... arguments) {
    state.is_lost = false;
    return real(arguments...);
  });
  wrap(undo, vkQueueSubmit, [](auto real, auto... arguments) {
    count(&State::submissions, 1);
    return real(arguments...);
  });
  TENSEL_OBJECT(vkCreateDevice, vkDestroyDevice);
  TENSEL_OBJECT(vkAllocateMemory, vkFreeMemory);
  TENSEL_OBJECT(vkCreateBuffer, vkDestroyBuffer);
  TENSEL_OBJECT(vkCreateImage, vkDestroyImage);
  TENSEL_OBJECT(vkCreateImageView, vkDestroyImageView);
  TENSEL_OBJECT(vkCreateSampler, vkDestroySampler);
  TENSEL_OBJECT(vkCreateFence, vkDestroyFence);
  TENSEL_OBJECT(vkCreateQueryPool, vkDestroyQueryPool);
  TENSEL_OBJECT(vkCreateCommandPool, vkDestroyCommandPool);
  TENSEL_OBJECT(vkCreateDescriptorPool, vkDestroyDescriptorPool);
  TENSEL_OBJECT(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout);
  TENSEL_OBJECT(vkCreatePipelineLayout, vkDestroyPipelineLayout);
  TENSEL_OBJECT(vkCreatePipelineCache, vkDestroyPipelineCache);
  TENSEL_OBJECT(vkCreateShaderModule, vkDestroyShaderModule);
  TENSEL_OBJECT(vkCreateComputePipelines, vkDestroyPipeline);
  TENSEL_FAILS(vkBindBufferMemory, false);
  TENSEL_FAILS(vkBindImageMemory, false);
  TENSEL_FAILS(vkMapMemory, false);
  TENSEL_FAILS(vkAllocateCommandBuffers, false);
  TENSEL_FAILS(vkAllocateDescriptorSets, false);
  TENSEL_FAILS(vkBeginCommandBuffer, false);
  TENSEL_FAILS(vkEndCommandBuffer, false);
  TENSEL_FAILS(vkResetFences, false);
  TENSEL_FAILS(vkGetPipelineCacheData, false);
  // The specification lets only these report a loss.
  TENSEL_FAILS(vkQueueSubmit, true);
  TENSEL_FAILS(vkWaitForFences, true);
  TENSEL_FAILS(vkGetFenceStatus, true);
  TENSEL_FAILS(vkGetQueryPoolResults, true);
}

#define TENSEL_GL_FAILS(name)                                                \
  wrap(undo, gl.name, [](auto real, auto... arguments) {                     \
    if (!strikes(#name, true)) return real(arguments...);                    \
    state.gl_error = state.is_lost ? GL_CONTEXT_LOST_KHR : GL_OUT_OF_MEMORY; \
    return decltype(real(arguments...))();                                   \
  })

void wrap_gles(Undo& undo) {
  gles::Gl& gl = gles::gl();
  wrap(undo, gl.get_error, [](auto real) {
    return state.gl_error != GL_NO_ERROR ? std::exchange(state.gl_error, GL_NO_ERROR) : real();
  });
  // Each context makes one. Its objects are its own, and go with it.
  wrap(undo, gl.gen_framebuffers, [](auto real, auto... arguments) {
    state.is_lost = false;
    state.objects = state.bytes = 0;
    state.sizes.clear();
    real(arguments...);
  });
  wrap(undo, gl.gen_textures, [](auto real, GLsizei one, GLuint* name) {
    real(one, name);
    state.newest_texture = *name;
    ++state.objects;
  });
  wrap(undo, gl.tex_storage,
       [](auto real, GLenum kind, GLsizei levels, GLenum format, GLsizei width, GLsizei height) {
         if (take_memory(state.newest_texture, i64{16} * width * height))
           return real(kind, levels, format, width, height);
         state.gl_error = GL_OUT_OF_MEMORY;
       });
  wrap(undo, gl.delete_textures, [](auto real, GLsizei one, const GLuint* name) {
    give_memory(*name);
    --state.objects;
    real(one, name);
  });
  wrap(undo, gl.create_program, [](auto real) {
    ++state.objects;
    return real();
  });
  wrap(undo, gl.delete_program, [](auto real, GLuint name) {
    if (name != 0) --state.objects;
    real(name);
  });
  wrap(undo, gl.flush, [](auto real) {
    ++state.submissions;
    real();
  });
  TENSEL_GL_FAILS(tex_storage);
  TENSEL_GL_FAILS(tex_sub_image);
  TENSEL_GL_FAILS(read_pixels);
  TENSEL_GL_FAILS(create_program);
  TENSEL_GL_FAILS(create_shader);
  TENSEL_GL_FAILS(compile_shader);
  TENSEL_GL_FAILS(link_program);
  TENSEL_GL_FAILS(uniform_int);
  TENSEL_GL_FAILS(clear_buffer);
  TENSEL_GL_FAILS(draw_arrays);
  TENSEL_GL_FAILS(fence_sync);
  TENSEL_GL_FAILS(client_wait_sync);
  TENSEL_GL_FAILS(flush);
  TENSEL_GL_FAILS(finish);
}

}  // namespace

Driver::Driver() {
  state = {};
  wrap_vulkan(undo_);
  wrap_gles(undo_);
}

Driver::~Driver() {
  for (; !undo_.empty(); undo_.pop_back()) undo_.back()();
}

void Driver::inject(Fault fault, int calls) {
  state.fault = fault;
  state.calls_left = calls;
}

std::string Driver::heal() {
  state.fault.reset();
  return std::exchange(state.struck, {});
}

void Driver::limit_memory(i64 bytes) { state.most_bytes = bytes; }
i64 Driver::live_objects() { return state.objects; }
i64 Driver::live_bytes() { return state.bytes; }
i64 Driver::submissions() { return state.submissions; }

}  // namespace tensel::device
