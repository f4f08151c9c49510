// A child made by fork has a driver's memory but not its threads, so any call into the driver could hang.
#pragma once

#include <chrono>
#include <mutex>

namespace tensel::device {

/// Called before a driver is loaded.
void watch_for_fork();
bool is_forked();

/// Throws DeviceError in a forked child.
void check_not_forked();

/// Refuses a forked child, where its holder may no longer exist. A wait for it can be interrupted.
class DeviceMutex {
 public:
  void lock();
  bool try_lock() { return !is_forked() && mutex_.try_lock(); }
  bool try_lock_for(std::chrono::nanoseconds time) { return !is_forked() && mutex_.try_lock_for(time); }
  void unlock() { mutex_.unlock(); }

 private:
  std::recursive_timed_mutex mutex_;
};

}  // namespace tensel::device
