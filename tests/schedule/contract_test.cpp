// Products and attention on paper devices: that their kernels fit, and that those with matrices are valid.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#include "emit/spirv/emit.h"
#include "ir/interpreter.h"
#include "plan/paper_device.h"

namespace tensel {
namespace {

Target with_matrices(i64 size, i64 subgroup) {
  Target target = ir::full_target();
  target.max_invocations = 1024;
  target.shared_bytes = 49152;
  target.matrix_size = size;
  target.subgroup_size = subgroup;
  return target;
}

std::vector<plan::Launch> launches_for(const Target& target, DType dtype) {
  PaperDevice paper(target);
  const auto input = [&](const Shape& shape) { return paper.input(shape, dtype); };
  const Tensor heads = input({2, 100, 128});
  const std::vector<Tensor> results{
      matmul(input({2048, 512}), input({512, 2048})), matmul(input({7}), input({7, 1001})),
      matmul(input({100001}), input({100001})), nn::conv(input({1, 3, 64, 64}), input({32, 3, 3, 3})),
      nn::attention(heads, heads, heads)};
  return paper.plan(results, {.bake = true}).launches;
}

TEST(Contract, KernelsFitTheLeastDevice) {
  const Target least;
  for (const DType dtype : {DType::float16, DType::float32}) {
    for (const plan::Launch& launch : launches_for(least, dtype))
      EXPECT_EQ(spirv::find_fault(spirv::emit(launch.stage->kernel, least)), "")
          << launch.stage->kernel->name;
  }
}

TEST(Contract, SplitsTheDepthOnlyWhereCoresWouldIdle) {
  Target target = with_matrices(16, 32);
  target.cores = 100;
  PaperDevice paper(target);
  const auto launches = [&](i64 side) {
    const Tensor x = paper.input({side, 8192}, DType::float16);
    return paper.plan({matmul(x, permute_dims(x, {1, 0}))}, {.bake = true}).launches.size();
  };
  EXPECT_EQ(launches(16), 2);
  EXPECT_EQ(launches(4096), 1);
}

TEST(Contract, KernelsWithMatricesAreValid) {
  const char* validator = std::getenv("TENSEL_TEST_SPIRV_VAL");
  if (validator == nullptr)
    GTEST_SKIP() << "TENSEL_TEST_SPIRV_VAL names no spirv-val that knows cooperative matrices";
  for (const Target& target : {with_matrices(16, 32), with_matrices(16, 64), with_matrices(8, 8)}) {
    int checked = 0;
    for (const plan::Launch& launch : launches_for(target, DType::float16)) {
      if (!uses_matrices(*launch.stage->kernel)) continue;
      const std::vector<u32> module = spirv::emit(launch.stage->kernel, target);
      // NOLINTNEXTLINE(bugprone-command-processor): the text is fixed.
      FILE* pipe = popen(R"("$TENSEL_TEST_SPIRV_VAL" --target-env vulkan1.1 -)", "w");
      ASSERT_NE(pipe, nullptr);
      EXPECT_EQ(std::fwrite(module.data(), sizeof(u32), module.size(), pipe), module.size());
      EXPECT_EQ(pclose(pipe), 0) << launch.stage->kernel->name;
      ++checked;
    }
    EXPECT_GE(checked, 3);
  }
}

}  // namespace
}  // namespace tensel
