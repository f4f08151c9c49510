// The layouts of the buffers that only a program's own kernels see.
#pragma once

#include "plan/partition.h"

namespace tensel::plan {

/// Keeps the group's root in the order that its elements come in, so that no kernel turns it for nothing.
/// The groups before it must have their layouts.
Layout natural_layout(const graph::Snapshot& snapshot, const Partition& partition, const Group& group);

}  // namespace tensel::plan
