// Uploads and downloads.
#include "device/vulkan/transfer.h"

#include <algorithm>
#include <cstring>

#include "core/parallel.h"

namespace tensel::device::vulkan {
namespace {

// This much travels inside the command buffer, with no submission of its own.
constexpr std::size_t inline_bytes = 16384;
// A piece takes longer to copy than a submission takes, and several fit in the processor's cache.
constexpr std::size_t smallest_piece = std::size_t{2} << 20;
constexpr std::size_t largest_piece = std::size_t{32} << 20;
// Less than this is not worth waking a thread for.
constexpr std::size_t thread_share = std::size_t{512} << 10;
constexpr std::size_t huge_page = std::size_t{2} << 20;
// Small transfers of any size then share their blocks.
constexpr i64 smallest_stage = i64{1} << 16;

std::size_t piece_size(std::size_t bytes) {
  return std::clamp(std::bit_ceil(bytes) / 4, smallest_piece, largest_piece);
}

void copy_in_parallel(std::byte* to, const std::byte* from, std::size_t bytes) {
  // Shares of whole huge pages keep threads from faulting on the same one.
  const std::size_t share = std::clamp(std::bit_floor(bytes) / 16, thread_share, huge_page);
  parallel_for(static_cast<int>((bytes + share - 1) / share), [&](int i) {
    const std::size_t start = i * share;
    std::memcpy(to + start, from + start, std::min(share, bytes - start));
  });
}

}  // namespace

Transfers::Stage& Transfers::acquire(std::size_t bytes) {
  Stage& stage = ring_.at(next_++ % ring_.size());
  queue_.wait(stage.submission);
  const i64 wanted = std::max(ceil_pow2(static_cast<i64>(bytes)), smallest_stage);
  if (!stage.block || stage.block->bytes < wanted)
    stage.block = std::make_unique<Block>(gpu_, wanted, Block::Use::staging);
  return stage;
}

void Transfers::upload(const PooledBuffer& buffer, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  if (const VkDescriptorBufferInfo range = buffer.run_from(0);
      bytes.size() <= std::min<u64>(inline_bytes, range.range)) {
    std::vector<u32> words((bytes.size() + 3) / 4);
    std::memcpy(words.data(), bytes.data(), bytes.size());
    vkCmdUpdateBuffer(queue_.current().next_command(), range.buffer, range.offset, 4 * words.size(),
                      words.data());
    queue_.count(1, std::ssize(bytes));
    return;
  }
  const std::size_t piece = piece_size(bytes.size());
  for (std::size_t start = 0; start < bytes.size(); start += piece) {
    const std::size_t size = std::min(piece, bytes.size() - start);
    Stage& stage = acquire(size);
    copy_in_parallel(stage.block->mapped, &bytes[start], size);
    buffer.copy_from(queue_.current().next_command(), *stage.block->buffer, {0, start, size});
    stage.submission = queue_.next_submission();
    // A single piece waits for the work that uses it, which saves a submission.
    if (bytes.size() > piece) {
      queue_.submit();
    } else {
      queue_.count(1, std::ssize(bytes));
    }
  }
}

void Transfers::write_page_table(const PooledBuffer& buffer) {
  const std::vector<VkDeviceAddress> addresses = buffer.page_addresses();
  const std::span bytes = std::as_bytes(std::span(addresses));
  const VkDescriptorBufferInfo table = buffer.range();
  for (std::size_t start = 0; start < bytes.size(); start += inline_bytes) {
    const std::size_t size = std::min(inline_bytes, bytes.size() - start);
    vkCmdUpdateBuffer(queue_.current().next_command(), table.buffer, table.offset + start, size,
                      &bytes[start]);
    queue_.count(1, static_cast<i64>(size));
  }
}

void Transfers::download(const PooledBuffer& buffer, std::span<std::byte> bytes) {
  const std::size_t piece = piece_size(bytes.size());
  std::deque<const Stage*> coming;
  std::size_t requested = 0;
  for (std::size_t start = 0; start < bytes.size(); start += piece) {
    for (; requested < bytes.size() && coming.size() < ring_.size(); requested += piece) {
      const VkBufferCopy copy{requested, 0, std::min(piece, bytes.size() - requested)};
      Stage& stage = acquire(copy.size);
      VkCommandBuffer commands = queue_.current().next_command();
      buffer.copy_to(commands, *stage.block->buffer, copy);
      const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
                                    VK_ACCESS_HOST_READ_BIT};
      vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                           &to_host, 0, nullptr, 0, nullptr);
      // Set first: if submitting fails or is interrupted, the copy still runs later.
      stage.submission = queue_.next_submission();
      queue_.submit();
      coming.push_back(&stage);
    }
    queue_.wait(coming.front()->submission);
    copy_in_parallel(&bytes[start], coming.front()->block->mapped, std::min(piece, bytes.size() - start));
    coming.pop_front();
  }
}

}  // namespace tensel::device::vulkan
