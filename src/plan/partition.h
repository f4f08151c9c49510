// Decides which nodes get a buffer of their own. Everything else is fused into the kernels that use it.
#pragma once

#include <map>

#include "core/target.h"
#include "graph/snapshot.h"

namespace tensel::plan {

/// One kernel's part of the graph. Nodes are named by their positions in the snapshot.
struct Group {
  /// The node whose buffer it fills.
  int root = 0;
  /// The node at its heart, if any. The root is that node or an elementwise function of it.
  std::optional<int> anchor;
  /// The views between the anchor and the root, from the anchor outwards. All are invertible.
  std::vector<int> views;
  /// Further nodes whose buffers it fills: outputs of the anchor's user kernel, or results of the root's
  /// shape.
  std::vector<int> siblings;
  /// Those over the same rows, in an order that can run. The anchor is the last.
  std::vector<int> reductions{};
  /// The root has an element for each of the rows' elements.
  bool keeps_rows = false;
};

/// A node that is stored as a box within another's buffer.
struct Lodging {
  int whole = 0;
  Shape corner;
};

struct Partition {
  /// In an order that can run.
  std::vector<Group> groups;
  /// For each node, whether kernels read it from a buffer.
  std::vector<bool> buffered;
  /// For the nodes whose buffers are not in their own layouts.
  std::map<int, Layout> layouts{};
  /// No group makes a whole that its parts fill.
  std::map<int, Lodging> lodgings{};

  [[nodiscard]] const Layout& layout_of(const graph::Snapshot& snapshot, int node) const {
    const auto chosen = layouts.find(node);
    return chosen != layouts.end() ? chosen->second : snapshot.entries[node].node->layout;
  }
};

Partition partition(const graph::Snapshot& snapshot, const Target& target);

/// How many buffers a user kernel can read, beside those that it writes.
i64 most_input_buffers(const graph::Body& body, const Target& target);

/// Whether the node's buffer comes from outside the program.
bool is_input(const graph::Recipe& recipe);

}  // namespace tensel::plan
