// Reductions. Each invocation folds its share of a tile, and those that share a row meet in workgroup memory.
// A row that several workgroups share leaves partial states, which the next kernel folds in the same way.
#include <algorithm>

#include "core/containers.h"
#include "schedule/families.h"
#include "schedule/reduce/reducer.h"
#include "schedule/reduce/tiling.h"
#include "schedule/shared_tile.h"

namespace tensel::schedule {
namespace {

// The states that one invocation folds between two barriers.
constexpr i64 fan_in = 8;

/// The box's axes of one kind keep their values, and the others get `otherwise`.
template <class T>
std::vector<T> only(const ReduceBox& box, bool reduced, std::vector<T> values, i64 otherwise) {
  for (int axis = 0; axis < length(values); ++axis) {
    if (box.reduced[axis] != reduced) values[axis] = otherwise;
  }
  return values;
}

/// Scratch memory with a state at each coordinate of a box, one word of every state after another.
struct Partials {
  int slot = 0;
  ReduceBox box;

  [[nodiscard]] std::vector<Lane> lanes(const Points& points, int word) const {
    std::vector<Lane> result;
    for (const Point& point : points)
      result.push_back(
          {product(box.extents) * word + flatten(point.coordinates, box.extents, box.order), point.valid});
    return result;
  }
};

class Pass {
 public:
  /// Reads `earlier` if there is one, and else the problem's sources.
  Pass(const Problem& problem, const ReduceFamily& family, const ReduceBox& box, const Partials* earlier,
       const Target& target, i64 shrink)
      : problem_(problem),
        family_(family),
        box_(box),
        earlier_(earlier),
        tiling_(choose_reduce_tiling(box, target, shrink)),
        rows_(only(box, false, tiling_.tile, 1)),
        sharers_(only(box, true, tiling_.threads, 1)),
        counts_(tile_counts(box.extents, tiling_.tile)),
        writer_(target, "reduce", element_count(tiling_.threads)),
        hooks_(writer_, problem),
        seat_(digits_within(tiling_.threads, box.order, writer_.thread())) {
    // The parts of a row count along its first axis.
    std::vector<Expr> grid = only(box, false, counts_, 1);
    grid[part_axis()] = tiling_.parts;
    group_ = writer_.bind_digits(writer_.launch(product(grid)), grid, box.order);
    for (const Point& repeat : enumerate(tiling_.repeats, box.order)) {
      for (Point point : enumerate(box.block, box.order)) {
        for (int axis = 0; axis < problem.rank(); ++axis) {
          const Expr block = repeat.coordinates[axis] * tiling_.threads[axis] + seat_[axis];
          point.coordinates[axis] = point.coordinates[axis] + block * box.block[axis];
        }
        row_of_point_.push_back(find_or_add(own_rows_, only(box, false, point.coordinates, 0)));
        walk_.push_back(std::move(point));
      }
    }
  }

  struct Written {
    Stage stage;
    /// Absent if the kernel stored the results.
    std::optional<Partials> partials;
    int state_words = 0;
  };

  /// Partial states go to `slot`.
  std::optional<Written> write(int slot) {
    std::optional<Partials> partials;
    int words = 0;
    if (turns()) turn_inputs();
    for (int done = 0; done < length(family_.reductions);) {
      const Reducers reducers(writer_, problem_, family_, done);
      done += reducers.count();
      words = length(to_words(reducers.identity()));
      // The last results of a row are stored by one invocation, and any others are needed by all.
      const bool ends = done == length(family_.reductions) && !family_.keeps_rows;
      const bool deals = ends && known_.empty() && element_count(sharers_) > 1;
      Points rows = deals ? walk(writer_.thread(), writer_.threads(), rows_, dealing_order(), 1) : own_rows();
      const std::vector<State> states = meet(reducers, fold(reducers), rows);
      if (tiling_.parts > 1) {
        partials = leave_partials(slot, rows, states);
        break;
      }
      known_.append_range(reducers.finish(states));
      if (!ends) continue;
      for (Point& row : rows) row.valid.require_below(deals ? 0 : sharer(), 1);
      rows = placed(rows);
      hooks_.write(rows, hooks_.result_of(rows, known_));
    }
    if (family_.keeps_rows) each_turn([&](const Points& points) { store_rows(points); });
    if (!writer_.fits_shared_memory()) return std::nullopt;
    return Written{writer_.finish(), partials, words};
  }

 private:
  [[nodiscard]] int part_axis() const {
    return *std::ranges::find_if(box_.order, [&](int axis) { return box_.reduced[axis]; });
  }
  [[nodiscard]] Order dealing_order() const {
    return tiling_.parts > 1 ? box_.order : completed(problem_.output.order, problem_.rank());
  }
  /// The invocation's number among those that share its rows.
  [[nodiscard]] Expr sharer() const { return flatten(only(box_, true, seat_, 0), sharers_, box_.order); }

  [[nodiscard]] Points own_rows() const {
    Points rows;
    for (const Coordinates& row : own_rows_) rows.push_back({row, {}});
    return rows;
  }

  /// Moves points into the workgroup's tile, whose numbers along the reduced axes are `turn`.
  [[nodiscard]] Points placed(const Points& points, Coordinates turn = {}) const {
    turn.resize(problem_.rank());
    for (int axis = 0; axis < length(turn); ++axis) {
      if (!box_.reduced[axis]) turn[axis] = group_[axis];
    }
    return place(points, turn, tiling_.tile, box_.extents);
  }

  [[nodiscard]] std::vector<Values> known_at_points() const {
    std::vector<Values> known(known_.size());
    for (int k = 0; k < length(known); ++k) {
      for (const int row : row_of_point_) known[k].push_back(known_[k][row]);
    }
    return known;
  }

  [[nodiscard]] bool has_one_turn() const { return product(only(box_, true, counts_, 1)) == 1; }

  /// Without a loop, later visits find the loads of the first, so the tile stays in registers.
  void each_turn(const std::function<void(const Points&)>& visit) {
    if (has_one_turn()) {
      visit(placed(walk_));
      return;
    }
    const std::vector<Expr> counts = only(box_, true, counts_, 1);
    const Expr turns = product(counts);
    writer_.require_narrow(turns.range());
    const Expr& part = group_[part_axis()];
    writer_.repeat(writer_.value(ceil_div(turns - part, tiling_.parts)), [&](Value round) {
      const Value turn = round * writer_.word(tiling_.parts) + writer_.value(part);
      const Expr number = writer_.bind(turn, {0, std::min<i64>(turns.range().hi, INT32_MAX) - 1});
      visit(placed(walk_, writer_.bind_digits(number, counts, box_.order)));
    });
  }

  [[nodiscard]] bool turns() const { return box_.turned && has_one_turn(); }
  [[nodiscard]] std::vector<Order> orders_with(const Access& access) const {
    return {completed(access.order, problem_.rank()), box_.order};
  }

  /// Reads the tile in the order of memory, and hands each invocation its rows.
  void turn_inputs() {
    const Access& lead = leading_access(problem_, family_);
    const Points read = coalesced_walk(writer_, tiling_.tile, problem_.limits(), lead);
    std::optional<Values> turned;
    for (int load = 0; load < length(problem_.loads); ++load) {
      const Access& access = problem_.loads[load];
      if (access.slot != lead.slot || access.position != lead.position || access.index_stride != 0 ||
          !access.needed.always())
        continue;
      if (!turned)
        turned = nth_of_each(trade(writer_, tiling_.tile, orders_with(lead), read,
                                   as_tuples(hooks_.read(load, placed(read))), walk_),
                             0);
      hooks_.provide(load, *turned);
    }
  }

  void store_rows(const Points& points) {
    const Values results = hooks_.result_of(points, known_at_points());
    if (!turns()) {
      hooks_.write(points, results);
      return;
    }
    const Points written = coalesced_walk(writer_, tiling_.tile, problem_.limits(), problem_.output);
    writer_.reuse_shared_memory([&] {
      const Tuples turned =
          trade(writer_, tiling_.tile, orders_with(problem_.output), walk_, as_tuples(results), written);
      hooks_.write(placed(written), nth_of_each(turned, 0));
    });
  }

  std::vector<State> fold_partials(const Reducers& reducers, const Points& points) {
    const State identity = reducers.identity();
    std::vector<Values> words(points.size());
    for (int word = 0; word < length(to_words(identity)); ++word) {
      const int buffer = writer_.buffer(earlier_->slot, "partials", false);
      const Values plane = load_lanes(writer_, buffer, DType::uint32, earlier_->lanes(points, word));
      for (int i = 0; i < length(points); ++i) words[i].push_back(plane[i]);
    }
    std::vector<std::vector<State>> rows(own_rows_.size());
    for (int i = 0; i < length(points); ++i)
      rows[row_of_point_[i]].push_back(
          select(writer_.holds(points[i].valid), from_words(identity, words[i]), identity));
    std::vector<State> states;
    for (const std::vector<State>& row : rows) states.push_back(reducers(row));
    return states;
  }

  /// The state of the invocation's share of each of its rows.
  std::vector<State> fold(const Reducers& reducers) {
    std::vector<LocalState> totals;
    for (int row = 0; row < length(own_rows_) && !has_one_turn(); ++row)
      totals.emplace_back(reducers.identity());
    std::vector<State> states;
    each_turn([&](const Points& points) {
      states = earlier_ != nullptr ? fold_partials(reducers, points)
                                   : reducers.fold(hooks_, points, row_of_point_, known_at_points());
      for (int row = 0; row < length(totals); ++row)
        totals[row].set(reducers(totals[row].get(), states[row]));
    });
    return totals.empty() ? states : get_each(totals);
  }

  /// Workgroup memory with `shares` states for each of the tile's rows. Neighbouring invocations reach
  /// different banks: they are neighbours in a row, which is then padded, or in the same place of other rows.
  struct Table {
    SharedStates states;
    i64 row_stride;
    i64 share_stride;

    [[nodiscard]] Expr at(const Expr& row, const Expr& share) const {
      return row * row_stride + share * share_stride;
    }
  };

  Table make_table(const State& like, i64 shares) {
    const i64 rows = element_count(rows_);
    if (!box_.reduced[box_.order.front()]) return {{writer_, like, rows * shares}, 1, rows};
    const i64 pitch = shares + std::max<i64>(shares / fan_in, 1);
    return {{writer_, like, rows * pitch}, pitch, 1};
  }

  /// Folds the shares of each row, and returns the states of the `wanted` rows of the tile.
  std::vector<State> meet(const Reducers& reducers, const std::vector<State>& own, const Points& wanted) {
    i64 shares = element_count(sharers_);
    if (shares == 1) return own;
    const i64 rows = element_count(rows_);
    std::vector<Table> tables{make_table(own.front(), shares)};
    for (int i = 0; i < length(own); ++i)
      tables.back().states.put(tables.back().at(flatten(own_rows_[i], rows_, box_.order), sharer()), own[i]);
    writer_.barrier();
    const auto gather = [&](const Table& table, const Expr& row, const Expr& first, i64 step) {
      std::vector<State> states;
      for (i64 share = 0; share < shares; share += step)
        states.push_back(table.states.get(table.at(row, first + share)));
      return reducers(states);
    };
    for (; shares > fan_in; shares /= fan_in) {
      const i64 fewer = shares / fan_in;
      const Table next = make_table(own.front(), fewer);
      const Order order = next.share_stride == 1 ? Order{1, 0} : Order{0, 1};
      for (const Point& cell : walk(writer_.thread(), writer_.threads(), {rows, fewer}, order, 1)) {
        const Coordinates& at = cell.coordinates;
        writer_.when(writer_.holds(cell.valid), [&] {
          next.states.put(next.at(at[0], at[1]), gather(tables.back(), at[0], at[1], fewer));
        });
      }
      tables.push_back(next);
      writer_.barrier();
    }
    std::vector<State> states;
    for (const Point& row : wanted)
      states.push_back(
          gather(tables.back(), min(flatten(row.coordinates, rows_, box_.order), rows - 1), 0, 1));
    return states;
  }

  Partials leave_partials(int slot, const Points& rows, const std::vector<State>& states) {
    Partials partials{
        slot, {only(box_, false, box_.extents, 1), box_.reduced, box_.order, Shape(problem_.rank(), 1)}};
    partials.box.extents[part_axis()] = tiling_.parts;
    Points points = placed(rows);
    for (Point& point : points) point.coordinates[part_axis()] = group_[part_axis()];
    for (int word = 0; word < length(to_words(states.front())); ++word) {
      Values plane;
      for (const State& state : states) plane.push_back(to_words(state)[word]);
      store_lanes(writer_, writer_.buffer(slot, "next_partials", true), DType::uint32,
                  partials.lanes(points, word), plane);
    }
    return partials;
  }

  const Problem& problem_;
  const ReduceFamily& family_;
  const ReduceBox& box_;
  const Partials* earlier_;
  ReduceTiling tiling_;
  /// The tile's rows, and the invocations that share one, as boxes.
  Shape rows_;
  Shape sharers_;
  std::vector<Expr> counts_;
  Writer writer_;
  Hooks hooks_;
  /// The invocation's place in its workgroup, and that one's in the grid.
  Coordinates seat_;
  Coordinates group_;
  /// The invocation's points and rows within a tile.
  Points walk_;
  std::vector<Coordinates> own_rows_;
  std::vector<int> row_of_point_;
  /// For each reduction that is done, its result for each of the invocation's rows.
  std::vector<Values> known_;
};

}  // namespace

Schedule schedule_reduce(const Problem& problem, const ReduceFamily& reduce, const Target& target) {
  Schedule schedule;
  std::vector<Partials> levels;
  for (ReduceBox box = box_of(problem, reduce);; box = levels.back().box) {
    const int slot = problem.scratch_slot(length(levels));
    Pass::Written written = first_that_fits([&](i64 shrink) {
      return Pass(problem, reduce, box, levels.empty() ? nullptr : &levels.back(), target, shrink)
          .write(slot);
    });
    schedule.stages.push_back(std::move(written.stage));
    if (!written.partials) return schedule;
    levels.push_back(*written.partials);
    schedule.scratch.push_back({product(levels.back().box.extents) * written.state_words * 4});
  }
}

}  // namespace tensel::schedule
