// Gives invocations first to the axes that make accesses whole, then to rows as far as those are long.
#include "schedule/reduce/tiling.h"

#include <algorithm>

#include "schedule/reduce/reducer.h"

namespace tensel::schedule {
namespace {

// Enough bytes in flight for each invocation to keep the memory busy.
constexpr i64 bytes_in_flight = 64;
constexpr i64 most_elements = 64;
// Past this, the fused code is worth more than the loads that unrolling would overlap.
constexpr i64 most_unrolled_steps = 512;
// The runs that neighbouring invocations read along a row, and across columns.
constexpr i64 row_run_bytes = 64;
constexpr i64 column_run_bytes = 512;
constexpr i64 revisited_run_bytes = 128;
// Enough to fill a large GPU several times over, so that the last ones hardly matter.
constexpr i64 wanted_groups = 2048;
constexpr i64 filling_threads = 1048576;
// A workgroup that shares a row does at least so many tiles, which keeps the partial states few.
constexpr i64 fewest_shared_turns = 4;
// Bounds the rounding errors of a running sum, and stays within any driver's loop budget.
constexpr i64 most_turns = 64;
// Up to this, a row is too short to give several invocations a vector each and be worth their meeting.
constexpr i64 longest_short_row = 64;
constexpr i64 shared_rows = 8;

class Tiler {
 public:
  Tiler(const ReduceBox& box, const Target& target, i64 shrink)
      : box_(box),
        usual_(std::max<i64>(usual_threads(target) / shrink, 1)),
        most_(box.revisits
                  ? std::max<i64>(floor_pow2(std::min<i64>(target.max_invocations, 1024)) / shrink, 1)
                  : usual_),
        tiling_{Shape(box.extents.size(), 1), Shape(box.extents.size(), 1), {}} {
    const i64 elements = box.small
                             ? 4
                             : std::min(std::max<i64>(bytes_in_flight / box.element_bytes, 8) * box.depth,
                                        most_unrolled_steps / box.steps);
    unrolled_ = floor_pow2(std::max<i64>(elements / element_count(box.block), 1));
  }

  ReduceTiling run() {
    coalesce();
    // Columns that are short, or so many that they fill the GPU, are best left to one invocation each.
    const bool many =
        !box_.revisits && left(false) * threads() >= filling_threads && left(true) <= unrolled_ * most_turns;
    const bool alone = !box_.reduced[box_.order.front()] && (many || fits_unrolled(left(true)));
    while (!alone && left(true) > unrolled_ && threads() < most_ && double_threads(true)) {
    }
    while (threads() < usual_ && double_threads(false)) {
    }
    i64 room = repeat(true, fits_unrolled(left(true)) ? left(true) : unrolled_);
    if (left(true) == 1 && !box_.small) repeat(false, unrolled_ / room);
    for (int axis = 0; axis < length(box_.extents); ++axis) tiling_.tile.push_back(covered(axis));
    if (!box_.revisits && !box_.small) {
      const i64 turns = left(true);
      const i64 filling = std::min(wanted_groups / left(false), turns / fewest_shared_turns);
      // A few turns cost less than another kernel.
      if (turns > 2 * fewest_shared_turns) tiling_.parts = std::max(filling, ceil_div(turns, most_turns));
    }
    return tiling_;
  }

 private:
  [[nodiscard]] i64 threads() const { return element_count(tiling_.threads); }
  [[nodiscard]] i64 covered(int axis) const {
    return box_.block[axis] * tiling_.threads[axis] * tiling_.repeats[axis];
  }
  [[nodiscard]] i64 left_along(int axis) const {
    return ceil_div(box_.extents[axis].range().hi, covered(axis));
  }
  [[nodiscard]] bool fits_unrolled(i64 blocks) const {
    return blocks <= (box_.revisits ? 2 : 3) * unrolled_ &&
           blocks * element_count(box_.block) <= most_elements;
  }

  /// The tiles that it would take to cover the reduced axes, or the others.
  [[nodiscard]] i64 left(bool reduced) const {
    i64 tiles = 1;
    for (const int axis : box_.order) {
      if (box_.reduced[axis] == reduced) tiles = std::min<i64>(tiles * left_along(axis), INT32_MAX);
    }
    return tiles;
  }

  void coalesce() {
    i64 run = box_.element_bytes;
    // A whole row in one invocation needs no exchange, and the cache serves its later vectors.
    if (box_.reduced[box_.order.front()] && !box_.revisits && left(true) <= unrolled_) return;
    for (const int axis : box_.order) {
      const i64 across = box_.revisits ? revisited_run_bytes : column_run_bytes;
      const i64 wanted = box_.reduced[axis] ? row_run_bytes : across;
      while (run * covered(axis) < wanted && left_along(axis) > 1 && threads() < std::min<i64>(usual_, 32))
        tiling_.threads[axis] *= 2;
      if (left_along(axis) > 1) return;
      run *= box_.extents[axis].range().hi;
    }
  }

  bool double_threads(bool reduced) {
    const auto axis = std::ranges::find_if(
        box_.order, [&](int a) { return box_.reduced[a] == reduced && left_along(a) > 1; });
    if (axis != box_.order.end()) tiling_.threads[*axis] *= 2;
    return axis != box_.order.end();
  }

  /// Returns how many of the blocks it used.
  i64 repeat(bool reduced, i64 blocks) {
    i64 used = 1;
    for (const int axis : box_.order) {
      if (box_.reduced[axis] != reduced) continue;
      tiling_.repeats[axis] = std::max<i64>(std::min(left_along(axis), blocks / used), 1);
      used *= tiling_.repeats[axis];
    }
    return used;
  }

  const ReduceBox& box_;
  i64 usual_;
  i64 most_;
  /// The blocks that an invocation loads at once.
  i64 unrolled_ = 1;
  ReduceTiling tiling_;
};

/// Whether one step along the second axis moves the access less far than the first axis reaches.
bool overlaps(const Problem& problem, const Access& access) {
  if (access.order.size() < 2) return false;
  Coordinates step(problem.rank());
  step[access.order[1]] = 1;
  const Expr stride =
      access.position.substitute(step) - access.position.substitute(Coordinates(problem.rank()));
  return stride.range().lo > 0 && stride.range().hi <= problem.limits()[access.order[0]] / 2;
}

void move_to_front(Order& order, int axis) {
  std::erase(order, axis);
  order.insert(order.begin(), axis);
}

/// Where the order and the vectors of the leading access are not the best guide.
void rearrange(ReduceBox& box, const Problem& problem, const Access& lead) {
  const Shape limits = problem.limits();
  const int first = box.order.front();
  const auto kept = std::ranges::find_if(box.order, [&](int axis) { return !box.reduced[axis]; });
  i64 row = 1;
  for (int axis = 0; axis < problem.rank(); ++axis) row *= box.reduced[axis] ? limits[axis] : 1;
  const bool has_short_rows = box.reduced[first] && kept != box.order.end() && row <= longest_short_row;
  if (box.reduced[first] && kept == box.order.begin() + 1 && overlaps(problem, lead)) {
    // An invocation that takes several neighbouring windows loads little more than for one.
    box.block = Shape(problem.rank(), 1);
    box.block[*kept] = 4;
    box.depth = 2;
    move_to_front(box.order, *kept);
  } else if (has_short_rows && box.revisits && lead.dense_axes > 0) {
    box.turned = true;
    box.block = Shape(problem.rank(), 1);
    move_to_front(box.order, *kept);
  } else if (has_short_rows && !problem.output.order.empty() &&
             !std::ranges::contains(lead.order, problem.output.order.front())) {
    // Every row of one input meets every row of another, so the loads are shared and the stores matter most.
    move_to_front(box.order, problem.output.order.front());
    box.depth = shared_rows;
  } else if (element_count(box.block) == 1 && lead.dense_axes > 0 && box.element_bytes < 4 &&
             limits[first] > 16) {
    // Narrow elements are read a word at a time even where rows are not aligned.
    box.block[first] = (box.reduced[first] ? 8 : 4) / box.element_bytes;
  }
  if (box.revisits && !box.reduced[first]) box.depth = 2;
  // The parts of a vector or a colour often share most of their work.
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const i64 extent = problem.extents[axis].constant().value_or(INT32_MAX);
    if (!box.reduced[axis] && extent <= 4 && element_count(box.block) * extent <= 16)
      box.block[axis] = std::max(box.block[axis], extent);
  }
}

}  // namespace

ReduceBox box_of(const Problem& problem, const ReduceFamily& family) {
  const Access& lead = leading_access(problem, family);
  ReduceBox box{problem.extents, std::vector<bool>(problem.rank()), completed(lead.order, problem.rank()),
                problem.small ? Shape(problem.rank(), 1) : vector_block(problem, lead), size_of(lead.dtype)};
  for (const int axis : family.axes) box.reduced[axis] = true;
  box.revisits = family.keeps_rows;
  box.small = problem.small;
  for (const Reduction& reduction : family.reductions) {
    box.steps = std::max(box.steps, length(reduction.source));
    box.revisits =
        box.revisits || std::ranges::count(reduction.source, Step::Kind::computed, &Step::kind) > 0;
  }
  if (!problem.small) rearrange(box, problem, lead);
  return box;
}

ReduceTiling choose_reduce_tiling(const ReduceBox& box, const Target& target, i64 shrink) {
  return Tiler(box, target, shrink).run();
}

}  // namespace tensel::schedule
