// Batching, replay and launch parameters.
#include "device/vulkan/queue.h"

#include "device/support.h"

namespace tensel::device::vulkan {
namespace {

class Batches : public testing::Test {
 protected:
  void queue_command(i64 bytes) {
    queue.current().next_command();
    queue.count(1, bytes);
  }

  // First, as it loads the functions.
  VkInstance loaded = instance();
  Gpu gpu{
      *PhysicalDevice::describe(loaded, list<VkPhysicalDevice>(vkEnumeratePhysicalDevices, loaded).front())};
  Opening opening;
  Queue queue{gpu, opening};
};

TEST_F(Batches, EndAtALimitOfCommands) {
  for (i64 i = 0; i < 2 * Queue::most_batch_commands + 1; ++i) queue_command(1);
  EXPECT_EQ(queue.submit(), 3);
}

TEST_F(Batches, EndAtALimitOfBytes) {
  for (int i = 0; i < 100; ++i) queue_command(Queue::most_batch_bytes / 2);
  EXPECT_EQ(queue.submit(), 50);
  queue.drain();
  EXPECT_TRUE(queue.is_idle());
}

TEST_F(Batches, StayWholeWhileHeld) {
  queue.hold(true);
  for (int i = 0; i < 10; ++i) {
    queue_command(Queue::most_batch_bytes);
    queue.offer();
  }
  EXPECT_EQ(queue.submit(), 1);
}

TEST_F(Batches, KeepWhatTheyUseUntilTheyHaveRun) {
  const auto object = std::make_shared<int>();
  queue.current().keep(object);
  queue.submit();
  EXPECT_EQ(object.use_count(), 2);
  queue.drain();
  EXPECT_EQ(object.use_count(), 1);
}

using Commands = OwnDevice;

TEST_F(Commands, RunInOrderOverManyBatches) {
  const CompiledFunction next = compile([](const Tensors& in) { return Tensors{flip(in[0]) + 1}; });
  Tensor x = counting(64, 0, device);
  for (int i = 0; i < 500; ++i) eval(x = flip(next(x)) + 1);
  EXPECT_EQ(x.to_vector<int>(), iota(64, 1000));
  EXPECT_EQ(context.dispatches(), 1000);
}

TEST_F(Commands, ALongProgramIsReplayedInParts) {
  const CompiledFunction f = compile([](const Tensors& in) {
    Tensor x = in[0];
    for (int i = 0; i < 300; ++i) x = cummax(x + 1);
    return Tensors{x};
  });
  for (int first = 0; first < 3; ++first)
    EXPECT_EQ(f(counting(5, first, device)).to_vector<int>(), iota(5, first + 300));
  EXPECT_GT(context.dispatches(), 3 * Queue::most_batch_commands);
}

TEST_F(Commands, ParametersSpillToABuffer) {
  const auto add = [](const Tensors& in) {
    Tensor sum = in[0];
    for (int i = 1; i < length(in); ++i) sum = sum + in[i];
    return Tensors{sum};
  };
  const CompiledFunction compiled = compile(add);
  {
    // Two words each: 160 bytes.
    constexpr int scalars = 20;
    Tensors results;
    const Tensor x = asarray<i64>({0, 1}, {2}, device);
    for (int i = 0; i < 6; ++i) {
      Tensors arguments{x};
      for (int k = 0; k < scalars; ++k)
        arguments.push_back(full({}, i64{i % 2 + k} << 30, DType::int64, device));
      ASSERT_THAT(explain(compiled, arguments).kernels.at(0).source("spirv"),
                  testing::HasSubstr("OpTypePointer Uniform"));
      results.push_back((i < 4 ? compiled(arguments) : add(arguments)).front());
      eval(results.back());
    }
    for (int i = 0; i < 6; ++i) {
      const i64 sum = i64{190 + scalars * (i % 2)} << 30;
      EXPECT_THAT(results[i].to_vector<i64>(), testing::ElementsAre(sum, sum + 1));
    }
  }
  EXPECT_EQ(context.backend().bytes_in_use(), 0);
}

TEST_F(Commands, AReplayFollowsScalarsAndBuffers) {
  const CompiledFunction f = compile([](const Tensors& in) { return Tensors{in[0] - in[1] + in[2]}; });
  const Tensors x{counting(4, 0, device), counting(4, 10, device)};
  // More variants than the cache of recordings holds.
  for (int i = 0; i < 600; ++i) {
    const int first = i % 2;
    const Tensor scalar = full({}, i64{i / 2 % 150}, DType::int32, device);
    ASSERT_THAT(f(x[first], x[1 - first], scalar).to_vector<int>(),
                testing::Each(20 * first - 10 + i / 2 % 150));
  }
}

TEST_F(Commands, APipelineOutlivesItsOwnersWhileQueued) {
  Backend& backend = context.backend();
  const Tensor x = counting(4, 0, device);
  for (int round = 0; round < 2; ++round) {
    const graph::NodePtr root = (x + x).node();
    const plan::Program program = context.plan(graph::Snapshot(std::span(&root, 1)), {true, false, {}});
    const plan::Launch& launch = program.launches.at(0);
    const BufferPtr out = backend.allocate(program.allocations.at(0));
    backend.synchronize();
    backend.run(std::vector{Command{backend.compile(launch.stage->kernel, false),
                                    {x.node()->buffer.get(), out.get()},
                                    {},
                                    launch.groups,
                                    launch.parameters}},
                true);
    std::vector<int> values(4);
    backend.download(*out, std::as_writable_bytes(std::span(values)));
    EXPECT_THAT(values, testing::ElementsAre(0, 2, 4, 6));
    backend.upload(*out, std::vector<std::byte>(16));
  }
}

}  // namespace
}  // namespace tensel::device::vulkan
