// Where in its inputs one element of a node comes from.
#pragma once

#include "graph/snapshot.h"

namespace tensel::plan {

struct Read {
  /// A position in the snapshot.
  int node = 0;
  index::Coordinates at;
  /// Where this does not hold, the input is not needed and `at` may lie outside it.
  index::Predicate needed;
  /// Data moves the read along one axis, away from `at`.
  bool indexed = false;
};

/// Whether the node is the heart of a kernel. Every other is computed wherever its elements are needed.
bool is_anchor(const graph::Snapshot& snapshot, int node);

/// The inputs that kernels read. A blur's radius and a check's fault are read by the host.
std::span<const int> operands_of(const graph::Snapshot::Entry& entry);

/// For a node that is no anchor.
std::vector<Read> reads_of(const graph::Snapshot& snapshot, int node, const index::Coordinates& at);

/// Of the first input.
const Shape& input_shape(const graph::Snapshot& snapshot, int node);
/// The elements that a reduction folds into each of its results.
i64 row_length(const graph::Snapshot& snapshot, int node);

/// `at`, with zeros along the axes that the reduction folds.
index::Coordinates row_of(const graph::Reduce& reduce, index::Coordinates at);

}  // namespace tensel::plan
