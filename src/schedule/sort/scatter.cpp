// Scatter. Its result never depends on timing: atomics serve where the order cannot matter, which is for sums
// and extremes of integers. Everything else sorts the indices and combines each run of equal ones in a fixed
// tree.
#include "schedule/sort/scatter.h"

#include "schedule/sort/routines.h"

namespace tensel::schedule {
namespace {

class Scatter : public Routine {
 public:
  explicit Scatter(graph::Combine combine) : combine_(combine) {}

  [[nodiscard]] std::string_view name() const override { return "scatter"; }
  void digest(Digester& digester) const override { digester << combine_; }
  /// One more than is bound, so that on the smallest targets the values have one buffer and nothing follows.
  [[nodiscard]] int scratch_bindings(const Target& /*target*/) const override { return 3; }

  [[nodiscard]] Schedule schedule(const Problem& problem, const RoutineFamily& call,
                                  const Target& target) const override {
    const ScatterJob job{call.parts[0], call.parts[1], combine_};
    const bool has_atomic =
        combine_ == graph::Combine::sum || (combine_ != graph::Combine::product && size_of(call.dtype) == 4);
    Stages stages(problem, target);
    if (has_atomic && is_integer(call.dtype) && !target.gathers()) {
      scatter_by_atomics(stages, job);
    } else {
      scatter_by_sorting(stages, job);
    }
    return stages.finish();
  }

 private:
  graph::Combine combine_;
};

}  // namespace

RoutinePtr scatter_routine(graph::Combine combine) { return std::make_shared<Scatter>(combine); }

}  // namespace tensel::schedule
