// Device memory: blocks from the driver, and a pool that hands out and takes back parts of them.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

#include "device/backend.h"
#include "device/vulkan/gpu.h"

namespace tensel::device::vulkan {

/// One allocation, with a buffer that spans it.
struct Block {
  enum class Use : std::uint8_t { device, staging, pages, borrowed };
  Block(const Gpu& gpu, i64 bytes, Use use);
  /// An application's buffer, which stays its own.
  explicit Block(VkBuffer borrowed);

  i64 bytes;
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  /// For staging.
  std::byte* mapped = nullptr;
  /// For pages.
  VkDeviceAddress address = 0;
  Use use;
};

/// Memory for a buffer or an image.
Owned<VkDeviceMemory> allocate_memory(const Gpu& gpu, const VkMemoryRequirements& needs, Block::Use use);

/// A part of a block. Its id is never used for another.
struct Slot {
  std::shared_ptr<const Block> block;
  i64 offset = 0;
  i64 bytes = 0;
  u64 id = 0;
};

/// All work is in one queue and in order, so a freed slot can serve the next command at once.
class MemoryPool {
 public:
  /// `drain` waits until the device is idle.
  MemoryPool(const Gpu& gpu, std::function<void()> drain) : gpu_(gpu), drain_(std::move(drain)) {}

  BufferPtr allocate(i64 bytes);
  /// Its table is not yet written.
  BufferPtr allocate_pages(i64 bytes, i64 page_bytes);
  /// It is not counted, and does not join the pool. Throws ValueError if the range is misaligned.
  BufferPtr borrow(const VkDescriptorBufferInfo& range);
  /// May be called from any thread.
  void release(Slot slot);
  [[nodiscard]] i64 bytes_in_use() const;
  /// Counts memory that tensors hold outside the pool.
  void count_image_bytes(i64 change) { image_bytes_ += change; }
  /// Gives the driver back every block that is wholly free.
  void trim();

 private:
  Slot obtain(i64 bytes, Block::Use use);
  std::optional<Slot> take(i64 bytes, Block::Use use);
  void grow(i64 bytes, Block::Use use);

  const Gpu& gpu_;
  std::function<void()> drain_;
  mutable std::mutex mutex_;
  std::map<std::pair<i64, Block::Use>, std::vector<Slot>> free_;
  /// The slots of each kind, free or not. Its list has room for all, so that a release allocates nothing.
  std::map<std::pair<i64, Block::Use>, i64> owned_;
  i64 bytes_in_use_ = 0;
  i64 bytes_free_ = 0;
  std::atomic<i64> image_bytes_ = 0;
  u64 slots_made_ = 0;
};

class Image;

/// One slot. Or, past one binding's range, pages in a slot each, and in its own slot their addresses.
class PooledBuffer final : public Buffer {
 public:
  PooledBuffer(MemoryPool& pool, Slot slot, i64 bytes) : pool_(pool), slot_(std::move(slot)), bytes_(bytes) {}
  PooledBuffer(const PooledBuffer&) = delete;
  PooledBuffer& operator=(const PooledBuffer&) = delete;
  ~PooledBuffer() override {
    set_image(nullptr);
    for (; !pages_.empty(); pages_.pop_back()) pool_.release(std::move(pages_.back()));
    pool_.release(std::move(slot_));
  }

  static const PooledBuffer& of(const Buffer& buffer) { return static_cast<const PooledBuffer&>(buffer); }
  /// Stands for all of its slots.
  [[nodiscard]] u64 id() const;
  [[nodiscard]] i64 bytes() const { return bytes_; }
  [[nodiscard]] bool is_paged() const { return page_bytes_ > 0; }
  /// What a kernel binds: the data, or the table of its pages.
  [[nodiscard]] VkDescriptorBufferInfo range() const {
    const u64 size = is_paged() ? pages_.size() * sizeof(VkDeviceAddress) : static_cast<u64>(bytes_);
    return {*slot_.block->buffer, static_cast<u64>(slot_.offset), size};
  }
  /// The data from `start` on, for as long as it lies together.
  [[nodiscard]] VkDescriptorBufferInfo run_from(u64 start) const;
  [[nodiscard]] std::vector<VkDeviceAddress> page_addresses() const;

  // Each records transfers. Offsets and sizes are in bytes.
  void copy_from(VkCommandBuffer commands, VkBuffer source, const VkBufferCopy& region) const;
  void copy_to(VkCommandBuffer commands, VkBuffer destination, const VkBufferCopy& region) const;
  void copy_to(VkCommandBuffer commands, const PooledBuffer& destination) const;
  void clear(VkCommandBuffer commands) const;

  /// The same data as an image, kept from one dispatch of an external module to the next.
  [[nodiscard]] const std::shared_ptr<Image>& image() const { return image_; }
  void set_image(std::shared_ptr<Image> image) const;

 private:
  friend class MemoryPool;

  MemoryPool& pool_;
  Slot slot_;
  i64 bytes_;
  i64 page_bytes_ = 0;
  std::vector<Slot> pages_;
  mutable std::shared_ptr<Image> image_;
};

}  // namespace tensel::device::vulkan
