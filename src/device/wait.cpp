// The program's waiter.
#include "device/wait.h"

#include <atomic>

#include "tensel/wait.h"

namespace tensel {
namespace {

std::atomic<Waiter> chosen = nullptr;
thread_local int uninterrupted = 0;

}  // namespace

void set_waiter(Waiter waiter) { chosen = waiter; }

void device::wait_until(const std::function<bool()>& is_over) {
  if (const Waiter waiter = chosen; waiter != nullptr && uninterrupted == 0) return waiter(is_over);
  while (!is_over()) continue;
}

device::Uninterrupted::Uninterrupted() { ++uninterrupted; }

device::Uninterrupted::~Uninterrupted() { --uninterrupted; }

}  // namespace tensel
