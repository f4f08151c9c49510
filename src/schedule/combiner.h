// Associative operations on tuples, which scans fold their elements with.
#pragma once

#include "schedule/writer.h"

namespace tensel::schedule {

/// A partial result.
using State = Values;

class Combiner {
 public:
  Combiner(Writer& writer, graph::Combine combine, DType dtype, bool exclusive);

  /// The element that changes nothing, and its state.
  [[nodiscard]] Value neutral() const;
  [[nodiscard]] State identity() const { return lift(neutral()); }

  [[nodiscard]] State lift(Value element) const;
  [[nodiscard]] State operator()(const State& earlier, const State& later) const;
  [[nodiscard]] Value finish(const State& state) const;

 private:
  Writer& writer_;
  graph::Combine combine_;
  DType dtype_;
  bool exclusive_;
};

State select(Value condition, const State& a, const State& b);
/// The states end to end, and the reverse for states of `size` values each.
State joined(const std::vector<State>& states);
std::vector<State> in_groups(const Values& values, i64 size);
Values to_words(const State& state);
/// A state with the types of `like`.
State from_words(const State& like, const Values& words);

/// A mutable state.
class LocalState {
 public:
  explicit LocalState(const State& initial) : locals_(initial.begin(), initial.end()) {}
  [[nodiscard]] State get() const;
  void set(const State& state) const;

 private:
  std::vector<ir::Local> locals_;
};

std::vector<State> get_each(const std::vector<LocalState>& locals);
void set_each(const std::vector<LocalState>& locals, const std::vector<State>& states);

/// An array of states in workgroup memory.
class SharedStates {
 public:
  SharedStates(Writer& writer, const State& like, i64 count);
  void put(const Expr& index, const State& state) const;
  [[nodiscard]] State get(const Expr& index) const;

 private:
  Writer& writer_;
  State like_;
  int words_;
  i64 count_;
  i64 base_;
};

}  // namespace tensel::schedule
