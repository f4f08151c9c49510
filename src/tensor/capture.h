// The tensors that a traced function uses without being given them.
#pragma once

#include <functional>
#include <unordered_map>

#include "tensel/device.h"
#include "tensor/cell.h"

namespace tensel {

struct Capture {
  std::shared_ptr<Cell> cell;
  u64 version = 0;
  /// Stands for the cell in the traced graph, and for no other.
  graph::NodePtr node;
  /// The value itself went into the trace, which an assignment therefore ends. Otherwise the cell's buffer is
  /// bound anew at each call.
  bool pinned = false;
  /// A view that is built on its root, which is captured itself.
  bool follows_root = false;
  /// What the function has assigned to it. The cell itself changes only when the trace runs.
  graph::NodePtr assigned{};
  /// How many cells were captured before it.
  int order = 0;
};

/// The 64 bits that a random tensor is made from.
struct Draw {
  graph::NodePtr node;
  std::function<u64()> next;
};

/// While one exists, its thread is tracing.
class Captures {
 public:
  explicit Captures(bool for_export = false);
  Captures(const Captures&) = delete;
  Captures& operator=(const Captures&) = delete;
  ~Captures();

  /// While one exists, its thread is not tracing, so what it evaluates pins nothing.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    Captures* paused_;
  };

  /// Different for every trace; 0 if this thread is not tracing.
  static u64 current_trace();
  /// An export serves ranges of sizes, so an operation must not choose its form by comparing two of them.
  static bool is_exporting();
  /// The node to build on. While tracing, this captures the cell.
  static graph::NodePtr node_of(const std::shared_ptr<Cell>& cell);
  /// Assigns to a cell that is not a view. While tracing, this only notes the assignment.
  static void assign(const std::shared_ptr<Cell>& cell, graph::NodePtr node);
  /// Says that something was computed or read now, perhaps from a captured tensor.
  static void note_evaluation();

  /// Only while tracing: a 0-d uint64 that is given anew at each call, by `next`. The kth is an Argument
  /// whose position is -1 - k.
  static graph::NodePtr draw(const Device& device, std::function<u64()> next);
  [[nodiscard]] const std::vector<Draw>& draws() const { return draws_; }

  /// The cells that were assigned to and outlive the function, with their new values. Afterwards, `node_of`
  /// gives the values from before the assignments.
  std::vector<std::pair<std::shared_ptr<Cell>, graph::NodePtr>> take_assignments();
  /// The captured cells that can still be assigned to.
  std::vector<Capture> take();

 private:
  Capture capture(const std::shared_ptr<Cell>& cell);
  Capture& entry(const std::shared_ptr<Cell>& cell);

  u64 trace_;
  bool for_export_;
  bool evaluated_ = false;
  std::unordered_map<const Cell*, Capture> captures_;
  std::vector<Draw> draws_;
};

}  // namespace tensel
