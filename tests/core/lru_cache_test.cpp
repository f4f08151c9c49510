#include "core/lru_cache.h"

#include <gtest/gtest.h>

namespace tensel {
namespace {

TEST(LruCache, EvictsWhatWasUsedLongestAgo) {
  LruCache<int> cache(2);
  cache.insert({1}, 10);
  cache.insert({2}, 20);
  EXPECT_EQ(*cache.find({1}), 10);
  cache.insert({3}, 30);
  EXPECT_EQ(cache.find({2}), nullptr);
  EXPECT_EQ(*cache.find({1}), 10);
  EXPECT_EQ(*cache.find({3}), 30);
}

TEST(LruCache, MakesEachMissingValueOnceEvenPastItsCapacity) {
  LruCache<int> cache(2);
  cache.insert({1}, 10);
  const std::vector<Digest> keys{{2}, {1}, {3}, {2}, {4}};
  const std::vector<int> values = cache.get_all(keys, [](const std::vector<int>& missing) {
    EXPECT_EQ(missing, (std::vector{0, 2, 4}));
    return std::vector{20, 30, 40};
  });
  EXPECT_EQ(values, (std::vector{20, 10, 30, 20, 40}));
  EXPECT_EQ(*cache.find({4}), 40);
}

}  // namespace
}  // namespace tensel
