// Checks that ran on the device. Nothing waits for one until something that depends on it is read.
#pragma once

#include "device/backend.h"
#include "plan/program.h"

namespace tensel::device {

/// After a program is queued, gives its outputs the faults of its checks and of its inputs.
void pass_on_faults(Backend& backend, const plan::Program& program, std::span<const BufferPtr> buffers);

/// Waits for the buffer's checks, and throws IndexError if one failed.
void raise_faults(Backend& backend, Buffer& buffer);

}  // namespace tensel::device
