// What fusing a node into a kernel takes, and the cuts that keep kernels within their limits.
#pragma once

#include "plan/reads.h"

namespace tensel::plan {

// A schedule repeats the fused code for each of an invocation's elements: a few for a map or a reduction,
// dozens for the rest.
inline constexpr int most_map_steps = 96;
inline constexpr int most_anchor_steps = 32;

struct Footprint {
  /// One key for each load or operation, and each way of viewing it.
  std::vector<u64> steps;
  std::vector<int> buffers;
  /// The longest chain of nodes, views included.
  int depth = 0;
  /// How many times over the index expressions repeat the node's own coordinates.
  i64 index_growth = 1;

  void add(const Footprint& other);
};

/// Which nodes kernels read from buffers. At first: inputs, results, anchors and what must be addressable.
class Cuts {
 public:
  Cuts(const graph::Snapshot& snapshot, const Target& target);

  std::vector<bool> buffered;
  /// Read by the host.
  std::vector<bool> is_result;

  /// Cuts until every kernel fits, and brings the footprints up to date.
  void settle();
  /// Of computing the node from the buffers before it.
  [[nodiscard]] const Footprint& footprint(int node) const { return footprints_[node]; }
  /// How many buffers the kernel that computes the node can read, beside its output and its scratch memory.
  [[nodiscard]] i64 most_buffers(int node) const;

 private:
  void cut_above_addressing(int node);
  void measure(int node);
  [[nodiscard]] int most_steps(int node, int operand) const;
  [[nodiscard]] std::optional<int> oversized_input(int node) const;
  void cut(int node);

  const graph::Snapshot& snapshot_;
  const Target& target_;
  std::vector<Footprint> footprints_;
};

}  // namespace tensel::plan
