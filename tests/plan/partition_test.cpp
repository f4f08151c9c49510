// Where graphs are cut into kernels.
#include <gmock/gmock.h>

#include <set>

#include "plan/paper_device.h"

namespace tensel {
namespace {

using testing::ElementsAre;

class Partition : public testing::Test {
 protected:
  std::vector<std::string> kernels(const std::vector<Tensor>& outputs) {
    std::vector<std::string> names;
    for (const plan::Launch& launch : paper.plan(outputs).launches)
      names.push_back(launch.stage->kernel->name);
    return names;
  }

  PaperDevice paper;
  Tensor x = paper.input({6, 10});
};

TEST_F(Partition, ViewsCastsAndArithmeticShareAKernel) {
  const Tensor y = astype(relu(flip(x) * x + 1), DType::float16);
  EXPECT_THAT(kernels({to_layout(reshape(permute_dims(y, {1, 0}), {4, 15}), Layout::pack4())}),
              ElementsAre("map"));
}

TEST_F(Partition, AScanAbsorbsItsPrologueAndItsEpilogue) {
  const Tensor scanned = cumsum(permute_dims(relu(x * 2 + 1), {1, 0}), 1);
  EXPECT_THAT(kernels({permute_dims(scanned * scanned, {1, 0}) + x}), ElementsAre("scan"));
  EXPECT_THAT(kernels({slice(scanned, {Slice{.step = -2}})}), ElementsAre("scan"));
}

TEST_F(Partition, ABlurAbsorbsItsPrologueAndItsEpilogue) {
  EXPECT_EQ(kernels({astype(image::box_blur(x * 255, 2) + 0.5, DType::uint8)}).size(), 1);
}

TEST_F(Partition, AnEpilogueThatNeedsAnElementTwiceRunsAfterwards) {
  const Tensor scanned = cumsum(x, 1);
  EXPECT_THAT(kernels({scanned + flip(scanned)}), ElementsAre("scan", "map"));
  EXPECT_THAT(kernels({broadcast_to(scanned, {3, 6, 10}) + 1}), ElementsAre("scan", "map"));
}

TEST_F(Partition, AScanWithSeveralUsersRunsOnce) {
  const Tensor scanned = cumsum(x, 1);
  EXPECT_THAT(kernels({scanned + 1, scanned * 2}), ElementsAre("scan", "map"));
  EXPECT_THAT(kernels({scanned, scanned * 2}), ElementsAre("scan", "map"));
  EXPECT_THAT(kernels({cumsum(x, 0) + scanned}), ElementsAre("scan", "scan"));
}

TEST_F(Partition, WorkThatSeveralKernelsNeedStaysWithItsAnchor) {
  const Tensor y = relu(cumsum(x, 1) + x);
  const plan::Program program = paper.plan({cumsum(y, 0), cummax(y, 0)});
  EXPECT_THAT(program.launches.front().operations, testing::Contains("maximum"));
  EXPECT_EQ(program.launches.size(), 3);
}

TEST_F(Partition, ResultsOfOneShapeShareAMap) {
  const Tensor both = exp(x);
  EXPECT_THAT(kernels({both + 1, both * 2, x > 0}), ElementsAre("map"));
  EXPECT_THAT(kernels({x + 1, permute_dims(x, {1, 0}) + 1}), ElementsAre("map", "map"));
}

TEST(PartitionLayouts, AnIntermediateKeepsTheOrderThatItComesIn) {
  PaperDevice paper;
  Tensor y = permute_dims(paper.input({512, 1024}), {1, 0});
  for (int i = 0; i < 150; ++i) y = y * y;
  const plan::Program program = paper.plan({permute_dims(y, {1, 0})});
  ASSERT_EQ(program.launches.size(), 2);
  for (const plan::Launch& launch : program.launches) EXPECT_EQ(launch.stage->kernel->name, "map");
}

TEST_F(Partition, AChainOf100000StepsIsCutIntoFewKindsOfKernel) {
  Tensor y = x;
  for (int i = 0; i < 100000; ++i) y = y + x;
  const plan::Program program = paper.plan({y});
  std::set<std::string> kinds;
  for (const plan::Launch& launch : program.launches) kinds.insert(launch.stage->digest.hex());
  EXPECT_GT(program.launches.size(), 100);
  EXPECT_LT(program.launches.size(), 2000);
  EXPECT_LE(kinds.size(), 3);
  EXPECT_EQ(program.allocations.size(), 2);
}

TEST_F(Partition, ViewsThatDoubleThePathsDoNotDoubleTheCode) {
  Tensor y = x;
  for (int i = 0; i < 40; ++i) y = y + flip(y, {{i % 2}});
  const plan::Program program = paper.plan({y});
  EXPECT_LE(program.launches.size(), 40);
  for (const plan::Launch& launch : program.launches) EXPECT_LT(launch.stage->kernel->code.size(), 5000);
}

TEST(PartitionByBindings, NoKernelBindsMoreThanTheTargetAllows) {
  for (const i64 bindings : {4, 5, 8}) {
    PaperDevice paper({.max_bindings = bindings});
    Tensor sum = paper.input({100000});
    for (int i = 1; i < 32; ++i) sum = sum + paper.input({100000});
    for (const Tensor& output : {sum, cumsum(sum) * paper.input({100000}) + paper.input({100000})}) {
      const plan::Program program = paper.plan({output});
      for (const plan::Launch& launch : program.launches) EXPECT_LE(length(launch.buffers), bindings);
      // A full kernel takes the sum so far and bindings - 2 new terms.
      EXPECT_LE(length(program.launches), ceil_div(31, bindings - 2) + 2);
    }
  }
}

}  // namespace
}  // namespace tensel
