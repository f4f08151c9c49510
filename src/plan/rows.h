// Whether a reduction can share a kernel with others over the same rows, and with what uses them.
#pragma once

#include "plan/partition.h"
#include "plan/reads.h"

namespace tensel::plan {

/// Whether a workgroup can hold the rows that the sorted axes make of a shape.
bool fits_on_chip(const Shape& shape, const std::vector<int>& axes);

/// For a group whose anchor is a reduction: where its root lies, over the coordinates of that one's input.
/// Adds to `seen` the condition that it lies anywhere.
index::Coordinates root_coordinates(const graph::Snapshot& snapshot, const Group& group,
                                    index::Predicate& seen);

/// Whether each row of the group needs only that row's result of `reduction`, and if it needs that before it
/// is done with the row, whether the row fits on chip.
bool stays_in_row(const graph::Snapshot& snapshot, const std::vector<bool>& buffered, const Group& group,
                  int reduction);

}  // namespace tensel::plan
