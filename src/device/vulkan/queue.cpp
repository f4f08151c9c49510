// Recording and submitting commands.
#include "device/vulkan/queue.h"

#include <array>

#include "core/fail.h"
#include "device/wait.h"

namespace tensel::device::vulkan {
namespace {

constexpr u32 sets_per_pool = 64;

// Bounds the host memory that queued work holds.
constexpr std::size_t most_running = 16;

}  // namespace

Recording::Recording(const Gpu& gpu, VkCommandPool pool) : gpu_(gpu) {
  const VkCommandBufferAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
  check(vkAllocateCommandBuffers(gpu.device, &info, &commands_), "making a command buffer");
}

void Recording::begin(bool reusable) {
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = reusable ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
                                                        : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(vkBeginCommandBuffer(commands_, &info), "recording commands");
}

void Recording::end() { check(vkEndCommandBuffer(commands_), "recording commands"); }

void Recording::reset() {
  vkResetCommandBuffer(commands_, 0);
  for (; pools_used_ > 0; --pools_used_) vkResetDescriptorPool(gpu_.device, *pools_[pools_used_ - 1], 0);
  sets_left_ = 0;
  kept_.clear();
}

VkCommandBuffer Recording::next_command() {
  constexpr VkPipelineStageFlags stages =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  constexpr VkAccessFlags reads =
      VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;
  // On an application's queue, any kind of work may come just before.
  const bool is_shared = gpu_.physical.shared.has_value();
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                is_shared ? VkAccessFlags{VK_ACCESS_MEMORY_WRITE_BIT} : writes,
                                reads | writes};
  vkCmdPipelineBarrier(commands_,
                       is_shared ? VkPipelineStageFlags{VK_PIPELINE_STAGE_ALL_COMMANDS_BIT} : stages, stages,
                       0, 1, &barrier, 0, nullptr, 0, nullptr);
  return commands_;
}

VkDescriptorSet Recording::allocate_set(VkDescriptorSetLayout layout, u32 buffers) {
  const bool is_full = sets_left_ == 0 || buffers_left_ < buffers;
  if (is_full && pools_used_ == pools_.size()) {
    const std::array<VkDescriptorPoolSize, 2> sizes{{{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, most_kernel_buffers},
                                                     {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, sets_per_pool}}};
    const VkDescriptorPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                          .maxSets = sets_per_pool,
                                          .poolSizeCount = sizes.size(),
                                          .pPoolSizes = sizes.data()};
    pools_.emplace_back(gpu_.device, vkCreateDescriptorPool, vkDestroyDescriptorPool, info,
                        "binding buffers");
  }
  if (is_full) {
    ++pools_used_;
    sets_left_ = sets_per_pool;
    buffers_left_ = most_kernel_buffers;
  }
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = *pools_[pools_used_ - 1],
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(vkAllocateDescriptorSets(gpu_.device, &info, &set), "binding buffers");
  --sets_left_;
  buffers_left_ -= buffers;
  return set;
}

Queue::Queue(const Gpu& gpu, Opening& opening) : gpu_(gpu), opening_(opening) {
  const VkCommandPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                     .queueFamilyIndex = gpu.physical.queue_family};
  pool_ = {gpu.device, vkCreateCommandPool, vkDestroyCommandPool, info, "making a command pool"};
}

Queue::~Queue() { vkQueueWaitIdle(gpu_.queue); }

void Queue::check(VkResult result, const char* action) {
  if (result == VK_ERROR_DEVICE_LOST) opening_.lose(fmt::format("Vulkan reported so while {}", action));
  vulkan::check(result, action);
}

RecordingPtr Queue::record(bool reusable) {
  if (spare_recordings_.empty()) {
    spare_recordings_.reserve(ceil_pow2(++recordings_made_));
    spare_recordings_.push_back(std::make_unique<Recording>(gpu_, *pool_));
  }
  Recording* spare = spare_recordings_.back().release();
  spare_recordings_.pop_back();
  RecordingPtr recording(spare, [this](Recording* done) {
    done->reset();
    spare_recordings_.emplace_back(done);
  });
  recording->begin(reusable);
  return recording;
}

Recording& Queue::current() {
  if (!current_) current_ = record(false);
  return *current_;
}

void Queue::close_current() {
  if (!current_) return;
  try {
    current_->end();
  } catch (const MemoryError&) {
    // Tensors that count as computed depend on these commands, which are now void.
    current_.reset();
    opening_.lose("Vulkan ran out of memory for commands that it had accepted");
  }
  batch_.push_back(std::move(current_));
}

void Queue::append(RecordingPtr recording) {
  close_current();
  batch_.push_back(std::move(recording));
}

void Queue::count(i64 commands, i64 bytes, double effort) {
  batch_commands_ += commands;
  batch_bytes_ += bytes;
  batch_effort_ += effort;
  const bool is_full = batch_commands_ >= most_batch_commands || batch_bytes_ >= most_batch_bytes;
  if ((is_full && !held_) || batch_effort_ >= 1) submit_if_room();
}

void Queue::submit_if_room() {
  try {
    submit();
  } catch (const MemoryError&) {
    // The work is queued and will run, so its caller must not take it to have failed.
    return;
  }
}

bool Queue::is_backed_up() const {
  double effort = 0;
  for (const Submission& submission : running_) effort += submission.effort;
  return running_.size() == most_running || effort >= most_queued_effort;
}

bool Queue::is_idle() {
  if (held_ || current_ || !batch_.empty()) return false;
  retire_finished();
  return running_.empty();
}

void Queue::offer() {
  if (held_) return;
  retire_finished();
  if (running_.empty()) submit_if_room();
}

u64 Queue::submit() {
  if (opening_.is_lost) opening_.lose("that happened earlier in this call");
  close_current();
  if (batch_.empty()) return submitted_;
  while (is_backed_up()) wait(submitted_ - running_.size() + 1);
  if (spare_fences_.empty()) {
    const VkFenceCreateInfo info{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    spare_fences_.emplace_back(gpu_.device, vkCreateFence, vkDestroyFence, info, "making a fence");
  } else {
    check(vkResetFences(gpu_.device, 1, &*spare_fences_.back()), "resetting a fence");
  }
  std::vector<VkCommandBuffer> buffers;
  for (const RecordingPtr& recording : batch_) buffers.push_back(recording->commands());
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = static_cast<u32>(buffers.size()),
                          .pCommandBuffers = buffers.data()};
  const VkResult result = vkQueueSubmit(gpu_.queue, 1, &info, *spare_fences_.back());
  if (result == VK_SUCCESS) {
    running_.push_back(
        {std::move(spare_fences_.back()), std::exchange(batch_, {}), std::exchange(batch_effort_, 0)});
    spare_fences_.pop_back();
    batch_commands_ = batch_bytes_ = 0;
    ++submitted_;
  }
  check(result, "submitting work");
  return submitted_;
}

void Queue::wait(u64 submission) {
  if (submission > submitted_) submit();
  while (submitted_ - running_.size() < submission) {
    wait_until([&] {
      const VkResult result =
          vkWaitForFences(gpu_.device, 1, &*running_.front().fence, VK_TRUE, wait_step.count());
      check(result, "waiting for work");
      return result == VK_SUCCESS;
    });
    retire_oldest();
  }
}

void Queue::retire_finished() {
  while (!running_.empty()) {
    const VkResult result = vkGetFenceStatus(gpu_.device, *running_.front().fence);
    if (result == VK_ERROR_DEVICE_LOST) check(result, "running work");
    if (result != VK_SUCCESS) return;
    retire_oldest();
  }
}

void Queue::retire_oldest() {
  spare_fences_.push_back(std::move(running_.front().fence));
  running_.pop_front();
}

}  // namespace tensel::device::vulkan
