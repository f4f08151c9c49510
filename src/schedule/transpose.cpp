// Maps whose inputs run across the output: a tile is read in their order and written in the output's.
#include <algorithm>

#include "schedule/families.h"
#include "schedule/shared_tile.h"
#include "schedule/transpose_tiling.h"

namespace tensel::schedule {
namespace {

class Transpose {
 public:
  Transpose(const Problem& problem, const std::vector<int>& crossed, const Target& target, i64 shrink)
      : problem_(problem),
        crossed_(crossed),
        lead_(problem.loads[crossed.front()]),
        in_order_(completed(lead_.order, problem.rank())),
        out_order_(completed(problem.output.order, problem.rank())),
        turns_source_(crossed.size() == problem.streams().size()),
        per_word_(turns_source_ ? std::max(4 / size_of(problem.dtype()), 1) : 1),
        cell_(leading_block(problem.extents, out_order_, per_word_)),
        tiling_(choose_transpose_tiling(problem, lead_, cell_, target, shrink)),
        tile_(tiling_.tile),
        writer_(target, "transpose", tiling_.threads),
        hooks_(writer_, problem) {
    const std::vector<Expr> counts = tile_counts(problem.extents, tile_);
    numbers_ = writer_.bind_digits(writer_.launch(product(counts)), counts, out_order_);
  }

  std::optional<Stage> write() {
    if (per_word_ > 1) {
      turn_words();
    } else {
      turn_elements();
    }
    return writer_.finish_if_it_fits();
  }

 private:
  [[nodiscard]] Points placed(const Points& walk) const {
    return place(walk, numbers_, tile_, problem_.extents);
  }

  /// If every input is crossed, the whole source is computed before the turn. Otherwise the crossed ones
  /// turn.
  void turn_elements() {
    const Points in_walk = coalesced_walk(writer_, tile_, problem_.limits(), lead_);
    const Points out_walk = coalesced_walk(writer_, tile_, problem_.limits(), problem_.output);
    const Points in_points = placed(in_walk);
    const int count = turns_source_ ? 1 : length(crossed_);
    Tuples tuples(in_walk.size());
    for (int k = 0; k < count; ++k) {
      const Values values = turns_source_ ? hooks_.load(in_points) : hooks_.read(crossed_[k], in_points);
      for (int i = 0; i < length(values); ++i) tuples[i].push_back(values[i]);
    }
    tuples = trade(writer_, tile_, {in_order_, out_order_}, in_walk, tuples, out_walk);

    for (int k = 0; k < count && !turns_source_; ++k) hooks_.provide(crossed_[k], nth_of_each(tuples, k));
    const Points out_points = placed(out_walk);
    hooks_.store(out_points, turns_source_ ? nth_of_each(tuples, 0) : hooks_.load(out_points));
  }

  /// Narrow elements are packed into the output's words before they turn. The traded tile counts cells, and
  /// has one more axis for the words of a cell.
  void turn_words() {
    const int word_axis = problem_.rank();
    Shape cells;
    for (int axis = 0; axis < word_axis; ++axis) cells.push_back(tile_[axis] / cell_[axis]);
    const auto cell_words = [&](const Points& whole_cells) {
      Points words;
      for (Point word : whole_cells) {
        word.coordinates.emplace_back();
        for (i64 i = 0; i < element_count(cell_) / per_word_; ++i) {
          word.coordinates.back() = i;
          words.push_back(word);
        }
      }
      return words;
    };
    const auto is_aligned = [&](const Access& access, const Points& words, i64 width) {
      return fill_vectors(access, place_anywhere(elements_of(words), tile_, problem_.limits()), width);
    };

    const i64 cell_run = run_length(cell_, problem_.limits(), in_order_);
    const i64 in_lanes = std::max<i64>(floor_pow2(vector_bytes / size_of(lead_.dtype) / cell_run), 1);
    const Points in_walk = cell_words(
        widest_walk(writer_.thread(), writer_.threads(), cells, in_order_, in_lanes, [&](const Points& run) {
          const i64 width = std::min(length(run) * floor_pow2(cell_run), i64{4});
          return is_aligned(lead_, cell_words(run), width);
        }));
    cells.push_back(element_count(cell_) / per_word_);
    Order order{word_axis};
    order.append_range(out_order_);
    const Points out_walk = widest_walk(
        writer_.thread(), writer_.threads(), cells, order, 4,
        [&](const Points& run) { return is_aligned(problem_.output, run, length(run) * per_word_); });

    const DType dtype = problem_.dtype();
    const Values words = pack_elements(dtype, hooks_.load(placed(elements_of(in_walk))));
    Values elements;
    for (const Values& word : trade(writer_, cells, {order, completed(in_order_, word_axis + 1)}, in_walk,
                                    as_tuples(words), out_walk)) {
      elements.append_range(unpack_elements(dtype, word, per_word_));
    }
    hooks_.store(placed(elements_of(out_walk)), elements);
  }

  [[nodiscard]] Points elements_of(const Points& words) const {
    Points elements;
    for (const Point& word : words) {
      for (i64 i = 0; i < per_word_; ++i) {
        Coordinates at = digits_within(cell_, out_order_, word.coordinates.back() * per_word_ + i);
        for (int axis = 0; axis < length(at); ++axis)
          at[axis] = at[axis] + word.coordinates[axis] * cell_[axis];
        elements.push_back({std::move(at), word.valid});
      }
    }
    return elements;
  }

  const Problem& problem_;
  const std::vector<int>& crossed_;
  const Access& lead_;
  Order in_order_;
  Order out_order_;
  bool turns_source_;
  i64 per_word_;
  /// The smallest box that is whole words of the output.
  Shape cell_;
  TransposeTiling tiling_;
  const Shape& tile_;
  Writer writer_;
  Hooks hooks_;
  Coordinates numbers_;
};

}  // namespace

Schedule schedule_transpose(const Problem& problem, const std::vector<int>& crossed, const Target& target) {
  return {{first_that_fits([&](i64 shrink) { return Transpose(problem, crossed, target, shrink).write(); })},
          {}};
}

}  // namespace tensel::schedule
