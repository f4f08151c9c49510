// Scatters by sorting the indices, so that each element of the result has one run of values to combine.
//
// A run may be of any length. So the sorted values are cut into blocks, and each block gets a tail: the
// combination of its last run so far. The first kernel makes tails that reach back one block, and each
// further one multiplies their reach. An element then takes the end of its run itself, and the rest from one
// tail.
#include "schedule/combiner.h"
#include "schedule/gather/texel.h"
#include "schedule/sort/items.h"
#include "schedule/sort/scatter.h"
#include "schedule/tile.h"

namespace tensel::schedule {
namespace {

using ir::Op;

// The values in a block, and the tails that one invocation joins.
constexpr i64 block = 16;

class SortedScatter {
 public:
  SortedScatter(Stages& stages, const ScatterJob& job)
      : stages_(stages),
        job_(job),
        bins_(stages.problem.extents[1]),
        places_(job.values.extents[1]),
        // Only whole blocks have a tail that anything reads.
        tail_extents_{job.values.extents[0], max(places_ / block, 1), job.values.extents[2]},
        sorted_(sort_indices()) {}

  void run() {
    if (places_.range().hi > block) make_tails();
    stages_.write_output("scatter_runs", [&](Writer& writer, const Points& points) {
      const Combiner combine = combiner(writer);
      Values indices;
      for (const Point& point : points) indices.push_back(writer.value(point.coordinates[1]));
      std::vector<Interval> blocks;
      for (const Value end : find_runs(writer, points))
        blocks.push_back({(apply(Op::smax, end, writer.word(1)) - 1) & ~u64{block - 1}, end});
      std::vector<State> totals = fold_blocks(writer, points, indices, blocks);
      Values results;
      for (int i = 0; i < length(points); ++i) {
        const Value earlier = blocks[i].begin / writer.word(block) - 1;
        if (!tails_.empty()) totals[i] = combine(tail_of(writer, points[i], earlier, indices[i]), totals[i]);
        results.push_back(combine.finish(totals[i]));
      }
      return results;
    });
  }

 private:
  [[nodiscard]] Combiner combiner(Writer& writer) const {
    return {writer, job_.combine, job_.values.dtype(), false};
  }

  ItemBuffer sort_indices() {
    const Expr& inner = job_.indices.extents[2];
    const auto load = [&](Writer& writer, const Points& points) {
      Values indices = Hooks(writer, job_.indices).load(from_rows(points, inner));
      for (Value& index : indices) index = apply(Op::umin, index, writer.value(bins_));
      return indices;
    };
    return sort_into_scratch(stages_, {job_.indices.extents[0] * inner, places_, DType::uint32,
                                       ceil_log2(bins_.range().hi + 1), false, true, load});
  }

  /// The same line as `line`, at a place that is clamped into `extent`.
  static Point along(Writer& writer, Point line, Value place, const Expr& extent) {
    line.coordinates[1] = writer.bind_below(apply(Op::umin, place, writer.value(extent - 1)), extent);
    return line;
  }

  /// An index, and the place of its value.
  Item item_at(Writer& writer, const Point& line, Value place) const {
    Point point = along(writer, line, place, places_);
    if (job_.shares_indices()) point.coordinates[2] = 0;
    return sorted_.get(writer, to_rows({point}, job_.indices.extents[2])).front();
  }

  /// For each point, where the run of its index ends.
  Values find_runs(Writer& writer, const Points& points) const {
    const Interval whole{writer.word(0), writer.value(places_)};
    return partition_points(std::vector(points.size(), whole), whole.end, [&](const Values& places) {
      Values before;
      for (int i = 0; i < length(points); ++i)
        before.push_back(item_at(writer, points[i], places[i])[0] <= writer.value(points[i].coordinates[1]));
      return before;
    });
  }

  /// For each line, combines the values that have its index in at most a block, where they are the last. The
  /// lines share their loops: LLVM takes exponential time over many loops in a row.
  std::vector<State> fold_blocks(Writer& writer, const Points& lines, const Values& indices,
                                 const std::vector<Interval>& blocks) const {
    const Combiner combine = combiner(writer);
    const Values firsts = partition_points(blocks, writer.word(block), [&](const Values& places) {
      Values before;
      for (int i = 0; i < length(lines); ++i)
        before.push_back(item_at(writer, lines[i], places[i])[0] < indices[i]);
      return before;
    });
    std::vector<LocalState> totals;
    Value longest = writer.word(0);
    for (int i = 0; i < length(lines); ++i) {
      totals.emplace_back(combine.identity());
      longest = apply(Op::smax, longest, blocks[i].end - firsts[i]);
    }
    writer.repeat(longest, [&](Value step) {
      Points origins;
      for (int i = 0; i < length(lines); ++i) {
        const Value place = apply(Op::umin, firsts[i] + step, blocks[i].end - 1);
        origins.push_back(along(writer, lines[i], item_at(writer, lines[i], place)[1], places_));
      }
      const Values values = Hooks(writer, job_.values).load(origins);
      for (int i = 0; i < length(lines); ++i) {
        const State total = totals[i].get();
        totals[i].set(
            select(firsts[i] + step < blocks[i].end, combine(total, combine.lift(values[i])), total));
      }
    });
    return get_each(totals);
  }

  /// The index of a block's last run, and then the words of its tail.
  Values read_tail(Writer& writer, const Point& line, Value number) const {
    const auto [at, valid] = along(writer, line, number, tail_extents_[1]);
    const Expr record = (at[0] * tail_extents_[1] + at[1]) * tail_extents_[2] + at[2];
    std::vector<Lane> lanes;
    for (int i = 0; i < texel_words; ++i) lanes.push_back({record * texel_words + i, valid});
    return load_lanes(writer, writer.buffer(tails_.front(), "tails", false), DType::uint32, lanes);
  }

  /// The identity, unless there is such a block and its last run is that of `index`.
  State tail_of(Writer& writer, const Point& line, Value number, Value index) const {
    const State identity = combiner(writer).identity();
    const Values words = read_tail(writer, line, number);
    return select((number < writer.value(tail_extents_[1])) & (words[0] == index),
                  from_words(identity, Values(words.begin() + 1, words.end())), identity);
  }

  /// `make` gets a block's point and its number, and gives the index of its last run and then its tail.
  void fill_tails(const char* name, int slot,
                  const std::function<State(Writer&, const Point&, Value)>& make) {
    stages_.fill(name, slot, product(tail_extents_), [&](Writer& writer, const Expr& record) {
      const Point line{writer.bind_digits(record, tail_extents_, {2, 1, 0}), {}};
      return to_words(make(writer, line, writer.value(line.coordinates[1])));
    });
  }

  void make_tails() {
    const auto add_tails = [&] {
      tails_.push_back(stages_.add_scratch(product(tail_extents_) * texel_words));
    };
    const auto labelled = [](Value index, State tail) {
      tail.insert(tail.begin(), index);
      return tail;
    };
    add_tails();
    fill_tails("scatter_blocks", tails_[0], [&](Writer& writer, const Point& line, Value number) {
      const Interval places{number * block, number * block + block};
      const Value index = item_at(writer, line, places.end - 1)[0];
      return labelled(index, fold_blocks(writer, {line}, {index}, {places}).front());
    });
    for (i64 reach = 1; reach < tail_extents_[1].range().hi; reach *= block) {
      if (tails_.size() == 1) add_tails();
      fill_tails("scatter_tails", tails_[1], [&](Writer& writer, const Point& line, Value number) {
        const Combiner combine = combiner(writer);
        const Value index = read_tail(writer, line, number)[0];
        const Value step = writer.uniform(reach);
        const LocalState total(tail_of(writer, line, number, index));
        // Most runs are short, and have nothing more to join.
        writer.when(read_tail(writer, line, number - step)[0] == index, [&] {
          for (i64 back = 1; back < block; ++back)
            total.set(combine(tail_of(writer, line, number - step * writer.word(back), index), total.get()));
        });
        return labelled(index, total.get());
      });
      std::swap(tails_[0], tails_[1]);
    }
  }

  Stages& stages_;
  const ScatterJob& job_;
  Expr bins_;
  Expr places_;
  std::vector<Expr> tail_extents_;
  ItemBuffer sorted_;
  /// The slot of the latest tails, and of those before them.
  std::vector<int> tails_;
};

}  // namespace

void scatter_by_sorting(Stages& stages, const ScatterJob& job) { SortedScatter(stages, job).run(); }

}  // namespace tensel::schedule
