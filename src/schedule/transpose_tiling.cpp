// Chooses the tile of a transpose.
#include "schedule/transpose_tiling.h"

#include <algorithm>
#include <set>

namespace tensel::schedule {
namespace {

// 64 by 64: runs long enough for the memory, in a tile small enough to fit several on a core.
constexpr i64 tile_words = 4096;

// What a tile costs beyond a copy, as a share of a copy's time, fitted on an H200 over random shapes. Each
// run costs as much as these extra bytes, the most where it writes part of a cache sector.
constexpr double ragged_write_bytes = 46;
constexpr double run_bytes = 14;
// And idle invocations cost this for each access that they could have made.
constexpr double idle_cost = 0.15;

/// A box at the front of `order` of about `run` elements, which cuts its last axis into equal parts.
Shape run_of(const Shape& shape, const Order& order, i64 run) {
  Shape box(shape.size(), 1);
  for (const int axis : order) {
    const i64 wanted = ceil_div(run, element_count(box));
    box[axis] = ceil_div(shape[axis], std::max<i64>((2 * shape[axis] + wanted) / (2 * wanted), 1));
    if (wanted <= shape[axis]) break;
  }
  return box;
}

class TransposeChooser {
 public:
  TransposeChooser(const Problem& problem, const Access& lead, const Target& target)
      : problem_(problem),
        target_(target),
        shape_(problem.limits()),
        orders_{completed(problem.output.order, problem.rank()), completed(lead.order, problem.rank())},
        has_vectors_(element_count(vector_block(problem, lead)) > 1 ||
                     element_count(vector_block(problem, problem.output)) > 1) {}

  [[nodiscard]] TransposeTiling run(const Shape& cell, i64 budget) const {
    Shape tile = cell;
    grow_runs(tile, shape_, orders_, budget, budget);
    balance(tile, problem_.extents);
    for (int axis = 0; axis < length(tile); ++axis) tile[axis] = round_up(tile[axis], cell[axis]);
    const auto is_known = [](const Expr& extent) { return extent.constant().has_value(); };
    if (element_count(cell) > 1 || writes_sectors(tile) || !std::ranges::all_of(problem_.extents, is_known)) {
      return {tile, threads_for(tile, budget)};
    }
    std::set<std::pair<double, Shape>> ranked{{cost(tile, budget), tile}};
    for (const Shape& candidate : candidates(budget)) ranked.emplace(cost(candidate, budget), candidate);
    return {ranked.begin()->second, threads_for(ranked.begin()->second, budget)};
  }

 private:
  /// Without vectors an invocation needs registers for each element's address, so it takes half as many.
  [[nodiscard]] i64 threads_for(const Shape& tile, i64 budget) const {
    const bool doubles = element_count(tile) > (has_vectors_ ? budget : budget / 2);
    return std::min(usual_threads(target_) * (doubles ? 2 : 1), floor_pow2(target_.max_invocations));
  }

  [[nodiscard]] bool writes_sectors(const Shape& tile) const {
    const i64 sector = sector_bytes / size_of(problem_.output.dtype);
    const i64 run = run_length(tile, shape_, orders_[0], problem_.output.dense_axes);
    i64 row = 1;
    for (const int axis : orders_[0]) {
      row *= shape_[axis];
      if (tile[axis] < shape_[axis]) break;
    }
    return run % sector == 0 && row % sector == 0;
  }

  [[nodiscard]] std::set<Shape> candidates(i64 budget) const {
    constexpr std::array runs{24, 32, 48, 64, 96, 128, 192, 256, 512, 1024};
    std::set<Shape> tiles;
    for (const i64 written : runs) {
      for (const i64 read : runs) {
        Shape tile = run_of(shape_, orders_[0], written);
        std::ranges::transform(tile, run_of(shape_, orders_[1], read), tile.begin(), std::ranges::max);
        if (element_count(tile) >= budget / 2 && element_count(tile) <= 2 * budget) tiles.insert(tile);
      }
    }
    return tiles;
  }

  [[nodiscard]] double cost(const Shape& tile, i64 budget) const {
    const i64 threads = threads_for(tile, budget);
    const i64 slots = threads * product(tile_counts(problem_.extents, tile)).offset();
    double total = 0;
    for (const Order& order : orders_) {
      const bool is_ragged = &order == orders_.data() && !writes_sectors(tile);
      const i64 bytes = run_length(tile, shape_, order) * size_of(problem_.output.dtype);
      const i64 accesses = slots * element_count(share_out(threads, tile, order, 1).steps);
      total += (is_ragged ? ragged_write_bytes : run_bytes) / static_cast<double>(bytes) +
               idle_cost / 2 * static_cast<double>(accesses) / static_cast<double>(element_count(shape_));
    }
    return total;
  }

  const Problem& problem_;
  const Target& target_;
  Shape shape_;
  /// The output's and the leading input's.
  std::vector<Order> orders_;
  bool has_vectors_;
};

}  // namespace

TransposeTiling choose_transpose_tiling(const Problem& problem, const Access& lead, const Shape& cell,
                                        const Target& target, i64 shrink) {
  // A narrow element takes a whole word of workgroup memory unless it travels in a cell.
  const i64 bytes = std::max(size_of(problem.dtype()), element_count(cell) > 1 ? 1 : 4);
  return TransposeChooser(problem, lead, target)
      .run(cell, std::max(tile_words * 4 / bytes / shrink, element_count(cell)));
}

}  // namespace tensel::schedule
