// The way to add a kernel family in one file: derive from this, and make its nodes with `routine()`.
#pragma once

#include "schedule/problem.h"

namespace tensel::schedule {

class Routine : public graph::Family {
 public:
  /// The problem's domain is the result's shape, with its axes as they are, and it has no source. Input i is
  /// read by `Hooks(writer, call.parts[i]).load(points)`, and the result is stored by
  /// `Hooks(writer, problem).store(points, values)`, or where the target gathers by an `OutputWriter`.
  ///
  /// Extents may be symbols, and those of different parts are different symbols even if they are equal.
  /// Scratch buffer k has the slot `problem.scratch_slot(k)`.
  [[nodiscard]] virtual Schedule schedule(const Problem& problem, const RoutineFamily& call,
                                          const Target& target) const = 0;
};

}  // namespace tensel::schedule
