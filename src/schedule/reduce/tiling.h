// How the workgroups of a reduction share out a box.
#pragma once

#include "schedule/tile.h"

namespace tensel::schedule {

/// What one kernel folds: the problem's domain, or the partial states that the kernel before it left.
struct ReduceBox {
  std::vector<Expr> extents;
  std::vector<bool> reduced;
  /// All of the axes, in the order of memory.
  Order order;
  /// The neighbours that one access brings.
  Shape block;
  int element_bytes = 4;
  /// The length of the fused code for each element.
  int steps = 1;
  /// Rows are needed again after they are folded, so one workgroup takes each whole.
  bool revisits = false;
  bool small = false;
  /// Invocations take neighbouring rows although memory runs along each, so tiles turn in workgroup memory.
  bool turned = false;
  /// How many times the usual number of elements an invocation takes at once.
  i64 depth = 1;
};

ReduceBox box_of(const Problem& problem, const ReduceFamily& family);

/// Along each axis, an invocation has `repeats` blocks, with those of the other invocations between them.
struct ReduceTiling {
  Shape threads;
  Shape repeats;
  Shape tile;
  /// The workgroups that take turns with a row's tiles. If there are several, another kernel follows.
  i64 parts = 1;
};

ReduceTiling choose_reduce_tiling(const ReduceBox& box, const Target& target, i64 shrink);

}  // namespace tensel::schedule
