// What the tests of the runtime share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "device/context.h"
#include "device/settings.h"
#include "tensel/tensel.h"

namespace tensel {

inline std::vector<int> iota(i64 count, int first = 0) {
  std::vector<int> values(count);
  std::ranges::iota(values, first);
  return values;
}

inline Tensor counting(i64 count, int first = 0, const OptionalDevice& device = {}) {
  return asarray(iota(count, first), {count}, device);
}

template <class Exception>
auto fails_with(const std::string& part) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(part));
}

/// The default device opened once more, with its own memory, caches and counters, and with the least limits.
class OwnDevice : public testing::Test {
 protected:
  static device::Adapter minimal_adapter() {
    device::Adapter adapter = default_device().context().adapter;
    adapter.target = device::minimal_target(adapter.target);
    return adapter;
  }

  device::Context context{"own", minimal_adapter()};
  Device device{context};
};

/// For a suite that runs on the best device of each API, which its tests open for themselves.
class EachApi : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const device::Context* found = device::find_context(GetParam());
    if (found == nullptr) GTEST_SKIP() << "there is no such device";
    adapter = found->adapter;
  }

  device::Adapter adapter;
};

#define TENSEL_ON_EACH_API(suite)                                      \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("vulkan", "gles"), \
                           [](const auto& run) { return run.param; })

}  // namespace tensel
