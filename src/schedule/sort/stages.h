// A schedule of several kernels, some of which are the same on targets that gather and those that do not.
#pragma once

#include "schedule/hooks.h"

namespace tensel::schedule {

class Stages {
 public:
  Stages(const Problem& problem, const Target& target) : problem(problem), target(target) {}

  const Problem& problem;
  const Target& target;

  /// Returns the slot.
  int add_scratch(const Expr& words, bool zeroed = false);
  void add(Writer& writer) { schedule_.stages.push_back(writer.finish()); }

  /// A kernel in which invocation i makes up to four words, the ith 16 bytes of the scratch memory.
  void fill(const char* name, int slot, const Expr& count,
            const std::function<Values(Writer&, const Expr&)>& make);
  /// The kernel that computes the problem's result at any points that it is given.
  void write_output(const char* name, const std::function<Values(Writer&, const Points&)>& compute);

  Schedule finish() { return std::move(schedule_); }

 private:
  Schedule schedule_;
};

/// Element `number` of a box, counting along `order`. It is not valid past the box's end.
Point numbered_point(Writer& writer, const Expr& number, const std::vector<Expr>& extents,
                     const Order& order);

/// A run of places to search.
struct Interval {
  Value begin;
  Value end;
};

/// Binary searches, side by side: for each interval, the first place that is not `before`, or its end. None
/// is longer than `longest`, which is positive. An empty one is asked about the place before it, and the
/// answer ignored.
Values partition_points(const std::vector<Interval>& intervals, Value longest,
                        const std::function<Values(const Values& places)>& before);

/// Workgroup memory, indexed by expressions.
class SharedWords {
 public:
  SharedWords(Writer& writer, i64 count) : writer_(writer), base_(writer.allocate_shared(count)) {}

  [[nodiscard]] Value address(const Expr& index) const { return writer_.value(index + base_); }
  [[nodiscard]] Value get(const Expr& index) const { return writer_.shared_load(address(index)); }
  void put(const Expr& index, Value word) const { writer_.shared_store(address(index), word); }

 private:
  Writer& writer_;
  i64 base_;
};

}  // namespace tensel::schedule
