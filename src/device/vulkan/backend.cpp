// Runs commands on a Vulkan device.
#include "device/vulkan/backend.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "core/fail.h"
#include "core/lru_cache.h"
#include "device/settings.h"
#include "device/vulkan/foreign.h"
#include "device/vulkan/image.h"
#include "device/vulkan/pipeline.h"
#include "device/vulkan/shared.h"
#include "device/vulkan/transfer.h"

namespace tensel::device::vulkan {
namespace {

// Each further command buffer in a submission costs NVIDIA's devices 4 microseconds, so a short program that
// joins a batch is recorded again.
constexpr i64 fewest_replayed_commands = 8;
// The most that one command can write into a buffer.
constexpr i64 most_spilled_bytes = 65536;

/// What the command counts for in a batch.
i64 bytes_of(const Command& command) {
  i64 bytes = 0;
  for (const Buffer* buffer : command.buffers) bytes += PooledBuffer::of(*buffer).bytes();
  return std::max(bytes, Queue::bytes_per_workgroup * command.groups[0] * command.groups[1]);
}

const KernelPipeline& pipeline_of(const Command& command) {
  return static_cast<const KernelPipeline&>(*command.pipeline);
}

Digest replay_key(std::span<const Command> commands) {
  Digester digester;
  for (const Command& command : commands) {
    digester << pipeline_of(command).digest << command.groups[0] << command.groups[1] << command.first[0]
             << command.first[1] << command.parameters;
    for (const auto* buffers : {&command.buffers, &command.cleared}) {
      digester << buffers->size();
      for (const Buffer* buffer : *buffers)
        digester << PooledBuffer::of(*buffer).id() << PooledBuffer::of(*buffer).bytes();
    }
  }
  return digester.digest();
}

/// What buffers and pipelines need until the last of them goes.
struct OpenGpu : Opening {
  OpenGpu(const PhysicalDevice& physical, std::function<void()> drain)
      : gpu(physical), memory(gpu, std::move(drain)) {}

  Gpu gpu;
  MemoryPool memory;
};

class VulkanBackend final : public Backend {
 public:
  VulkanBackend(const PhysicalDevice& physical, const Target& target)
      : open_(std::make_shared<OpenGpu>(physical, [this] { drain_unless_lost(); })), target_(target) {
    opening = open_;
  }
  VulkanBackend(const VulkanBackend&) = delete;
  VulkanBackend& operator=(const VulkanBackend&) = delete;
  ~VulkanBackend() override {
    vkQueueWaitIdle(gpu_.queue);
    opening->is_lost = true;
    memory_.trim();
  }

  BufferPtr allocate(i64 bytes) override {
    return own(with_room([&] {
      if (!target_.is_paged(bytes)) return memory_.allocate(bytes);
      BufferPtr buffer = memory_.allocate_pages(bytes, target_.page_bytes);
      transfers_.write_page_table(PooledBuffer::of(*buffer));
      return buffer;
    }));
  }
  [[nodiscard]] i64 bytes_in_use() const override { return memory_.bytes_in_use(); }
  void trim() override {
    memory_.trim();
    transfers_.trim();
    replays_.clear();
  }

  void upload(const Buffer& buffer, std::span<const std::byte> bytes) override {
    with_room([&] { transfers_.upload(PooledBuffer::of(buffer), bytes); });
  }
  void download(const Buffer& buffer, std::span<std::byte> bytes) override {
    with_room([&] {
      settle(queue_, PooledBuffer::of(buffer));
      transfers_.download(PooledBuffer::of(buffer), bytes);
    });
  }

  BufferPtr copy(const Buffer& buffer) override {
    settle(queue_, PooledBuffer::of(buffer));
    const PooledBuffer& from = PooledBuffer::of(buffer);
    BufferPtr copy = allocate(from.bytes());
    from.copy_to(queue_.current().next_command(), PooledBuffer::of(*copy));
    queue_.count(1, 2 * from.bytes());
    return copy;
  }

  PipelinePtr compile(const ir::ValidKernel& kernel, bool in_parts) override {
    check_parameters(
        *kernel, std::min<i64>(most_spilled_bytes, gpu_.physical.properties.limits.maxUniformBufferRange));
    return own(std::make_shared<KernelPipeline>(gpu_, disk_, kernel, target_, in_parts));
  }

  void run(std::span<const Command> commands, bool repeats) override {
    for (const Command& command : commands) {
      for (const Buffer* buffer : command.buffers) settle(queue_, PooledBuffer::of(*buffer));
    }
    while (!commands.empty()) {
      // A long program goes in parts that each fit in a batch.
      i64 count = 0;
      i64 bytes = 0;
      double effort = 0;
      while (count < std::min<i64>(length(commands), Queue::most_batch_commands) &&
             bytes < Queue::most_batch_bytes && effort < 1) {
        effort += commands[count].effort;
        bytes += bytes_of(commands[count++]);
      }
      const auto part = commands.first(count);
      if (repeats && (count >= fewest_replayed_commands || queue_.is_idle())) {
        queue_.append(replays_.get(replay_key(part), [&] { return record_for_replay(part); }));
      } else {
        for (const Command& command : part) record(queue_.current(), command);
      }
      queue_.count(count, bytes, effort);
      commands = commands.subspan(count);
    }
    queue_.offer();
  }

  PipelinePtr load(const ForeignShader& shader) override {
    return own(std::make_shared<ForeignPipeline>(gpu_, disk_, shader));
  }
  void dispatch(const ForeignCommand& command) override { foreign_.dispatch(command); }

  void synchronize() override { queue_.drain(); }

  void ping() override {
    queue_.append(replays_.get(replay_key({}), [&] { return record_for_replay({}); }));
    queue_.drain();
  }

  double time(const std::function<void()>& work) override {
    queue_.drain();
    if (gpu_.physical.timestamp_bits == 0) {
      const auto start = std::chrono::steady_clock::now();
      work();
      queue_.drain();
      return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    }
    const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = 2};
    const auto queries = std::make_shared<const Owned<VkQueryPool>>(
        gpu_.device, vkCreateQueryPool, vkDestroyQueryPool, info, "making a timer");
    const auto stamp = [&](u32 query) {
      queue_.current().keep(queries);
      VkCommandBuffer commands = queue_.current().next_command();
      if (query == 0) vkCmdResetQueryPool(commands, **queries, 0, 2);
      vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, **queries, query);
    };
    {
      // Submitted all at once, so that the device never waits for the host between the stamps.
      queue_.hold(true);
      const std::unique_ptr<Queue, void (*)(Queue*)> release(&queue_,
                                                             [](Queue* queue) { queue->hold(false); });
      stamp(0);
      work();
      stamp(1);
    }
    queue_.drain();
    std::array<u64, 2> ticks{};
    queue_.check(vkGetQueryPoolResults(gpu_.device, **queries, 0, 2, sizeof ticks, ticks.data(), sizeof(u64),
                                       VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                 "reading a timer");
    const u64 elapsed = (ticks[1] - ticks[0]) & (~u64{0} >> (64 - gpu_.physical.timestamp_bits));
    return static_cast<double>(elapsed) * gpu_.physical.properties.limits.timestampPeriod / 1e6;
  }

  BufferPtr borrow(const VkDescriptorBufferInfo& range) { return own(memory_.borrow(range)); }
  VkDescriptorBufferInfo expose(const PooledBuffer& buffer) {
    settle(queue_, buffer);
    return buffer.range();
  }
  void hand_over() {
    const VkMemoryBarrier to_all{
        VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
        VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(queue_.current().commands(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_all, 0,
                         nullptr, 0, nullptr);
    queue_.submit();
  }

 private:
  template <class Made>
  std::shared_ptr<Made> own(std::shared_ptr<Made> made) const {
    made->opening = opening;
    return made;
  }

  void drain_unless_lost() {
    if (!is_lost()) queue_.drain();
  }

  RecordingPtr record_for_replay(std::span<const Command> commands) {
    RecordingPtr recording = queue_.record(true);
    for (const Command& command : commands) record(*recording, command);
    recording->end();
    return recording;
  }

  void record(Recording& recording, const Command& command) {
    const KernelPipeline& pipeline = pipeline_of(command);
    recording.keep(command.pipeline);
    std::vector<VkDescriptorBufferInfo> ranges;
    for (const Buffer* buffer : command.buffers) {
      const PooledBuffer& own = PooledBuffer::of(*buffer);
      expect(own.is_paged() == pipeline.paged[ranges.size()], "a kernel knows which buffers are in pages");
      ranges.push_back(own.range());
    }
    std::vector<u32> parameters = command.parameters;
    parameters.resize(round_up(length(parameters), 4));
    const u32 parameter_bytes = 4 * length(parameters);
    if (pipeline.spills) {
      ranges.push_back({*spill_.buffer, 0, parameter_bytes});
      vkCmdUpdateBuffer(recording.next_command(), ranges.back().buffer, ranges.back().offset, parameter_bytes,
                        parameters.data());
    }
    for (const Buffer* buffer : command.cleared) PooledBuffer::of(*buffer).clear(recording.next_command());

    VkDescriptorSet set = recording.allocate_set(*pipeline.set_layout, length(command.buffers));
    std::vector<VkWriteDescriptorSet> writes;
    for (u32 i = 0; i < ranges.size(); ++i) {
      const auto type =
          i < command.buffers.size() ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
      writes.push_back({.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                        .dstSet = set,
                        .dstBinding = i,
                        .descriptorCount = 1,
                        .descriptorType = type,
                        .pBufferInfo = &ranges[i]});
    }
    vkUpdateDescriptorSets(gpu_.device, static_cast<u32>(writes.size()), writes.data(), 0, nullptr);

    VkCommandBuffer commands = recording.next_command();
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline.pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline.layout, 0, 1, &set, 0,
                            nullptr);
    if (!pipeline.spills && parameter_bytes > 0) {
      vkCmdPushConstants(commands, *pipeline.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, parameter_bytes,
                         parameters.data());
    }
    if (const auto [x, y] = command.first; x == 0 && y == 0) {
      vkCmdDispatch(commands, command.groups[0], command.groups[1], 1);
    } else {
      vkCmdDispatchBase(commands, x, y, 0, command.groups[0], command.groups[1], 1);
    }
  }

  std::shared_ptr<OpenGpu> open_;
  const Gpu& gpu_ = open_->gpu;
  MemoryPool& memory_ = open_->memory;
  Target target_;
  DiskCache disk_{settings().cache_folder};
  /// Parameters that do not fit in push constants. Commands run one after another, so they can all share it.
  Block spill_{gpu_, most_spilled_bytes, Block::Use::device};
  Queue queue_{gpu_, *open_};
  Transfers transfers_{gpu_, queue_};
  ForeignDispatcher foreign_{gpu_, queue_};
  /// Keyed by everything that a recording holds, so a hit needs no patching.
  LruCache<RecordingPtr> replays_{128};
};

int preference(const PhysicalDevice& physical) {
  switch (physical.properties.deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return 0;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return 1;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return 3;
    default: return 2;
  }
}

}  // namespace

Adapter adapter_of(const PhysicalDevice& physical) {
  const auto open = [physical](const Target& target) {
    return std::make_unique<VulkanBackend>(physical, target);
  };
  Adapter adapter{"vulkan", physical.properties.deviceName,
                  physical.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU, physical.target, open};
  // Its cores are several times as fast as an integrated GPU's, and many more.
  if (physical.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
    adapter.instructions_per_submission = 0x1p34 * static_cast<double>(physical.target.cores);
  return adapter;
}

BufferPtr borrow(Backend& backend, const VkDescriptorBufferInfo& range) {
  return static_cast<VulkanBackend&>(backend).borrow(range);
}

VkDescriptorBufferInfo expose(Backend& backend, const Buffer& buffer) {
  return static_cast<VulkanBackend&>(backend).expose(PooledBuffer::of(buffer));
}

void hand_over(Backend& backend) { static_cast<VulkanBackend&>(backend).hand_over(); }

std::vector<Adapter> find_adapters() {
  if (instance() == VK_NULL_HANDLE) return {};
  std::multimap<int, PhysicalDevice> found;
  for (VkPhysicalDevice handle : list<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance())) {
    if (auto physical = PhysicalDevice::describe(instance(), handle))
      found.emplace(preference(*physical), *physical);
  }

  std::vector<Adapter> adapters;
  for (const auto& ranked : found) adapters.push_back(adapter_of(ranked.second));
  return adapters;
}

}  // namespace tensel::device::vulkan
