// For a program that must stay responsive while Tensel waits, or that exits with threads still at work.
#pragma once

#include <functional>

namespace tensel {

/// Calls `is_over` until it is true. Each call blocks for at most about 50 ms. To end the wait, a waiter
/// throws: the caller of Tensel gets that exception, and its tensors stay valid. It must not use a
/// device.
using Waiter = void (*)(const std::function<bool()>& is_over);

/// Every thread's waits for a device go through it from now on. Null restores plain waiting.
void set_waiter(Waiter waiter);

/// Gives other threads a few seconds to finish their calls, and blocks their later ones for good. A process
/// may then exit without joining them.
void keep_devices_until_exit();

}  // namespace tensel
