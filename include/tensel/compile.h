// Compiled functions.
#pragma once

#include <functional>
#include <map>

#include "tensel/inspect.h"
#include "tensel/tensor.h"

namespace tensel {

using Tensors = std::vector<Tensor>;
using Function = std::function<Tensors(const Tensors&)>;
/// For an argument's position, the axes whose extents will vary.
using DynamicAxes = std::map<int, std::vector<int>>;

/// Traces its function once for each signature (the arguments' shapes, types and layouts), makes kernels with
/// the sizes built in, and replays recorded commands. A 0-d argument is a run-time scalar. With dynamic axes,
/// sizes are passed at launch instead, so a new extent traces again but rarely compiles. A tensor that the
/// function captures is evaluated once, and each call sees its present value.
class CompiledFunction {
 public:
  explicit CompiledFunction(Function function, DynamicAxes dynamic = {});

  /// Queues the work without waiting.
  Tensors operator()(const Tensors& arguments) const;

  /// For a function with one result.
  template <class... Arguments>
  Tensor operator()(const Tensor& first, const Arguments&... rest) const {
    return only((*this)(Tensors{first, rest...}));
  }

  /// What a call with these arguments would run. Traces, but compiles none of the function's kernels.
  [[nodiscard]] Explanation explain(const Tensors& arguments) const;

  [[nodiscard]] const DynamicAxes& dynamic_axes() const;

 private:
  struct State;
  static Tensor only(Tensors results);

  std::shared_ptr<State> state_;
};

inline CompiledFunction compile(Function function, DynamicAxes dynamic = {}) {
  return CompiledFunction(std::move(function), std::move(dynamic));
}

inline Explanation explain(const CompiledFunction& function, const Tensors& arguments) {
  return function.explain(arguments);
}

}  // namespace tensel
