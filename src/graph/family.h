// A kernel family that brings its own schedule. This is what the graph and the planner know of it.
#pragma once

#include <string_view>

#include "core/digest.h"
#include "core/target.h"

namespace tensel::graph {

/// Immutable. Every one is a `schedule::Routine`.
class Family {
 public:
  enum class Reads : std::uint8_t {
    /// About once for each element, so the elementwise work that leads to the input fuses into the loads.
    once,
    /// Only views, padding and casts fuse. Other work is done beforehand.
    often,
  };

  virtual ~Family() = default;

  /// For explanations. It must outlive every program, as a literal does, and no two classes share one.
  [[nodiscard]] virtual std::string_view name() const = 0;
  /// Adds every member that the schedule depends on.
  virtual void digest(Digester& digester) const = 0;

  [[nodiscard]] virtual Reads reads(int /*input*/) const { return Reads::once; }
  /// Whether each element goes through the store hook once, so that the work that follows can fuse. If not,
  /// the output is the family's result alone, though still in any layout.
  [[nodiscard]] virtual bool fuses_result() const { return true; }
  /// The most scratch buffers that one kernel binds beside the inputs and the output.
  [[nodiscard]] virtual int scratch_bindings(const Target& /*target*/) const { return 1; }
};

}  // namespace tensel::graph
