// The device "none". It holds data and runs nothing, so that a machine with no driver can export.
#pragma once

#include "device/context.h"

namespace tensel::device {

Context& none_context();

}  // namespace tensel::device
