// Waits that the program can interrupt.
#pragma once

#include <chrono>
#include <functional>

namespace tensel::device {

/// Short enough that an interruption seems immediate.
inline constexpr std::chrono::nanoseconds wait_step = std::chrono::milliseconds(50);

/// `is_over` blocks for at most one step. Throws whatever the program's waiter does.
void wait_until(const std::function<bool()>& is_over);

/// While one exists, its thread's waits pass by the program's waiter, which might throw. For destructors.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

}  // namespace tensel::device
