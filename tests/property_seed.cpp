// Makes the property tests repeatable. Set RC_PARAMS, as in "seed=7 max_success=100000", for other cases.
#include <gtest/gtest.h>

#include <cstdlib>

namespace {

struct PropertySeed : testing::Environment {
  void SetUp() override { setenv("RC_PARAMS", "seed=1 max_success=400", /*replace=*/0); }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): GoogleTest registers its tests in the same way.
const testing::Environment* const seed = testing::AddGlobalTestEnvironment(new PropertySeed);

}  // namespace
