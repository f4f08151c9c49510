// Device memory and its pool.
#include "device/vulkan/memory.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "device/vulkan/image.h"

namespace tensel::device::vulkan {
namespace {

// No device asks for a larger alignment of a bound range.
constexpr i64 smallest_slot = 256;
// Drivers allow as few as 4096 allocations, so small slots share blocks.
constexpr i64 smallest_block = i64{1} << 20;
constexpr i64 largest_shared_block = i64{1} << 24;
// Free memory is kept up to this or to twice what is in use, whichever is more.
constexpr i64 always_kept_bytes = i64{1} << 28;

/// Rounds up by at most an eighth, so that similar sizes share slots.
i64 size_class(i64 bytes) { return round_up(bytes, std::max(floor_pow2(bytes) / 8, smallest_slot)); }

u32 choose_memory_type(const VkPhysicalDeviceMemoryProperties& memory, u32 allowed, Block::Use use) {
  const VkMemoryPropertyFlags host =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const std::array<VkMemoryPropertyFlags, 2> wishes =
      use == Block::Use::staging
          ? std::array<VkMemoryPropertyFlags, 2>{host | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, host}
          : std::array<VkMemoryPropertyFlags, 2>{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
  // The specification orders the types so that the first match is the best.
  for (const VkMemoryPropertyFlags wish : wishes) {
    for (u32 type = 0; type < memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 && (memory.memoryTypes[type].propertyFlags & wish) == wish) return type;
    }
  }
  throw DeviceError("the Vulkan device has no memory type for buffers");
}

/// Visits each part of a range that lies together, with the bytes of the range before it.
template <class Visit>
void each_run(const PooledBuffer& buffer, u64 start, u64 size, const Visit& visit) {
  for (u64 done = 0; done < size;) {
    VkDescriptorBufferInfo run = buffer.run_from(start + done);
    run.range = std::min(run.range, size - done);
    visit(run, done);
    done += run.range;
  }
}

}  // namespace

Owned<VkDeviceMemory> allocate_memory(const Gpu& gpu, const VkMemoryRequirements& needs, Block::Use use) {
  const VkMemoryAllocateFlagsInfo addressed{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                            .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      .pNext = use == Block::Use::pages ? &addressed : nullptr,
      .allocationSize = needs.size,
      .memoryTypeIndex = choose_memory_type(gpu.physical.memory, needs.memoryTypeBits, use)};
  return {gpu.device, vkAllocateMemory, vkFreeMemory, info,
          fmt::format("allocating {} bytes", needs.size).c_str()};
}

void PooledBuffer::set_image(std::shared_ptr<Image> image) const {
  if (image || image_) pool_.count_image_bytes((image ? image->bytes() : 0) - (image_ ? image_->bytes() : 0));
  image_ = std::move(image);
}

u64 PooledBuffer::id() const {
  u64 id = slot_.id;
  for (const Slot& page : pages_) id = mix(id, page.id);
  return id;
}

VkDescriptorBufferInfo PooledBuffer::run_from(u64 start) const {
  const u64 left = bytes_ - start;
  if (!is_paged()) return {*slot_.block->buffer, slot_.offset + start, left};
  const Slot& page = pages_.at(start / page_bytes_);
  const u64 within = start % page_bytes_;
  return {*page.block->buffer, page.offset + within, std::min(left, page_bytes_ - within)};
}

std::vector<VkDeviceAddress> PooledBuffer::page_addresses() const {
  std::vector<VkDeviceAddress> addresses;
  for (const Slot& page : pages_) addresses.push_back(page.block->address + page.offset);
  return addresses;
}

void PooledBuffer::copy_from(VkCommandBuffer commands, VkBuffer source, const VkBufferCopy& region) const {
  each_run(*this, region.dstOffset, region.size, [&](const VkDescriptorBufferInfo& run, u64 done) {
    const VkBufferCopy part{region.srcOffset + done, run.offset, run.range};
    vkCmdCopyBuffer(commands, source, run.buffer, 1, &part);
  });
}

void PooledBuffer::copy_to(VkCommandBuffer commands, VkBuffer destination, const VkBufferCopy& region) const {
  each_run(*this, region.srcOffset, region.size, [&](const VkDescriptorBufferInfo& run, u64 done) {
    const VkBufferCopy part{run.offset, region.dstOffset + done, run.range};
    vkCmdCopyBuffer(commands, run.buffer, destination, 1, &part);
  });
}

void PooledBuffer::copy_to(VkCommandBuffer commands, const PooledBuffer& destination) const {
  each_run(*this, 0, bytes_, [&](const VkDescriptorBufferInfo& run, u64 done) {
    destination.copy_from(commands, run.buffer, {run.offset, done, run.range});
  });
}

void PooledBuffer::clear(VkCommandBuffer commands) const {
  each_run(*this, 0, bytes_, [&](const VkDescriptorBufferInfo& run, u64 /*done*/) {
    vkCmdFillBuffer(commands, run.buffer, run.offset, run.range, 0);
  });
}

Block::Block(const Gpu& gpu, i64 bytes, Use use) : bytes(bytes), use(use) {
  VkBufferCreateInfo buffer_info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = static_cast<u64>(bytes),
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT};
  if (use == Use::pages) buffer_info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  const std::string action = fmt::format("allocating {} bytes", bytes);
  buffer = {gpu.device, vkCreateBuffer, vkDestroyBuffer, buffer_info, action.c_str()};
  VkMemoryRequirements needs{};
  vkGetBufferMemoryRequirements(gpu.device, *buffer, &needs);
  memory = allocate_memory(gpu, needs, use);
  check(vkBindBufferMemory(gpu.device, *buffer, *memory, 0), action.c_str());
  if (use == Use::staging) {
    void* start = nullptr;
    check(vkMapMemory(gpu.device, *memory, 0, VK_WHOLE_SIZE, 0, &start), action.c_str());
    mapped = static_cast<std::byte*>(start);
  }
  if (use == Use::pages) {
    const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                         .buffer = *buffer};
    const auto address_of = reinterpret_cast<PFN_vkGetBufferDeviceAddressKHR>(
        vkGetDeviceProcAddr(gpu.device, "vkGetBufferDeviceAddressKHR"));
    address = address_of(gpu.device, &info);
  }
}

Block::Block(VkBuffer borrowed)
    : bytes(0),
      buffer(VK_NULL_HANDLE, borrowed, [](VkDevice, VkBuffer, const VkAllocationCallbacks*) {}),
      use(Use::borrowed) {}

BufferPtr MemoryPool::borrow(const VkDescriptorBufferInfo& range) {
  // Kernels move up to this many bytes at once.
  constexpr u64 vector_bytes = 16;
  const u64 alignment =
      std::max(gpu_.physical.properties.limits.minStorageBufferOffsetAlignment, vector_bytes);
  if (range.offset % alignment != 0)
    fail<ValueError>("SharedDevice: the offset {} must be a multiple of {}", range.offset, alignment);
  const auto bytes = static_cast<i64>(range.range);
  const std::scoped_lock lock(mutex_);
  Slot slot{std::make_shared<const Block>(range.buffer), static_cast<i64>(range.offset), bytes,
            ++slots_made_};
  BufferPtr buffer = std::make_shared<PooledBuffer>(*this, std::move(slot), bytes);
  buffer->is_borrowed = true;
  return buffer;
}

BufferPtr MemoryPool::allocate(i64 bytes) {
  const i64 rounded = std::min(size_class(bytes), std::max(bytes, gpu_.physical.target.max_binding_bytes));
  return std::make_shared<PooledBuffer>(*this, obtain(rounded, Block::Use::device), bytes);
}

BufferPtr MemoryPool::allocate_pages(i64 bytes, i64 page_bytes) {
  const i64 table_bytes = ceil_div(bytes, page_bytes) * i64{sizeof(VkDeviceAddress)};
  auto buffer =
      std::make_shared<PooledBuffer>(*this, obtain(size_class(table_bytes), Block::Use::device), bytes);
  buffer->page_bytes_ = page_bytes;
  for (i64 start = 0; start < bytes; start += page_bytes)
    buffer->pages_.push_back(obtain(size_class(std::min(page_bytes, bytes - start)), Block::Use::pages));
  return buffer;
}

Slot MemoryPool::obtain(i64 bytes, Block::Use use) {
  std::optional<Slot> slot = take(bytes, use);
  while (!slot) {
    grow(bytes, use);
    slot = take(bytes, use);
  }
  return std::move(*slot);
}

std::optional<Slot> MemoryPool::take(i64 bytes, Block::Use use) {
  const std::scoped_lock lock(mutex_);
  std::vector<Slot>& slots = free_[{bytes, use}];
  if (slots.empty()) return std::nullopt;
  Slot slot = std::move(slots.back());
  slots.pop_back();
  bytes_in_use_ += bytes;
  bytes_free_ -= bytes;
  return slot;
}

void MemoryPool::release(Slot slot) {
  if (is_forked() || slot.block->use == Block::Use::borrowed) return;
  const std::scoped_lock lock(mutex_);
  bytes_in_use_ -= slot.bytes;
  bytes_free_ += slot.bytes;
  free_[{slot.bytes, slot.block->use}].push_back(std::move(slot));
}

i64 MemoryPool::bytes_in_use() const {
  const std::scoped_lock lock(mutex_);
  return bytes_in_use_ + image_bytes_;
}

void MemoryPool::grow(i64 bytes, Block::Use use) {
  std::unique_lock lock(mutex_);
  const bool hoarding = bytes_free_ > std::max(always_kept_bytes, 2 * bytes_in_use_);
  lock.unlock();
  if (hoarding) trim();
  const i64 count = std::max<i64>(std::clamp(8 * bytes, smallest_block, largest_shared_block) / bytes, 1);
  const auto block = std::make_shared<const Block>(gpu_, count * bytes, use);
  lock.lock();
  i64& owned = owned_[{bytes, use}];
  free_[{bytes, use}].reserve(ceil_pow2(owned + count));
  owned += count;
  for (i64 i = count - 1; i >= 0; --i)
    free_[{bytes, use}].push_back({block, i * bytes, bytes, ++slots_made_});
  bytes_free_ += block->bytes;
}

void MemoryPool::trim() {
  drain_();
  const std::scoped_lock lock(mutex_);
  for (auto& [kind, slots] : free_) {
    std::map<const Block*, i64> idle;
    for (const Slot& slot : slots) idle[slot.block.get()] += slot.bytes;
    const auto dropped =
        std::erase_if(slots, [&](const Slot& slot) { return idle[slot.block.get()] == slot.block->bytes; });
    bytes_free_ -= static_cast<i64>(dropped) * kind.first;
    owned_[kind] -= static_cast<i64>(dropped);
  }
}

}  // namespace tensel::device::vulkan
