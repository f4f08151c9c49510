// The primitives, as lazy nodes. A node's meaning never changes; evaluating it swaps its recipe for its data.
#pragma once

#include <atomic>
#include <memory>
#include <variant>

#include "core/shape.h"
#include "graph/body.h"
#include "graph/family.h"
#include "index/view.h"
#include "ir/scalar_table.h"
#include "tensel/layout.h"

namespace tensel::device {
class Buffer;
class Context;
}  // namespace tensel::device

namespace tensel::graph {

/// Data that is already on the device.
struct Stored {};

/// Every element has these bits.
struct Constant {
  u64 bits = 0;
};

/// Stands for an argument of a function that is being traced.
struct Argument {
  int position = 0;
  /// A host scalar, which travels as a launch parameter.
  bool is_scalar = false;
};

/// A row of the scalar table, on inputs of the node's shape and of one type.
struct Map {
  const ir::ScalarOp* op = nullptr;
};

/// The input in the node's type and layout.
struct Convert {};

/// The second or third input, as the first says.
struct Select {};

struct Reindex {
  index::View view;
};

/// Each element is its own coordinate along the axis, as an int32 or an int64.
struct Iota {
  int axis = 0;
};

/// The input's bits, as another type of the same size.
struct Bitcast {};

/// The first input, read along the axis where the second says. That one is int32 or int64, in range, and of
/// the node's shape. The first has no blocks in its layout, and along other axes the node's extent or 1.
struct Gather {
  int axis = 0;
};

/// The first input, but the second wherever an invertible view of the first looks.
struct Overlay {
  index::View view;
};

/// The first input. If the second, a 0-d int64, is not zero, reading what comes of it throws IndexError.
struct Check {
  /// With `{}` where the second input's value goes.
  std::string message;
};

enum class Combine : std::uint8_t {
  sum,
  product,
  maximum,
  minimum,
  // Only for reductions.
  /// The row-major position in the row, as the node's type, of the first NaN or else the first extreme.
  argmax,
  argmin,
  /// The sum of the squared distances from the mean.
  deviation,
  // Each of these gives two float32 as the low and the high word of a uint64.
  /// The mean and the deviation.
  moments,
  /// The maximum m, and the sum of exp(x - m).
  exponentials,
};

/// The node has the input's shape, but for extents of 1 along the axes. Those are sorted, and not empty.
struct Reduce {
  Combine combine = Combine::sum;
  std::vector<int> axes;
};

struct Scan {
  Combine combine = Combine::sum;
  int axis = 0;
  bool exclusive = false;
  bool reverse = false;
};

/// On [images, height, width, channels].
struct BoxBlur {
  /// Absent where a second input gives it each time a compiled function runs.
  std::optional<i64> radius;
  bool alpha = false;
};

/// One output of a user's code. The inputs are the tensors that the body reads, of any shapes.
struct Kernel {
  std::shared_ptr<const Body> body;
  int output = 0;
  /// For a tiled body, the workgroups along each of its three axes.
  Shape groups;
};

/// A family's work on inputs of any shapes, none of them empty.
struct Routine {
  std::shared_ptr<const Family> family;
  /// Sizes that the schedule needs beside the extents, and that are passed at launch when those are. Such a
  /// one keeps its sign and the powers of two that it lies between.
  Shape numbers;
};

using Recipe = std::variant<Stored, Constant, Argument, Map, Convert, Select, Reindex, Iota, Bitcast, Gather,
                            Overlay, Check, Reduce, Scan, BoxBlur, Kernel, Routine>;

struct Node;
using NodePtr = std::shared_ptr<Node>;

struct Node {
  Node(device::Context* device, DType dtype, Shape shape, Layout layout, Recipe recipe,
       std::vector<NodePtr> inputs);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  /// Frees a graph of any depth without recursion, and without allocating, as memory may have run out.
  ~Node();

  device::Context* const device;
  const DType dtype;
  const Shape shape;
  /// The layout that evaluating this node gives. A consumer that fuses the node never builds it.
  const Layout layout;
  /// Whether it depends on an Argument.
  const bool traced;
  /// False once it is known to depend on no Check that could fail.
  std::atomic<bool> may_fail;

  // Guarded by the device's lock.
  Recipe recipe;
  std::vector<NodePtr> inputs;
  std::shared_ptr<device::Buffer> buffer;

 private:
  NodePtr next_dying_;
};

/// The operation's name, for explanations.
std::string_view name_of(const Recipe& recipe);

/// The row of the scalar table that combines two elements. Null if a state is more than an element.
const ir::ScalarOp* scalar_op_of(Combine combine);

/// The value that combining leaves unchanged, and that an exclusive scan starts with.
Scalar identity_of(Combine combine, DType dtype);

/// The largest radius whose window sums fit in 64 bits.
i64 largest_radius(DType dtype, bool alpha);

}  // namespace tensel::graph
