// Noticing a fork.
#include "device/fork.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "device/wait.h"
#include "tensel/error.h"

namespace tensel::device {
namespace {

// Written only while the child has one thread.
bool forked = false;

/// A driver's exit handlers would free its parent's objects, through the files that the two share, and the
/// parent would then read stale results. The last handler to be registered runs first.
void enter_child() {
  forked = true;
  const auto leave = [](int status, void* /*unused*/) {
    std::fflush(nullptr);
    _exit(status);
  };
  on_exit(leave, nullptr);
}

}  // namespace

void watch_for_fork() {
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, enter_child);
}

bool is_forked() { return forked; }

void check_not_forked() {
  if (forked) {
    throw DeviceError(
        "a device cannot be used after fork; start the process afresh (in Python, with multiprocessing's "
        "'spawn' method), or fork before Tensel first looks for devices");
  }
}

void DeviceMutex::lock() {
  check_not_forked();
  if (!mutex_.try_lock()) wait_until([&] { return mutex_.try_lock_for(wait_step); });
}

}  // namespace tensel::device
