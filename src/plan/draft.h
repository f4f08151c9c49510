// A program before its kernels are chosen: its buffers, and the problems that fill them.
#pragma once

#include "plan/program.h"

namespace tensel::plan {

struct Task {
  Fused fused;
  /// The entries of the snapshot that it makes, and whose family it has.
  int root = 0;
  int heart = 0;
  /// The buffers of its inputs and outputs, and those of them to zero first.
  std::vector<int> slots;
  std::vector<int> cleared;
};

struct Draft {
  /// With no launches or scratch memory. Its allocations are neither shared nor rounded up.
  Program program;
  std::vector<Task> tasks;
};

Draft draft(const graph::Snapshot& snapshot, const Options& options, const Target& target);

/// Readies a task's problem for its schedule. `split` is as for `simplify_domain`.
void simplify(schedule::Problem& problem, bool split);

inline i64 in_whole_vectors(i64 bytes) { return round_up(std::max<i64>(bytes, 1), 16); }
/// Whether the target keeps one of the program's buffers in pages.
bool is_paged(const Program& program, int buffer, const graph::Snapshot& snapshot, const Target& target);
/// Throws MemoryError if the target has no buffer that large.
void check_bytes(i64 bytes, std::string_view what, const Shape& shape, const Target& target);

}  // namespace tensel::plan
