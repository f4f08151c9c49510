// Which values and regions vary within a workgroup.
#pragma once

#include "ir/kernel.h"

namespace tensel::ir {

/// For each instruction, whether its value, or whether it runs, depends on one of the `sources`. Those that
/// are `agreed` are known to be the same for the whole workgroup, whatever they depend on.
std::vector<bool> find_varying(const Kernel& kernel, std::vector<Id> sources,
                               std::span<const Id> agreed = {});

}  // namespace tensel::ir
