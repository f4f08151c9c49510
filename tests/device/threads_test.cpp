// Threads that share a device and what is made on it. These are the tests to run under ThreadSanitizer.
#include <thread>

#include "device/driver.h"
#include "device/support.h"

namespace tensel::device {
namespace {

using Threads = EachApi;

void on_threads(const std::function<void(int)>& work) {
  constexpr int count = 8;
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int t = 0; t < count; ++t) threads.emplace_back(work, t);
}

TEST_P(Threads, ShareADeviceAFunctionAndTransfers) {
  Context context("own", adapter);
  const Device device(context);
  const Tensor lazy = counting(1, 99, device) + 1;
  const CompiledFunction f = compile([&](const Tensors& in) { return Tensors{in[0] + lazy}; });
  on_threads([&](int t) {
    for (int i = 0; i < 20; ++i) {
      // The large one is copied by the pool's threads.
      const i64 size = i == t ? 300'000 : 3 + i % 2;
      EXPECT_TRUE(f(counting(size, t, device)).to_vector<int>() == iota(size, t + 100));
    }
  });
}

TEST_P(Threads, ShareAModel) {
  // y = Add(x, x), for int32 of any shape, at opset 17.
  const auto field = [](char tag, const std::string& body) {
    return tag + (static_cast<char>(body.size()) + body);
  };
  const auto port = [&](const char* name) {
    return field(0x0a, name) + field(0x12, field(0x0a, "\x08\x06"));
  };
  const std::string node = field(0x0a, "x") + field(0x0a, "x") + field(0x12, "y") + field(0x22, "Add");
  const std::string file = "\x08\x08" +
                           field(0x3a, field(0x0a, node) + field(0x5a, port("x")) + field(0x62, port("y"))) +
                           field(0x42, "\x10\x11");
  Context context("own", adapter);
  const Device device(context);
  const Model model({{"", std::as_bytes(std::span(file))}}, {.device = device});
  on_threads([&](int t) {
    for (int i = 0; i < 12; ++i) {
      const i64 size = 2 + (i + t) % 6;
      const Tensor x = asarray(std::vector(size, t), {size}, device);
      EXPECT_EQ(model.call({x}).at(0).to_vector<int>(), std::vector(size, 2 * t));
    }
  });
}

TEST_P(Threads, GetARightResultOrAnErrorWhenTheDeviceIsLost) {
  const Driver driver;
  Context context("own", adapter);
  const Device device(context);
  const CompiledFunction f = compile([](const Tensors& in) { return Tensors{in[0] + 1}; });
  const auto computes = [&](int t) { return f(counting(4, t, device)).to_vector<int>() == iota(4, t + 1); };
  std::atomic<int> errors = 0;
  Driver::inject(Driver::Fault::loss, 60);
  on_threads([&](int t) {
    for (int i = 0; i < 20; ++i) {
      try {
        EXPECT_TRUE(computes(t));
      } catch (const DeviceError&) {
        ++errors;
      }
    }
  });
  EXPECT_THAT(errors.load(), testing::AllOf(testing::Ge(1), testing::Le(8)));
  EXPECT_TRUE(computes(0));
}

TENSEL_ON_EACH_API(Threads);

}  // namespace
}  // namespace tensel::device
