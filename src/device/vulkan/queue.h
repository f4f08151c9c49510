// Command buffers, and their submission in batches.
#pragma once

#include <deque>
#include <memory>

#include "device/backend.h"
#include "device/vulkan/gpu.h"

namespace tensel::device::vulkan {

/// A command buffer with the descriptors and the objects that its commands need.
class Recording {
 public:
  Recording(const Gpu& gpu, VkCommandPool pool);

  /// A reusable recording may be in the queue many times at once.
  void begin(bool reusable);
  void end();
  /// Drops what the last commands needed.
  void reset();

  /// The command buffer, after a barrier that orders the next command behind all earlier ones.
  VkCommandBuffer next_command();
  [[nodiscard]] VkCommandBuffer commands() const { return commands_; }
  VkDescriptorSet allocate_set(VkDescriptorSetLayout layout, u32 buffers);
  void keep(std::shared_ptr<const void> object) { kept_.push_back(std::move(object)); }

 private:
  const Gpu& gpu_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  std::vector<Owned<VkDescriptorPool>> pools_;
  std::size_t pools_used_ = 0;
  /// In the last pool that is used.
  u32 sets_left_ = 0;
  u32 buffers_left_ = 0;
  std::vector<std::shared_ptr<const void>> kept_;
};

using RecordingPtr = std::shared_ptr<Recording>;

class Queue {
 public:
  /// A batch ends well before any watchdog would, even on a GPU that moves 10 GB/s.
  static constexpr i64 most_batch_bytes = i64{1} << 32;
  static constexpr i64 most_batch_commands = 256;
  /// The least that a workgroup counts for, however little memory it touches.
  static constexpr i64 bytes_per_workgroup = 4096;
  /// The least that an external module counts for, as nothing says how long it runs.
  static constexpr i64 bytes_per_module = most_batch_bytes / 8;

  Queue(const Gpu& gpu, Opening& opening);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  /// A recording that has begun. It goes back to the queue's spares when the last owner drops it.
  RecordingPtr record(bool reusable);
  /// The recording that one-off commands go into.
  Recording& current();
  /// Queues a finished recording behind the current one.
  void append(RecordingPtr recording);

  /// Counts queued work, and submits the batch if that fills it. Like `offer`, it throws no MemoryError, but
  /// leaves the batch for the next wait.
  void count(i64 commands, i64 bytes, double effort = 0);
  /// Whether the next command would be submitted at once, alone.
  bool is_idle();
  /// Submits the batch if the device has nothing else to do.
  void offer();
  /// While held, work is submitted only when it is waited for, or would take too long.
  void hold(bool held) { held_ = held; }
  /// Submits what is queued, and returns a number to wait for.
  u64 submit();
  /// The number that what is queued will get. Waiting for it submits it.
  [[nodiscard]] u64 next_submission() const { return submitted_ + 1; }
  /// Can be interrupted, and so can whatever submits.
  void wait(u64 submission);
  void drain() { wait(submit()); }
  /// As the free function, but notes a loss.
  void check(VkResult result, const char* action);

 private:
  struct Submission {
    Owned<VkFence> fence;
    std::vector<RecordingPtr> recordings;
    double effort = 0;
  };

  void submit_if_room();
  [[nodiscard]] bool is_backed_up() const;
  void close_current();
  void retire_oldest();
  void retire_finished();

  const Gpu& gpu_;
  Opening& opening_;
  Owned<VkCommandPool> pool_;
  std::vector<std::unique_ptr<Recording>> spare_recordings_;
  /// There is room for all to be spare, so that dropping one allocates nothing.
  i64 recordings_made_ = 0;
  std::vector<Owned<VkFence>> spare_fences_;
  RecordingPtr current_;
  std::vector<RecordingPtr> batch_;
  i64 batch_commands_ = 0;
  i64 batch_bytes_ = 0;
  double batch_effort_ = 0;
  bool held_ = false;
  std::deque<Submission> running_;
  u64 submitted_ = 0;
};

}  // namespace tensel::device::vulkan
