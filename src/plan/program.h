// A program: a plain description of the kernels, buffers and launches that evaluate a snapshot.
#pragma once

#include "core/lru_cache.h"
#include "plan/fuse.h"

namespace tensel::plan {

struct Launch {
  /// A parameter that takes its bits from a constant or a scalar argument.
  struct ScalarUse {
    int parameter = 0;
    int node = 0;
    int shift = 0;
  };

  std::shared_ptr<const schedule::Stage> stage;
  std::vector<int> buffers;
  /// Zeroed before the launch.
  std::vector<int> cleared;
  std::array<u32, 2> groups{};
  std::vector<u32> parameters;
  std::vector<ScalarUse> scalars;
  std::vector<std::string_view> operations;
  /// The entry of the snapshot that it helps to make.
  int root = 0;
};

/// Some of a program's outputs, as bits.
class OutputSet {
 public:
  void add(int output);
  void add(const OutputSet& other);
  [[nodiscard]] bool contains(int output) const;

 private:
  std::vector<u64> words_;
};

/// A buffer whose first eight bytes are not zero if an index was out of range.
struct Check {
  int buffer = 0;
  /// With `{}` where the index goes.
  std::string message;
  /// As in `Program::reach`.
  OutputSet reach;
};

struct Program {
  /// The first buffers come from outside, each from one node of the snapshot.
  std::vector<int> inputs;
  /// The bytes of each other buffer.
  std::vector<i64> allocations;
  std::vector<Launch> launches;
  /// The buffer of each root.
  std::vector<int> outputs;
  /// Buffers that are not all zeros if the driver ended a loop early, which makes the outputs wrong.
  std::vector<int> alarms;
  std::vector<Check> checks;
  /// For each input, the outputs that depend on it.
  std::vector<OutputSet> reach;
};

/// The bytes to allocate for a tensor, with the slack that vector loads need. Throws MemoryError past the
/// target's limits.
i64 buffer_bytes(const graph::Node& node, const Target& target);

class Planner {
 public:
  explicit Planner(const Target& target) : target_(target) {}
  Program plan(const graph::Snapshot& snapshot, const Options& options);

 private:
  Target target_;
  LruCache<std::shared_ptr<const schedule::Schedule>> schedules_{512};
};

}  // namespace tensel::plan
