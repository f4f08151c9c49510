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

std::size_t piece_size(std::size_t bytes) {
  return std::clamp(std::bit_ceil(bytes) / 4, smallest_piece, largest_piece);
}

void copy_in_parallel(std::byte* to, const std::byte* from, std::size_t bytes) {
  // Shares of whole huge pages keep threads from faulting on the same one.
  const std::size_t share = std::clamp(std::bit_floor(bytes) / 16, thread_share, std::size_t{2} << 20);
  parallel_for(static_cast<int>((bytes + share - 1) / share), [&](int i) {
    const std::size_t start = i * share;
    std::memcpy(to + start, from + start, std::min(share, bytes - start));
  });
}

}  // namespace

Transfers::Stage& Transfers::acquire(std::size_t bytes) {
  Stage& stage = ring_.at(next_++ % ring_.size());
  queue_.wait(stage.submission);
  const i64 wanted = std::max(ceil_pow2(static_cast<i64>(bytes)), i64{1} << 16);
  if (!stage.block || stage.block->bytes < wanted)
    stage.block = std::make_unique<Block>(gpu_, wanted, Block::Use::staging);
  return stage;
}

void Transfers::upload(const PooledBuffer& buffer, std::span<const std::byte> bytes) {
  const VkDescriptorBufferInfo range = buffer.range();
  if (bytes.empty()) return;
  if (bytes.size() <= inline_bytes) {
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
    const VkBufferCopy copy{0, range.offset + start, size};
    vkCmdCopyBuffer(queue_.current().next_command(), *stage.block->buffer, range.buffer, 1, &copy);
    stage.submission = queue_.next_submission();
    // A single piece waits for the work that uses it, which saves a submission.
    if (bytes.size() > piece) {
      queue_.submit();
    } else {
      queue_.count(1, std::ssize(bytes));
    }
  }
}

void Transfers::download(const PooledBuffer& buffer, std::span<std::byte> bytes) {
  const VkDescriptorBufferInfo range = buffer.range();
  const std::size_t piece = piece_size(bytes.size());
  std::deque<const Stage*> coming;
  std::size_t requested = 0;
  for (std::size_t start = 0; start < bytes.size(); start += piece) {
    for (; requested < bytes.size() && coming.size() < ring_.size(); requested += piece) {
      const VkBufferCopy copy{range.offset + requested, 0, std::min(piece, bytes.size() - requested)};
      Stage& stage = acquire(copy.size);
      VkCommandBuffer commands = queue_.current().next_command();
      vkCmdCopyBuffer(commands, range.buffer, *stage.block->buffer, 1, &copy);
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
