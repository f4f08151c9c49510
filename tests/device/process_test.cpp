// How devices behave over a process's life. Each test runs its statement in a fresh process.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "core/files.h"
#include "device/support.h"
#include "tensel/wait.h"

namespace tensel {
namespace {

namespace fs = std::filesystem;
using testing::ExitedWithCode;

class Process : public testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

/// 3 if it throws that exception, whose message is printed.
template <class Exception>
int status_of(const std::function<void()>& call) {
  try {
    call();
    return 0;
  } catch (const Exception& error) {
    std::fputs(error.what(), stderr);
    return 3;
  }
}

TEST_F(Process, WithoutADriverSaysWhatToInstall) {
  const auto run = [] {
    for (const char* name : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"})
      setenv(name, "/nonexistent.json", 1);
    std::exit(devices().empty() ? status_of<DeviceError>([] { zeros({1}); }) : 1);
  };
  EXPECT_EXIT(run(), ExitedWithCode(3), "mesa-vulkan-drivers");
}

TEST_F(Process, AnUnknownDeviceIsNamedWithTheKnownOnes) {
  const auto run = [] {
    setenv("TENSEL_DEVICE", "vulkan:99", 1);
    std::exit(status_of<ValueError>([] { zeros({1}); }));
  };
  EXPECT_EXIT(run(), ExitedWithCode(3), "no device 'vulkan:99'; this machine has vulkan:0");
}

TEST_F(Process, AForkedChildGetsAnErrorAndItsParentGoesOn) {
  const auto run = [] {
    std::optional<Tensor> x = counting(1000) + 1;
    eval(*x);
    if (fork() == 0) {
      alarm(60);
      const int status = status_of<DeviceError>([&] { (void)x->to_vector<int>(); });
      x.reset();
      _exit(status);
    }
    int status = 0;
    wait(&status);
    std::exit(WIFEXITED(status) && x->to_vector<int>() == iota(1000, 1) ? WEXITSTATUS(status) : 1);
  };
  EXPECT_EXIT(run(), ExitedWithCode(3), "after fork");
}

TEST_F(Process, AForkedChildSkipsTheExitHandlersThatItInherited) {
  const auto run = [] {
    eval(counting(10) + 1);
    // Stands for a driver's.
    std::atexit([] { _exit(9); });
    if (fork() == 0) std::exit(7);
    int status = 0;
    wait(&status);
    _exit(WEXITSTATUS(status));
  };
  EXPECT_EXIT(run(), ExitedWithCode(7), "");
}

void queue_work() {
  const Tensor x = counting(1 << 20);
  eval(cumsum(x));
  eval(flip(x) * 3);
}

TEST_F(Process, ExitsCleanlyWithWorkQueued) {
  EXPECT_EXIT((queue_work(), std::exit(0)), ExitedWithCode(0), "");
  EXPECT_EXIT((std::thread(queue_work).join(), std::exit(0)), ExitedWithCode(0), "");
}

TEST_F(Process, ExitsCleanlyThoughItsWaiterThrows) {
  const auto run = [] {
    queue_work();
    set_waiter([](const std::function<bool()>& /*is_over*/) { throw std::logic_error("interrupted"); });
    std::exit(0);
  };
  EXPECT_EXIT(run(), ExitedWithCode(0), "");
}

TEST_F(Process, ReusesAndRepairsTheDiskCache) {
  const auto run = [] {
    const fs::path folder = fs::path(testing::TempDir()) / ("tensel-kernels-" + std::to_string(getpid()));
    setenv("TENSEL_CACHE_DIR", folder.c_str(), 1);
    const auto computes = [] {
      device::Context context("own", default_device().context().adapter);
      return (counting(3, 0, Device(context)) + 1).to_vector<int>() == iota(3, 1);
    };
    bool right = computes();
    // A rewrite replaces the entry, and so parts it from this second name.
    const fs::path entry = *fs::directory_iterator(*fs::directory_iterator(folder));
    fs::create_hard_link(entry, folder / "link");
    right = right && computes() && fs::hard_link_count(entry) == 2;
    fs::resize_file(entry, 20);
    right = right && computes() && fs::file_size(entry) > 20;
    fs::remove_all(folder);
    std::exit(right ? 0 : 1);
  };
  EXPECT_EXIT(run(), ExitedWithCode(0), "");
}

}  // namespace
}  // namespace tensel
