// The program's waiter.
#include "device/wait.h"

#include <atomic>

#include "tensel/wait.h"

namespace tensel {
namespace {

std::atomic<Waiter> chosen = nullptr;

}  // namespace

void set_waiter(Waiter waiter) { chosen = waiter; }

void device::wait_until(const std::function<bool()>& is_over) {
  if (const Waiter waiter = chosen) return waiter(is_over);
  while (!is_over()) continue;
}

}  // namespace tensel
