// Views: maps from a tensor's coordinates to those of its source. Every movement operation is one.
#pragma once

#include "index/predicate.h"
#include "tensel/dtype.h"
#include "tensel/edge.h"

namespace tensel::index {

using Coordinates = std::vector<Expr>;

/// One variable for each axis, numbered from 0.
Coordinates coordinates_of(const Shape& shape);

/// The coordinate inside [0, extent) that `coordinate` stands for. `Edge::constant` leaves it as it is.
Expr fold_edge(const Expr& coordinate, const Expr& extent, Edge edge);

struct View {
  /// A source coordinate is `start + step * coordinates[axis]`, or only `start` where the step is 0.
  struct Walk {
    int axis = 0;
    i64 start = 0;
    i64 step = 0;
    /// A sliding window adds `window_step * coordinates[window_axis]`.
    int window_axis = 0;
    i64 window_step = 0;
    /// Any other rule lets the walk run past the source's ends.
    Edge edge = Edge::constant;
  };

  Shape source_shape;
  Shape shape;
  /// One for each source axis, no two along the same axis. Absent for a reshape, which keeps row-major order.
  std::optional<std::vector<Walk>> walks;

  [[nodiscard]] Coordinates source(const Coordinates& coordinates) const;

  /// Whether no source element is seen twice.
  [[nodiscard]] bool is_invertible() const;
  /// Where a source element appears in an invertible view. Adds to `seen` the condition that it appears at
  /// all.
  [[nodiscard]] Coordinates invert(const Coordinates& source, Predicate& seen) const;
};

Digester& operator<<(Digester& digester, const View& view);

}  // namespace tensel::index
