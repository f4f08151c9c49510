// What the planner asks of a schedule, and what it gets back.
#pragma once

#include "graph/node.h"
#include "index/predicate.h"
#include "ir/validate.h"

namespace tensel::schedule {

using index::Coordinates;
using index::Expr;
using index::Predicate;

/// More than any device holds, and few enough that 32 bits count the workgroups and tiles of any kernel.
inline constexpr i64 most_wide_elements = i64{1} << 38;

/// Axes of the domain, fastest first.
using Order = std::vector<int>;

/// How the domain's coordinates reach one buffer.
struct Access {
  int slot = 0;
  DType dtype = DType::float32;
  Expr position;
  /// The axes that the position depends on, by rising stride.
  Order order;
  /// How many axes at the front of `order` form one gapless run.
  int dense_axes = 0;
  /// Elsewhere the element is not needed, and the position may lie outside the buffer.
  Predicate needed{};
  /// For a `gather` step: how far the position moves for each unit of the index.
  Expr index_stride{};
};

/// One value of a fused elementwise computation.
struct Step {
  enum class Kind : std::uint8_t {
    /// `immediate` is a position in `Problem::loads`.
    load,
    /// The same, at a position that its operand moves.
    gather,
    /// `immediate` is a position in `Problem::indices`.
    index,
    /// `immediate` is a position in `Problem::conditions`.
    holds,
    /// `immediate` counts the problem's launch scalars.
    scalar,
    /// `immediate` is the bits.
    constant,
    /// What the kernel's family computed at these coordinates. `immediate` says which of its reductions.
    computed,
    cast,
    bitcast,
    select,
    /// `immediate` is a row of the scalar table.
    apply,
  };
  Kind kind = Kind::computed;
  DType dtype = DType::float32;
  u64 immediate = 0;
  std::vector<int> operands;
};

/// Its value is that of its last step.
using Formula = std::vector<Step>;

struct MapFamily {};

struct ScanFamily {
  graph::Combine combine = graph::Combine::sum;
  /// The digits of the scanned axis.
  Order axes;
  bool exclusive = false;
  bool reverse = false;
};

struct Reduction {
  graph::Combine combine = graph::Combine::sum;
  /// It may use the reductions before it.
  Formula source;
};

/// Reductions over the same rows. The problem has no source of its own.
struct ReduceFamily {
  Order axes;
  std::vector<Reduction> reductions;
  /// The result is stored at every coordinate. Otherwise it is stored once for each row, at its start.
  bool keeps_rows = false;
  /// For `argmax` and `argmin`: the position in `Problem::indices` of an element's place in its row.
  int place = 0;
  DType place_dtype = DType::int32;
};

/// The domain is [images, height, width, channels].
struct BlurFamily {
  Expr radius;
  bool alpha = false;
};

struct Problem;

/// A user's code. Each tensor but the problem's own output is a part: a problem over that tensor's shape,
/// which shares the slots and the symbols of the whole.
struct KernelFamily {
  std::shared_ptr<const graph::Body> body;
  /// The body's inputs, each as a `source`; then the further outputs; then, if tiled, the grid.
  std::vector<Problem> parts;
  /// Which of the body's outputs are wanted: the problem's own, then those among the parts.
  std::vector<int> outputs;
};

/// One call of a `Routine`. Each input is a part, as for a user's code.
struct RoutineFamily {
  std::shared_ptr<const graph::Family> routine;
  std::vector<Problem> parts;
  /// The node's numbers, as constants or symbols.
  std::vector<Expr> numbers;
  /// Of the values that the routine passes to the store hook.
  DType dtype = DType::float32;
};

/// Another result of a map, at the same coordinates.
struct Sibling {
  Formula result;
  Access output;
};

/// The way back from the output's storage to the domain. Variable 0 is a position below `positions`.
struct Gather {
  Expr positions;
  Coordinates coordinates;
  /// Whether the position holds an element, and not padding.
  Predicate held;
};

/// A kernel's job, free of layouts and views: over a box of coordinates, compute `source`, pass it through
/// the family's operation, and store `result` of that. Sizes are constants or symbols.
struct Problem {
  std::variant<MapFamily, ScanFamily, ReduceFamily, BlurFamily, KernelFamily, RoutineFamily> family;
  std::vector<Expr> extents;
  Formula source;
  Formula result;
  /// Slots below `input_slots` are inputs, that one is the output, then come its siblings, then a schedule's
  /// scratch.
  int input_slots = 0;
  std::vector<Access> loads;
  Access output;
  std::vector<Sibling> siblings;
  /// Functions of the coordinates that the formulas use as values.
  std::vector<Expr> indices;
  std::vector<Predicate> conditions;
  /// Where in the box `source` exists, and where `result` is to be stored.
  Predicate loaded;
  Predicate stored;
  /// For a target that gathers.
  std::optional<Gather> gather;
  /// The launch will cost more than the work, so the simplest kernel is the best.
  bool small = false;
  static constexpr i64 small_elements = 4096;
  /// Some of its indices may need 64 bits. Its sizes are then constants, whose exact ranges tell which.
  bool wide = false;

  [[nodiscard]] int rank() const { return length(extents); }
  [[nodiscard]] DType dtype() const { return source.back().dtype; }
  /// The slot of a schedule's scratch buffer, for a problem with one output.
  [[nodiscard]] int scratch_slot(int number = 0) const { return input_slots + 1 + number; }
  /// The most that each extent can be.
  [[nodiscard]] Shape limits() const;
  /// Positions in `loads` of those that `source` reads a different element of at every coordinate.
  [[nodiscard]] std::vector<int> streams() const;
  /// Whether all of those run in the output's order.
  [[nodiscard]] bool streams_follow_output() const;
  [[nodiscard]] Digest digest() const;

  /// The outputs, then the loads.
  std::vector<Access*> accesses();
  /// The problems over the other tensors of a user's code or a routine.
  std::span<Problem> parts();
  /// Changes every expression in the coordinates but the accesses' positions.
  void transform_conditions(const std::function<Expr(const Expr&)>& change);
  /// The same, with the positions.
  void transform(const std::function<Expr(const Expr&)>& change);
};

/// One word of a kernel's launch parameters.
struct Parameter {
  enum class Kind : std::uint8_t {
    value,
    /// The two numbers that turn a division by `expr` into a multiplication.
    reciprocal,
    reciprocal_shift,
    /// `expr` is the number of a launch scalar.
    scalar_low,
    scalar_high,
  };
  Kind kind = Kind::value;
  Expr expr;

  bool operator==(const Parameter&) const = default;
  /// Not for the two scalar kinds.
  [[nodiscard]] u32 evaluate(std::span<const i64> symbols) const;
};

struct Stage {
  ir::ValidKernel kernel;
  Digest digest;
  /// The slot behind each of the kernel's buffers.
  std::vector<int> slots;
  std::vector<Parameter> parameters;
  std::array<Expr, 2> groups;
};

struct Scratch {
  Expr bytes;
  bool zeroed = false;
  /// The kernel sets a word of it if the driver ended one of its loops early.
  bool alarm = false;
};

/// Valid for every value of the symbols within their ranges.
struct Schedule {
  std::vector<Stage> stages;
  std::vector<Scratch> scratch;
};

Schedule make_schedule(const Problem& problem, const Target& target);

}  // namespace tensel::schedule
