// What a short module could make the validator and the reflection spend.
#pragma once

#include "kernel/module_code.h"

namespace tensel::kernel::external {

/// Both follow types into their parts and calls into their functions, by recursion and anew at each use.
/// Throws ValueError if that would go too deep or take too long. The module need not be valid.
void check_limits(const Words& module);

}  // namespace tensel::kernel::external
