// Copies between ordinary host memory and the device, through a ring of staging blocks. The host's threads
// fill or empty one block while the device works on another.
#pragma once

#include "device/vulkan/memory.h"
#include "device/vulkan/queue.h"

namespace tensel::device::vulkan {

class Transfers {
 public:
  Transfers(const Gpu& gpu, Queue& queue) : gpu_(gpu), queue_(queue) {}

  void upload(const PooledBuffer& buffer, std::span<const std::byte> bytes);
  void write_page_table(const PooledBuffer& buffer);
  void download(const PooledBuffer& buffer, std::span<std::byte> bytes);
  /// Frees the staging blocks. The queue must be idle.
  void trim() { ring_ = {}; }

 private:
  struct Stage {
    std::unique_ptr<Block> block;
    /// The last submission that uses it.
    u64 submission = 0;
  };

  /// The next block of the ring, idle and large enough.
  Stage& acquire(std::size_t bytes);

  const Gpu& gpu_;
  Queue& queue_;
  std::array<Stage, 3> ring_;
  std::size_t next_ = 0;
};

}  // namespace tensel::device::vulkan
