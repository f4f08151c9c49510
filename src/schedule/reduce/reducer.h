// The ways that reductions fold elements, in any order.
#pragma once

#include "schedule/combiner.h"
#include "schedule/hooks.h"

namespace tensel::schedule {

class Reducer {
 public:
  struct Element {
    Value value;
    /// If not, the value is garbage and is left out.
    Value exists;
    /// Its position in the row, for `argmax` and `argmin`.
    Value place;
  };

  Reducer(Writer& writer, const Reduction& reduction, DType place_dtype);

  [[nodiscard]] State identity() const;
  /// The state of at least one element.
  [[nodiscard]] State fold(const std::vector<Element>& elements) const;
  [[nodiscard]] State operator()(const State& a, const State& b) const;
  [[nodiscard]] Value finish(const State& state) const;

 private:
  [[nodiscard]] Value rank_of(Value element) const;
  [[nodiscard]] Value row(std::string_view name, Value a, Value b) const;

  Writer& writer_;
  graph::Combine combine_;
  DType dtype_;
  ir::Type place_type_;
  Combiner plain_;
};

/// Reductions that need nothing of each other, as one whose state has theirs end to end.
class Reducers {
 public:
  /// Takes those from `first` on, up to one that needs the result of another among them.
  Reducers(Writer& writer, const Problem& problem, const ReduceFamily& family, int first = 0);

  [[nodiscard]] int count() const { return length(reducers_); }
  [[nodiscard]] State identity() const;
  /// Loads the sources and folds them. Point i belongs to row `rows[i]`, and every row up to the last has
  /// one. `known[k]` has the result of an earlier reduction k at each point.
  [[nodiscard]] std::vector<State> fold(Hooks& hooks, const Points& points, const std::vector<int>& rows,
                                        const std::vector<Values>& known = {}) const;
  [[nodiscard]] State operator()(const State& a, const State& b) const;
  /// Folds neighbours first, which keeps both rounding errors and chains of dependence short.
  [[nodiscard]] State operator()(std::vector<State> states) const;
  /// For each reduction, its result for each state.
  [[nodiscard]] std::vector<Values> finish(const std::vector<State>& states) const;

 private:
  [[nodiscard]] State part(const State& state, int k) const;

  Writer& writer_;
  const Problem& problem_;
  const ReduceFamily& family_;
  int first_;
  std::vector<Reducer> reducers_;
  /// Where each one's state starts, and where the last ends.
  std::vector<int> starts_{0};
};

/// The load that brings the most data to the reductions, or else the output.
const Access& leading_access(const Problem& problem, const ReduceFamily& family);

}  // namespace tensel::schedule
