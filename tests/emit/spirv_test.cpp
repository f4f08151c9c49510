// Every kernel family and every row of the scalar table, through the official validator.
#include <gmock/gmock.h>

#include "emit/spirv/emit.h"
#include "ir/interpreter.h"
#include "plan/paper_device.h"

namespace tensel {
namespace {

using testing::HasSubstr;

class Spirv : public testing::TestWithParam<bool> {
 protected:
  /// Returns the assembly.
  std::string expect_valid(const ir::ValidKernel& kernel) {
    const std::vector<u32> module = spirv::emit(kernel, target);
    EXPECT_EQ(spirv::find_fault(module), "") << kernel->name;
    std::string text = spirv::disassemble(module);
    if (!GetParam()) {
      EXPECT_EQ(text.find("OpCapability Shader"), text.rfind("OpCapability")) << text.substr(0, 400);
      EXPECT_EQ(text.find("OpExtension"), std::string::npos) << text.substr(0, 400);
    }
    return text;
  }

  void expect_valid(const Tensor& result, bool bake = false) {
    const plan::Program program = paper.plan({result}, {.bake = bake});
    ASSERT_FALSE(program.launches.empty());
    for (const plan::Launch& launch : program.launches) expect_valid(launch.stage->kernel);
  }

  [[nodiscard]] std::vector<DType> supported(std::vector<DType> dtypes) const {
    if (!target.float64) std::erase(dtypes, DType::float64);
    return dtypes;
  }

  Target target = GetParam() ? ir::full_target() : Target{};
  PaperDevice paper{target};
};

INSTANTIATE_TEST_SUITE_P(Targets, Spirv, testing::Bool(),
                         [](const auto& full) { return full.param ? "full" : "minimal"; });

TEST_P(Spirv, RowsAreValid) {
  using enum DType;
  for (const DType dtype : supported({bool_, int8, int64, uint32, float16, float64})) {
    const Tensor x = paper.input({}, dtype);
    int accepted = 0;
    for (const ElementwiseOp& op : elementwise_ops()) {
      try {
        expect_valid(elementwise(op.name, std::vector<Operand>(op.arity, x)));
        ++accepted;
      } catch (const TypeError& error) {
        EXPECT_THAT(error.what(), HasSubstr("astype"));
      }
    }
    EXPECT_GT(accepted, 40);
  }
}

TEST_P(Spirv, CastsAreValid) {
  const std::vector<DType> dtypes = supported({all_dtypes.begin(), all_dtypes.end()});
  for (const DType from : dtypes) {
    for (const DType to : dtypes) expect_valid(astype(flip(paper.input({3}, from)), to));
  }
}

TEST_P(Spirv, PermutesAndScansAreValid) {
  bool bake = false;
  for (const DType dtype : supported({DType::uint8, DType::float16, DType::int64, DType::float64})) {
    bake = !bake;
    expect_valid(permute_dims(paper.input({30, 70, 90}, dtype, Layout::pack4()), {2, 0, 1}), bake);
    expect_valid(cumprod(paper.input({100001}, dtype)), bake);
    expect_valid(cummax(paper.input({33, 5000}, dtype), 0, {.exclusive = true, .reverse = true}), bake);
  }
}

TEST_P(Spirv, BlursAreValid) {
  for (const int radius : {2, 300}) {
    expect_valid(image::box_blur(paper.input({700, 900, 4}, DType::uint16), radius));
    expect_valid(image::box_blur(paper.input({701, 901, 3}, DType::float16), radius), true);
  }
}

TEST_P(Spirv, ParametersSpillFromPushConstantsToABuffer) {
  for (const int words : {32, 33}) {
    ir::Builder b(target);
    b.kernel().parameter_words = words;
    b.kernel().buffers = {{"out", true}};
    b.store({0}, b.word(0), {b.emit(ir::Op::parameter, ir::Type::u32, {}, words - 1)});
    const std::string text = expect_valid({b.kernel(), "the test"});
    EXPECT_EQ(text.contains("PushConstant"), words == 32);
    EXPECT_EQ(text.contains("Binding 1"), words == 33);
  }
}

TEST_P(Spirv, DriversMayNotFuseFloatArithmetic) {
  const Tensor x = paper.input({});
  EXPECT_THAT(expect_valid(paper.plan({x * x + x}).launches.at(0).stage->kernel), HasSubstr("NoContraction"));
}

TEST_P(Spirv, TheValidatorNoticesAModuleCutShort) {
  std::vector<u32> module = spirv::emit({ir::Kernel{}, "the test"}, target);
  EXPECT_EQ(spirv::find_fault(module), "");
  module.pop_back();
  EXPECT_THAT(spirv::find_fault(module), HasSubstr("OpFunctionEnd"));
}

}  // namespace
}  // namespace tensel
