// Turns a group of nodes into one problem, composing its views and layouts into index expressions.
#pragma once

#include <map>

#include "plan/partition.h"
#include "schedule/problem.h"

namespace tensel::plan {

struct Options {
  /// Sizes and constants go into the kernels. Otherwise they are passed at launch, and kernels are shared.
  bool bake = false;
  /// The outputs' padding is zeros. Otherwise it is garbage.
  bool zero_padding = false;
  /// The radius of each blur that takes it at run time, by the blur's position in the snapshot.
  std::map<int, i64> radii{};
  /// No temporary shares an output's buffer, which so has exactly the output's size.
  bool own_outputs = false;
  /// Every problem is wide, and not only those with a long tensor.
  bool wide = false;
};

struct Fused {
  /// With constant sizes, and without the accesses' orders.
  schedule::Problem problem;
  /// The node behind each input slot, and behind each launch scalar.
  std::vector<int> inputs;
  std::vector<int> scalars;
  std::vector<std::string_view> operations;
};

/// Throws MemoryError if the target's indices cannot reach that many elements of a tensor of this shape.
void check_elements(i64 elements, const Shape& shape, const Target& target);

Fused fuse(const graph::Snapshot& snapshot, const Partition& partition, const Group& group,
           const Options& options, const Target& target);

}  // namespace tensel::plan
