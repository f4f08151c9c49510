// The array operations as C++ programs write them.
#include <gmock/gmock.h>

#include "tensel/tensel.h"

namespace tensel {
namespace {

using testing::ElementsAre;

TEST(Arrays, CopiesAndViewsOfAHandleSeeAnAssignment) {
  const Tensor x = reshape(arange(0, 6, 1, DType::int32), {2, 3});
  const Tensor earlier = x + 0;
  subscript(x, {1}) *= 10;
  assign(x, {Slice{}, asarray<int>({-1}, {1})}, 7);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(0, 1, 7, 30, 40, 7));
  EXPECT_THAT(earlier.to_vector<int>(), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THROW(x /= 2, TypeError);
}

TEST(Arrays, ACompiledFunctionMayOnlyAssign) {
  const Tensor total = zeros({2});
  const CompiledFunction add = compile([&](const Tensors& arguments) {
    total += arguments[0];
    return Tensors();
  });
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(add(Tensors{linspace(1, 2, 2)}).empty());
  EXPECT_THAT(total.to_vector<float>(), ElementsAre(3, 6));
}

TEST(Arrays, OperationsCompose) {
  const Tensor row = pad(asarray<float>({1, 2}, {2}), {{1, 0}}, Edge::wrap);
  EXPECT_THAT(einsum("ij,j", {stack({row, roll(row, {1})}), row}).to_vector<float>(), ElementsAre(9, 8));
}

}  // namespace
}  // namespace tensel
