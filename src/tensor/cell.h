// The changeable place behind a tensor and its copies: the node that is its value now.
#pragma once

#include <functional>
#include <mutex>

#include "graph/node.h"

namespace tensel {

/// Thread-safe. Its type, shape, layout and device never change.
class Cell {
 public:
  struct Value {
    graph::NodePtr node;
    /// Grows with each assignment.
    u64 version = 0;
  };

  Cell(graph::NodePtr node, bool is_result);
  /// A view, which follows the assignments to `source`.
  Cell(const std::shared_ptr<Cell>& source, index::View view);

  device::Context* const device;
  const DType dtype;
  const Shape shape;
  const Layout layout;
  /// The trace that was being made when the cell was, or 0.
  const u64 trace;
  /// As in strides.h.
  const Shape strides;
  /// False for a broadcast, and for any view of one.
  const bool is_writable = true;
  /// As in `Tensor::is_scalar`.
  const bool is_scalar = false;
  /// For a traced copy that stands for a view: passes each new value on to what it was taken from.
  std::function<void(const graph::NodePtr&)> write_back;

  Value value();
  /// For a view, the cell that it follows. Otherwise null.
  std::shared_ptr<Cell> root();
  /// For a view whose root the caller holds: the views that lead here from there, in order, and what it would
  /// be if the root held `source`.
  std::vector<index::View> path();
  graph::NodePtr view_of(graph::NodePtr source);
  /// Not for views.
  void assign(graph::NodePtr node);

 private:
  struct Step;

  std::mutex mutex_;
  Value value_;
  std::shared_ptr<Cell> root_;
  /// The last of the views that lead here from the root.
  std::shared_ptr<Step> last_step_;
};

/// The cell that an assignment to `cell` changes: its root, or itself.
std::shared_ptr<Cell> owner_of(const std::shared_ptr<Cell>& cell);

graph::NodePtr reindexed(graph::NodePtr source, const index::View& view);

}  // namespace tensel
