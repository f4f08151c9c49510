// Sorts rows that fit in workgroup memory, as many at once as a tile holds, by merging runs of doubling
// length.
//
// An item's place after a merge is its place in its own run plus the number of items before it in the other.
// Neighbouring invocations hold neighbouring items, so their searches meet in few banks.
#include <algorithm>

#include "ir/words.h"
#include "schedule/combiner.h"
#include "schedule/sort/items.h"

namespace tensel::schedule {
namespace {

using ir::Op;

constexpr i64 most_items_each = 8;
// A search's steps grow with the square of a row's logarithm. Past this many items, a radix sort is faster.
constexpr i64 most_threads = 512;

class RowSorter {
 public:
  RowSorter(Writer& writer, const SortJob& job, i64 items_each)
      : writer_(writer),
        job_(job),
        tile_(items_each * writer.threads()),
        keys_(writer, {ir::zero_extend(writer.word(0), job.key_words() == 2 ? ir::Type::u64 : ir::Type::u32)},
              tile_),
        origins_(writer, tile_) {
    const Expr rows_each = tile_ / job.places;
    const Expr group = writer.launch(ceil_div(job.rows, max(rows_each, 1)));
    for (i64 first = 0; first < tile_; first += writer.threads()) {
      slots_.push_back(writer.thread() + first);
      const Expr row = bound(slots_.back() / job.places);
      Point& point =
          points_.emplace_back(Point{{group * rows_each + row, bound(slots_.back() % job.places)}, {}});
      point.valid.require_below(row, rows_each);
      point.valid.require_below(point.coordinates[0], job.rows);
    }
  }

  void run(const ItemSink& sink) {
    const Items items = job_.read(writer_, points_);
    for (int i = 0; i < length(slots_); ++i) {
      keys_.put(slots_[i], {job_.key(items[i])});
      origins_.put(slots_[i], writer_.value(points_[i].coordinates[1]));
    }
    writer_.barrier();
    const Value rounds = apply(Op::find_msb, writer_.value(job_.places * 2 - 1));
    writer_.repeat(rounds, [&](Value round) { merge(writer_.word(1) << round); });
    // A key forgets the sign of a zero and a NaN's bits, so the elements are read again, from the cache.
    Points origins = points_;
    for (int i = 0; i < length(slots_); ++i)
      origins[i].coordinates[1] = writer_.bind_below(origins_.get(slots_[i]), job_.places);
    sink(writer_, points_, job_.read(writer_, origins));
  }

 private:
  Expr bound(const Expr& expr) {
    return expr.constant() ? expr : writer_.bind(writer_.value(expr), expr.range());
  }
  Expr slot_at(Value slot) { return writer_.bind_below(slot, tile_); }

  void merge(Value width) {
    Values keys;
    Values origins;
    Values limits;
    Values offsets;
    std::vector<Interval> others;
    for (int i = 0; i < length(slots_); ++i) {
      const Value slot = writer_.value(slots_[i]);
      const Value place = writer_.value(points_[i].coordinates[1]);
      // The slots after the last whole row are a shorter row of garbage.
      const Value row_end = apply(Op::umin, slot - place + writer_.value(job_.places), writer_.word(tile_));
      const Value second = (place & width) != 0;
      const Value begin = apply(Op::umin, slot - place + ((place & -width) ^ width), row_end);
      const Value end = apply(Op::umin, begin + width, row_end);
      keys.push_back(keys_.get(slots_[i]).front());
      origins.push_back(origins_.get(slots_[i]));
      // Equal keys of the first run come before the second's. The highest key there needs no search.
      limits.push_back(select(second, keys.back() + 1, keys.back()));
      others.push_back({select(second & (limits.back() == 0), end, begin), end});
      offsets.push_back(slot - begin - (place & width));
    }
    const Values found = partition_points(others, width, [&](const Values& places) {
      Values before;
      for (int i = 0; i < length(places); ++i)
        before.push_back(keys_.get(slot_at(places[i])).front() < limits[i]);
      return before;
    });
    writer_.barrier();
    for (int i = 0; i < length(slots_); ++i) {
      const Expr slot = slot_at(found[i] + offsets[i]);
      keys_.put(slot, {keys[i]});
      origins_.put(slot, origins[i]);
    }
    writer_.barrier();
  }

  Writer& writer_;
  const SortJob& job_;
  i64 tile_;
  SharedStates keys_;
  SharedWords origins_;
  std::vector<Expr> slots_;
  Points points_;
};

}  // namespace

bool sort_short_rows(Stages& stages, const SortJob& job, const ItemSink& sink) {
  const Target& target = stages.target;
  const i64 longest = job.places.range().hi;
  const i64 bytes_each = most_items_each * 4 * (job.key_words() + 1);
  const i64 possible =
      floor_pow2(std::min({most_threads, target.max_invocations, target.shared_bytes / bytes_each}));
  if (longest > possible * most_items_each) return false;
  const i64 threads =
      std::min(possible, std::max(usual_threads(target), ceil_pow2(ceil_div(longest, most_items_each))));
  Writer writer(target, "sort_rows", threads);
  const i64 items_each = ceil_pow2(ceil_div((job.rows * job.places).range().hi, threads));
  RowSorter(writer, job, std::min(items_each, most_items_each)).run(sink);
  stages.add(writer);
  return true;
}

}  // namespace tensel::schedule
