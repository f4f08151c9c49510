// The part of a graph that some roots need, as a flat list.
#pragma once

#include "graph/node.h"

namespace tensel::graph {

/// Stays as it is when the nodes are evaluated later.
struct Snapshot {
  struct Entry {
    NodePtr node;
    Recipe recipe;
    /// Positions of earlier entries.
    std::vector<int> inputs;
  };

  explicit Snapshot(std::span<const NodePtr> nodes);

  /// The entry's recipe, or null if it is of another kind.
  template <class Kind>
  [[nodiscard]] const Kind* as(int entry) const {
    return std::get_if<Kind>(&entries[entry].recipe);
  }
  [[nodiscard]] const Shape& shape(int entry) const { return entries[entry].node->shape; }
  [[nodiscard]] i64 elements(int entry) const { return element_count(shape(entry)); }

  /// Equal for two snapshots that differ only in their data and in the values of their constants.
  [[nodiscard]] Digest structure() const;

  std::vector<Entry> entries;
  std::vector<int> roots;
};

}  // namespace tensel::graph
