// Sorts long rows by one digit after another, from the lowest.
//
// A row is cut into bands of whole tiles, each of which one workgroup walks in order. A pass has three
// kernels: one counts each band's digits, one sums those counts along the row, and one moves the items. So no
// workgroup waits for another.
#include <algorithm>

#include "ir/words.h"
#include "schedule/sort/tile_sort.h"

namespace tensel::schedule {
namespace {

using ir::Op;
using ItemSource = std::function<Items(Writer&, const Points&)>;

constexpr i64 digits = i64{1} << TileSort::digit_bits;
// Several rounds of workgroups on a large GPU, so that the last round is a small part. More cost more counts.
constexpr i64 wanted_bands = 4096;
// Keys often share a digit, and additions to one counter take turns.
constexpr i64 counter_copies = 8;
// The sums of a workgroup span at least a cache sector of digits.
constexpr i64 fewest_columns = sector_bytes / 4;

class RadixSort {
 public:
  RadixSort(Stages& stages, const SortJob& job)
      : stages_(stages),
        job_(job),
        threads_(usual_threads(stages.target)),
        items_each_(TileSort::items_each(stages.target, threads_, job.item_words(), 2 * digits + 4)),
        tile_(items_each_ * threads_),
        tiles_(ceil_div(job.places, tile_)),
        tiles_each_(ceil_div(tiles_, ceil_div(wanted_bands, job.rows))),
        bands_(min(ceil_div(tiles_, tiles_each_), wanted_bands)),
        counts_(stages.add_scratch(job.rows * (bands_ + 1) * digits)),
        offsets_(stages.add_scratch(job.rows * (bands_ + 1) * digits)) {}

  void run(const ItemSink& sink) {
    std::vector<ItemBuffer> buffers;
    ItemSource source = std::bind_front(&SortJob::read, std::cref(job_));
    for (int shift = 0, pass = 0; shift < job_.key_bits; shift += TileSort::digit_bits, ++pass) {
      count(source, shift);
      sum_counts();
      if (shift + TileSort::digit_bits >= job_.key_bits) {
        move(source, shift, sink);
        return;
      }
      if (pass < 2) buffers.emplace_back(stages_, job_);
      move(source, shift, std::bind_front(&ItemBuffer::put, buffers[pass % 2]));
      source = std::bind_front(&ItemBuffer::get, buffers[pass % 2]);
    }
  }

 private:
  struct Band {
    Expr row;
    Expr number;
  };

  Band launch_bands(Writer& writer) const {
    const Coordinates at = writer.bind_digits(writer.launch(job_.rows * bands_), {job_.rows, bands_}, {1, 0});
    return {at[0], at[1]};
  }

  /// In the counts and in their sums. After a row's last band come its totals.
  [[nodiscard]] Expr counter(const Band& band, const Expr& digit) const {
    return (band.row * (bands_ + 1) + band.number) * digits + digit;
  }

  static Value read(Writer& writer, int slot, const Expr& position) {
    return writer.load({writer.buffer(slot, "counts", false)}, writer.position(position)).front();
  }

  static void write(Writer& writer, int slot, const Expr& position, Value word) {
    writer.store({writer.buffer(slot, "sums", true)}, writer.position(position), {word});
  }

  [[nodiscard]] Value digit_of(Writer& writer, const Item& item, int shift) const {
    return ir::low_word(job_.key(item) >> writer.uniform(shift)) & (digits - 1);
  }

  [[nodiscard]] Expr slot(const Writer& writer, i64 number) const {
    return writer.thread() + number * threads_;
  }

  /// Gives the body this invocation's points in each tile, and how many the tile has in all.
  void each_tile(Writer& writer, const Band& band,
                 const std::function<void(const Points&, Value)>& body) const {
    const Expr first = band.number * tiles_each_;
    writer.repeat(writer.value(min(tiles_each_, tiles_ - first)), [&](Value turn) {
      const Expr start = writer.bind_below(writer.value(first) + turn, tiles_) * tile_;
      const Expr count = writer.bind(writer.value(min(job_.places - start, tile_)), {1, tile_});
      Points points;
      for (i64 i = 0; i < items_each_; ++i) {
        points.push_back({{band.row, start + slot(writer, i)}, {}});
        points.back().valid.require_below(slot(writer, i), count);
      }
      body(points, writer.value(count));
    });
  }

  void count(const ItemSource& source, int shift) {
    Writer writer(stages_.target, "sort_count", threads_);
    const Band band = launch_bands(writer);
    const SharedWords counters(writer, digits * counter_copies);
    share_numbers(writer, digits * counter_copies, [&](const Expr& i) { counters.put(i, writer.word(0)); });
    writer.barrier();
    each_tile(writer, band, [&](const Points& points, Value /*count*/) {
      const Items items = source(writer, points);
      for (int i = 0; i < length(items); ++i) {
        const Expr digit = writer.bind_below(digit_of(writer, items[i], shift), digits);
        writer.emit(Op::shared_atomic_add, ir::Type::u32,
                    {counters.address(digit * counter_copies + writer.thread() % counter_copies),
                     ir::low_word(writer.holds(points[i].valid))});
      }
    });
    writer.barrier();
    share_numbers(writer, digits, [&](const Expr& digit) {
      Value total = writer.word(0);
      for (i64 copy = 0; copy < counter_copies; ++copy)
        total = total + counters.get(digit * counter_copies + copy);
      write(writer, counts_, counter(band, digit), total);
    });
    stages_.add(writer);
  }

  /// For each band and digit, the row's items with that digit in earlier bands.
  void sum_counts() {
    // An invocation takes one digit in a slice of the bands, several loads at a time.
    constexpr i64 unrolled = 8;
    const i64 most_bands = std::min(tiles_.range().hi, ceil_div(wanted_bands, job_.rows.range().hi));
    const i64 slices = std::min(ceil_pow2(ceil_div(most_bands, unrolled)), threads_ / fewest_columns);
    const i64 columns = threads_ / slices;
    Writer writer(stages_.target, "sort_offsets", threads_);
    const Expr group = writer.launch(job_.rows * (digits / columns));
    const Expr row = group / (digits / columns);
    const Expr digit = group % (digits / columns) * columns + writer.thread() % columns;
    const Expr slice = writer.thread() / columns;
    const Expr turns = ceil_div(bands_ + 1, slices * unrolled);
    const auto walk = [&](Value start, bool writes) {
      const ir::Local total(start);
      writer.repeat(writer.value(turns), [&](Value turn) {
        const Expr first = (slice * turns + writer.bind(turn, {0, wanted_bands})) * unrolled;
        std::vector<Lane> counted(unrolled);
        std::vector<Lane> summed(unrolled);
        for (i64 i = 0; i < unrolled; ++i) {
          counted[i].position = summed[i].position = counter({row, first + i}, digit);
          counted[i].valid.require_below(first + i, bands_);
          summed[i].valid.require_below(first + i, bands_ + 1);
        }
        const Values counts =
            load_lanes(writer, writer.buffer(counts_, "counts", false), DType::uint32, counted);
        Values sums{total.get()};
        for (i64 i = 0; i < unrolled; ++i)
          sums.push_back(sums.back() + select(writer.holds(counted[i].valid), counts[i], writer.word(0)));
        total.set(sums.back());
        if (writes) store_lanes(writer, writer.buffer(offsets_, "sums", true), DType::uint32, summed, sums);
      });
      return total.get();
    };
    Value before = writer.word(0);
    if (slices > 1) {
      const SharedWords totals(writer, threads_);
      totals.put(writer.thread(), walk(before, false));
      writer.barrier();
      for (i64 other = 0; other < slices - 1; ++other) {
        before = before + select(writer.word(other) < writer.value(slice),
                                 totals.get(other * columns + writer.thread() % columns), writer.word(0));
      }
    }
    walk(before, true);
    stages_.add(writer);
  }

  /// The place in the row of the band's first item with each of the digits.
  std::vector<ir::Local> first_places(Writer& writer, const GroupSum& sum, const Band& band,
                                      const std::vector<Expr>& own) const {
    Values lower{writer.word(0)};
    for (const Expr& digit : own)
      lower.push_back(lower.back() + read(writer, offsets_, counter({band.row, bands_}, digit)));
    const Value before = sum(lower.back()).before;
    std::vector<ir::Local> places;
    for (int i = 0; i < length(own); ++i)
      places.emplace_back(before + lower[i] + read(writer, offsets_, counter(band, own[i])));
    return places;
  }

  void move(const ItemSource& source, int shift, const ItemSink& sink) {
    Writer writer(stages_.target, "sort_move", threads_);
    const Band band = launch_bands(writer);
    const GroupSum sum(writer);
    const TileSort tile(writer, sum, job_.item_words(), items_each_);
    // For each digit: its first slot in the sorted tile, and how far its items go from their slots.
    const SharedWords starts(writer, digits + 1);
    const SharedWords distances(writer, digits);
    std::vector<Expr> own;
    for (i64 i = 0; i < digits / threads_; ++i) own.push_back(writer.thread() * (digits / threads_) + i);
    const std::vector<ir::Local> next_places = first_places(writer, sum, band, own);
    const auto digit = [&](const Item& item) { return digit_of(writer, item, shift); };

    each_tile(writer, band, [&](Points points, Value count) {
      Items items = source(writer, points);
      for (i64 i = 0; i < items_each_; ++i) tile.put(slot(writer, i), items[i]);
      tile.sort(count, digit);
      const Values found = partition_points(
          std::vector<Interval>(own.size(), {writer.word(0), count}), writer.word(tile_),
          [&](const Values& slots) {
            Values before;
            for (int i = 0; i < length(own); ++i)
              before.push_back(digit(tile.get(writer.bind_below(slots[i], tile_))) < writer.value(own[i]));
            return before;
          });
      for (int i = 0; i < length(own); ++i) {
        starts.put(own[i], found[i]);
        distances.put(own[i], next_places[i].get() - found[i]);
      }
      share_numbers(writer, 1, [&](const Expr& /*first*/) { starts.put(digits, count); });
      writer.barrier();
      for (int i = 0; i < length(own); ++i)
        next_places[i].set(next_places[i].get() + starts.get(own[i] + 1) - found[i]);
      // An invocation reads only the slots that it fills next, so the tiles need no barrier between them.
      for (i64 i = 0; i < items_each_; ++i) {
        items[i] = tile.get(slot(writer, i));
        const Value distance = distances.get(writer.bind_below(digit(items[i]), digits));
        points[i].coordinates[1] = writer.bind_below(distance + writer.value(slot(writer, i)), job_.places);
      }
      sink(writer, points, items);
    });
    stages_.add(writer);
  }

  Stages& stages_;
  const SortJob& job_;
  i64 threads_;
  i64 items_each_;
  i64 tile_;
  /// In a row, and in a band.
  Expr tiles_;
  Expr tiles_each_;
  Expr bands_;
  int counts_;
  int offsets_;
};

}  // namespace

void radix_sort(Stages& stages, const SortJob& job, const ItemSink& sink) {
  RadixSort(stages, job).run(sink);
}

}  // namespace tensel::schedule
