// Running out of memory and losing the device, at each call into the driver in turn.
#include <set>

#include "device/driver.h"
#include "device/support.h"

namespace tensel::device {
namespace {

using testing::HasSubstr;
using Fault = Driver::Fault;

// Too long to travel within a command buffer.
constexpr i64 size = 5000;

/// Things that a program keeps between calls, and a call that reaches every part of a back end.
class Session {
 public:
  explicit Session(const Adapter& adapter) : context("own", adapter) {}

  void work() {
    if (!x) x = counting(size, 0, device);
    EXPECT_EQ(next(*x).to_vector<int>(), iota(size, 1));
    if (context.adapter.api == "vulkan") sample();
    context.time([&] { (void)next(*x); });
  }

  /// A dispatch that throws has not run, and one that returns has run once.
  void sample() {
    if (!total) total = counting(1, 0, device);
    const Tensor before = total->snapshot();
    const Tensor picture = asarray(iota(2), {1, 2, 1}, device);
    add.dispatch(
        {.groups = {1, 1, 1}, .bindings = {{"Total", *total}, {"picture", std::pair(picture, Sampler())}}});
    ++dispatched;
  }

  void expect_intact() const {
    if (x) {
      EXPECT_EQ(x->to_vector<int>(), iota(size));
    }
    if (total) {
      EXPECT_EQ(total->to_vector<int>(), iota(1, dispatched));
    }
  }

  void drop_tensors() {
    x = total = std::nullopt;
    dispatched = 0;
  }

  Context context;
  Device device{context};
  CompiledFunction next = compile([](const Tensors& in) { return Tensors{in[0] + 1}; });
  SpirvModule add = SpirvModule::from_glsl(R"(#version 450
      layout(binding = 0) buffer Total { int total; };
      layout(binding = 1) uniform isampler2D picture;
      void main() { total += texelFetch(picture, ivec2(1, 0), 0).x; })");
  std::optional<Tensor> x;
  std::optional<Tensor> total;
  int dispatched = 0;
};

class Failures : public EachApi {
 protected:
  /// Nearly all that the driver wraps: whether a fence is polled or used again depends on timing.
  [[nodiscard]] std::size_t fallible_functions() const { return adapter.api == "vulkan" ? 24 : 13; }

  /// Returns the functions that failed.
  std::set<std::string> fail_each_call(Fault fault) {
    // So that this small work takes the path of long work too.
    adapter.instructions_per_submission = 1;
    std::set<std::string> all;
    for (int calls = 0; !HasFailure(); ++calls) {
      const std::string struck = fail_call(fault, calls);
      if (struck.empty()) break;
      all.insert(struck);
    }
    return all;
  }

  std::string fail_call(Fault fault, int calls) {
    const Driver driver;
    std::optional<Session> session(std::in_place, adapter);
    std::string error;
    bool is_lost = false;
    Driver::inject(fault, calls);
    try {
      session->work();
    } catch (const MemoryError& thrown) {
      error = thrown.what();
    } catch (const DeviceError& thrown) {
      error = thrown.what();
      is_lost = true;
    }
    std::string struck = Driver::heal();
    SCOPED_TRACE(testing::Message() << "call " << calls << ", " << struck << ": " << error);
    if (is_lost) {
      EXPECT_THAT(error, HasSubstr("the device was lost"));
      // These tell of commands that were accepted earlier.
      const std::set<std::string> late{"vkEndCommandBuffer", "flush", "client_wait_sync", "finish"};
      EXPECT_TRUE(fault != Fault::one_allocation || late.contains(struck));
      EXPECT_TRUE(fault == Fault::loss || error.contains("out of memory"));
      expect_lost(*session);
      session->drop_tensors();
    } else {
      EXPECT_TRUE(fault != Fault::loss || struck.empty());
      EXPECT_THAT(error, testing::AnyOf("", HasSubstr("out of memory")));
      session->expect_intact();
    }
    session->work();
    session->drop_tensors();
    EXPECT_EQ(session->context.backend().bytes_in_use(), 0);
    session->context.backend().trim();
    // Only Vulkan's buffer of parameters is left, and only one program for OpenGL ES.
    EXPECT_LE(Driver::live_bytes(), 1 << 16);
    if (adapter.api == "gles") {
      EXPECT_EQ(Driver::live_objects(), 1);
    }
    session.reset();
    if (adapter.api == "vulkan") {
      EXPECT_EQ(Driver::live_objects(), 0);
    }
    return struck;
  }

  static void expect_lost(const Session& session) {
    if (!session.x) return;
    EXPECT_THAT([&] { (void)session.x->to_vector<int>(); }, fails_with<DeviceError>("make the tensor"));
    EXPECT_THAT([&] { (void)session.next(*session.x); }, fails_with<DeviceError>("make the tensor"));
  }
};

TEST_P(Failures, AnAllocationFailsOnce) {
  EXPECT_GE(fail_each_call(Fault::one_allocation).size(), fallible_functions());
}
TEST_P(Failures, MemoryStaysExhausted) {
  EXPECT_GE(fail_each_call(Fault::every_allocation).size(), fallible_functions());
}
TEST_P(Failures, TheDeviceIsLost) { EXPECT_GE(fail_each_call(Fault::loss).size(), 3); }

TEST_P(Failures, PoolsGiveBackTheirMemoryBeforeItRunsOut) {
  constexpr i64 mebibyte = 1 << 20;
  const Driver driver;
  Context context("own", adapter);
  Backend& backend = context.backend();
  const Tensor kept = counting(size, 0, Device(context));
  const std::vector<std::byte> bytes(mebibyte);
  const BufferPtr target = backend.allocate(mebibyte);
  const auto fill_the_pool = [&](i64 spare) {
    Driver::limit_memory(INT64_MAX);
    backend.allocate(spare);
    Driver::limit_memory(Driver::live_bytes());
  };
  fill_the_pool(40 * mebibyte);
  EXPECT_NO_THROW(backend.allocate(30 * mebibyte));
  // Vulkan needs a staging block for this.
  fill_the_pool(20 * mebibyte);
  EXPECT_NO_THROW(backend.upload(*target, bytes));
  EXPECT_THAT([&] { backend.allocate(100 * mebibyte); }, fails_with<MemoryError>("free some tensors"));
  EXPECT_EQ(kept.to_vector<int>(), iota(size));
}

TEST_P(Failures, ATensorThatDoesNotFitLeavesNoPagesBehind) {
  constexpr i64 mebibyte = 1 << 20;
  if (adapter.target.page_bytes == 0) GTEST_SKIP() << "this device has no pages";
  adapter.target.max_binding_bytes = adapter.target.page_bytes = mebibyte;
  const Driver driver;
  Context context("own", adapter);
  Backend& backend = context.backend();
  Driver::limit_memory(64 * mebibyte);
  EXPECT_THROW(backend.allocate(100 * mebibyte), MemoryError);
  EXPECT_LE(Driver::live_bytes(), mebibyte);
}

TEST_P(Failures, AFunctionsOwnConstantsAreMadeAgainAfterALoss) {
  const Driver driver;
  Context context("own", adapter);
  const Device device(context);
  const CompiledFunction f =
      compile([&](const Tensors& in) { return Tensors{in[0] + counting(3, 0, device)}; });
  const Tensor one = full({}, i64{1}, DType::int32, device);
  const Tensor old = f(one);
  Driver::inject(Fault::loss, 0);
  EXPECT_THAT([&] { (void)old.to_vector<int>(); }, fails_with<DeviceError>("was lost"));
  EXPECT_EQ(f(one).to_vector<int>(), iota(3, 1));
  EXPECT_THAT([&] { eval(old + 1); }, fails_with<DeviceError>("was lost"));
}

TENSEL_ON_EACH_API(Failures);

}  // namespace
}  // namespace tensel::device
