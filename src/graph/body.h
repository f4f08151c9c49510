// A user's kernel, lifted into the IR. It reads and writes tensors by their logical coordinates.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/target.h"
#include "ir/kernel.h"
#include "tensel/dtype.h"

namespace tensel::graph {

struct Body {
  /// What a `parameter` of the code stands for.
  struct Leaf {
    enum class Kind : std::uint8_t {
      /// Of the block's first element.
      coordinate,
      output_extent,
      input_extent,
      /// For a tiled body: the invocation's number in its workgroup, and the workgroup's place in the grid.
      thread,
      group,
      group_count,
    };
    Kind kind = Kind::coordinate;
    int axis = 0;
    int input = 0;

    bool operator==(const Leaf&) const = default;
  };

  /// A `read` outside its input gives zero, and a `write` outside its output does nothing. A body that is not
  /// tiled ends by writing each element of its block, in row-major order, to each output.
  ir::Kernel code;
  std::vector<Leaf> leaves;
  /// The elements that one run of the code computes. Absent for a tiled body, which chooses its own.
  std::optional<Shape> block;
  int outputs = 1;
  /// How many `read`s each input has.
  std::vector<int> reads;
  bool loops = false;
  /// It sees no extents, and uses its coordinates only to read at them. So any shape of its rank would serve.
  bool pointwise = false;
  Digest digest;
  /// What the same call of the same kernel gives for another target.
  std::function<std::shared_ptr<const Body>(const Target&)> lift_again;

  [[nodiscard]] bool is_tiled() const { return !block; }
  /// Whether the kernel must check that the driver let its loops finish.
  [[nodiscard]] bool needs_alarm(const Target& target) const { return loops && target.loop_budget > 0; }
};

}  // namespace tensel::graph
