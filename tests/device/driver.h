// Stands between Tensel and the loaded drivers, to count what it holds and to make calls fail.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/math.h"

namespace tensel::device {

/// Only one exists at a time. Make it before the device is opened.
class Driver {
 public:
  enum class Fault : std::uint8_t { one_allocation, every_allocation, loss };

  Driver();
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  /// Lets `calls` of those that can fail in this way succeed first.
  static void inject(Fault fault, int calls);
  /// Ends the fault. Returns the function that it first struck, or nothing if it was not reached.
  static std::string heal();
  /// Allocations fail where they would take more than this in all.
  static void limit_memory(i64 bytes);

  static i64 live_objects();
  static i64 live_bytes();
  static i64 submissions();

 private:
  std::vector<std::function<void()>> undo_;
};

}  // namespace tensel::device
