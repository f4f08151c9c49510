// Gives invocations first to the axes that make accesses whole, then to rows as far as those are long.
#include "schedule/reduce_tiling.h"

#include <algorithm>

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
constexpr i64 revisited_run_bytes = 64;
// Enough to fill a large GPU several times over, so that the last ones hardly matter.
constexpr i64 wanted_groups = 4096;
constexpr i64 filling_threads = 1048576;
// A workgroup that shares a row does at least so many tiles, which keeps the partial states few.
constexpr i64 fewest_shared_turns = 4;
// Bounds the rounding errors of a running sum, and stays within any driver's loop budget.
constexpr i64 most_turns = 64;

class Tiler {
 public:
  Tiler(const ReduceBox& box, const Target& target, i64 shrink)
      : box_(box),
        usual_(std::max<i64>(usual_threads(target) / shrink, 1)),
        most_(box.revisits
                  ? std::max<i64>(floor_pow2(std::min<i64>(target.max_invocations, 1024)) / shrink, 1)
                  : usual_),
        tiling_{Shape(box.extents.size(), 1), Shape(box.extents.size(), 1), {}} {
    const i64 elements = box.small ? 4
                                   : std::min(std::max<i64>(bytes_in_flight / box.element_bytes, 8),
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

}  // namespace

ReduceTiling choose_reduce_tiling(const ReduceBox& box, const Target& target, i64 shrink) {
  return Tiler(box, target, shrink).run();
}

}  // namespace tensel::schedule
