// Exports of C++ functions, whose branches on sizes cannot be watched.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "tensel/tensel.h"

namespace tensel {
namespace {

using testing::HasSubstr;

std::string exported(const Function& function, WebRange range, bool branches_on_sizes) {
  const std::filesystem::path folder = std::filesystem::path(testing::TempDir()) /
                                       testing::UnitTest::GetInstance()->current_test_info()->name();
  WebInput input{"x", DType::float32, {5}};
  input.dynamic[0] = range;
  WebOptions options;
  options.backends = {"webgl2"};
  options.device = Device("none");
  options.branches_on_sizes = branches_on_sizes;
  std::string module;
  std::getline(std::ifstream(export_web(function, folder, {input}, options).front()), module, '\0');
  std::filesystem::remove_all(folder);
  return module;
}

Tensors with_rare_branch(const Tensors& in) { return {in[0].size() == 377 ? -in[0] : in[0] + 1}; }

TEST(Export, FindsABranchOnOneExtent) {
  EXPECT_THAT(exported(with_rare_branch, {1, 400}, true), HasSubstr("[[377,377]]"));
}

TEST(Export, TakesAWideRangeOnlyOfAFunctionThatDoesNotBranch) {
  EXPECT_THROW(exported(with_rare_branch, {}, true), ValueError);
  const Function negate = [](const Tensors& in) { return Tensors{-in[0]}; };
  EXPECT_THAT(exported(negate, {1, 1000000}, false), HasSubstr("[1,1000000,1]"));
}

}  // namespace
}  // namespace tensel
