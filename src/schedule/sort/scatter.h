// The two methods of a scatter.
#pragma once

#include "schedule/sort/stages.h"

namespace tensel::schedule {

/// The parts are those of `scatter_routine`.
struct ScatterJob {
  const Problem& indices;
  const Problem& values;
  graph::Combine combine;

  /// Whether one index serves all of the inner axis.
  [[nodiscard]] bool shares_indices() const { return indices.extents[2] == 1; }
};

void scatter_by_atomics(Stages& stages, const ScatterJob& job);
void scatter_by_sorting(Stages& stages, const ScatterJob& job);

}  // namespace tensel::schedule
