#include "graph/node.h"

#include <gtest/gtest.h>

namespace tensel::graph {
namespace {

NodePtr node_of(std::vector<NodePtr> inputs) {
  return std::make_shared<Node>(nullptr, DType::float32, Shape(), Layout(), Convert{}, std::move(inputs));
}

TEST(Node, FreesADeepGraphWithSharedInputs) {
  NodePtr earlier = node_of({});
  NodePtr last = node_of({earlier});
  const std::weak_ptr<Node> first = earlier;
  for (int i = 0; i < 200'000; ++i) {
    NodePtr next = node_of({last, earlier, last});
    earlier = std::exchange(last, std::move(next));
  }
  earlier.reset();
  last.reset();
  EXPECT_TRUE(first.expired());
}

TEST(Node, LeavesANodeWithAnotherOwnerWhole) {
  const NodePtr kept = node_of({node_of({})});
  node_of({node_of({kept}), kept}).reset();
  EXPECT_EQ(kept.use_count(), 1);
  ASSERT_EQ(kept->inputs.size(), 1U);
  EXPECT_NE(kept->inputs[0], nullptr);
}

}  // namespace
}  // namespace tensel::graph
