// Launches that are too long for one submission, and waits that the program interrupts.
#include "device/driver.h"
#include "device/support.h"
#include "tensel/wait.h"

namespace tensel::device {
namespace {

using LongWork = EachApi;

/// The estimate for all launches together.
double instructions_for(const Tensor& tensor, bool bake) {
  const graph::NodePtr root = tensor.node();
  double total = 0;
  for (const plan::Launch& launch :
       root->device->plan(graph::Snapshot(std::span(&root, 1)), {bake, false, {}}).launches) {
    total +=
        instructions_of(launch) * launch.stage->kernel->workgroup_size * launch.groups[0] * launch.groups[1];
  }
  return total;
}

TEST_P(LongWork, TheEstimateFollowsTheLengthOfAProduct) {
  Context context("own", adapter);
  const Tensor a = astype(reshape(counting(512 * 512, 0, Device(context)), {512, 512}), DType::float32);
  eval(a);
  for (const bool bake : {false, true}) {
    const double for_each_term = instructions_for(matmul(a, a), bake) / (512 * 512 * 512);
    EXPECT_GE(for_each_term, 1);
    EXPECT_LE(for_each_term, 16);
    EXPECT_LE(instructions_for(a + a, bake) / (512 * 512), 64);
  }
}

TEST_P(LongWork, AScansPatienceIsNotCountedAsWork) {
  if (adapter.target.gathers()) GTEST_SKIP() << "no workgroup waits for another here";
  // As on a GPU, where a workgroup polls many times before it gives up.
  adapter.target.loop_budget = 0;
  Context context("own", adapter);
  constexpr i64 size = 1 << 20;
  const Tensor sums = cumsum(counting(size, 0, Device(context)), 0, {.dtype = DType::int32});
  EXPECT_LE(instructions_for(sums, true) / size, 500);
}

TEST_P(LongWork, GoesInPartsAndGivesTheSameResult) {
  const auto results = [&](const Adapter& chosen) {
    const Driver driver;
    Context context("own", chosen);
    const Tensor a = reshape(counting(1000 * 8, 0, Device(context)), {1000, 8});
    const Tensor b = reshape(counting(8 * 201, 0, Device(context)), {8, 201});
    std::vector<int> values =
        cumsum(reshape(matmul(a, b), {-1}), 0, {.dtype = DType::int32}).to_vector<int>();
    return std::pair(std::move(values), Driver::submissions());
  };
  const auto [whole, few] = results(adapter);
  adapter.instructions_per_submission = 1 << 18;
  adapter.target.cores = 1;
  // With the second, Vulkan's launches have several rows of workgroups.
  for (const i64 most_groups : {adapter.target.max_groups, i64{7}}) {
    if (!adapter.target.gathers()) adapter.target.max_groups = most_groups;
    const auto [parted, many] = results(adapter);
    EXPECT_TRUE(parted == whole);
    EXPECT_LE(few, 4);
    EXPECT_GE(many, 12);
  }
}

struct Interrupted {};
int waits_left = 0;

TEST_P(LongWork, AnyWaitCanBeInterruptedAndTheDeviceGoesOn) {
  // Transfers of several pieces.
  constexpr i64 size = 3 << 19;
  adapter.instructions_per_submission = 1 << 20;
  adapter.target.cores = 1;
  Context context("own", adapter);
  const Device device(context);
  const std::vector<int> before = iota(size);
  const std::vector<int> after = iota(size, 1);
  int interruptions = 0;
  for (bool finished = false; !finished; ++interruptions) {
    std::optional<Tensor> y;
    waits_left = interruptions;
    set_waiter([](const std::function<bool()>& is_over) {
      if (waits_left-- == 0) throw Interrupted();
      while (!is_over()) continue;
    });
    try {
      y = asarray(before, {size}, device) + 1;
      finished = y->to_vector<int>() == after;
      EXPECT_TRUE(finished);
    } catch (const Interrupted&) {
      // Takes over the staging blocks that the interrupted call was using.
      EXPECT_TRUE(asarray(before, {size}, device).to_vector<int>() == before);
    }
    set_waiter(nullptr);
    ASSERT_TRUE(!y || y->to_vector<int>() == after) << interruptions;
  }
  EXPECT_GT(interruptions, 4);
}

TENSEL_ON_EACH_API(LongWork);

}  // namespace
}  // namespace tensel::device
