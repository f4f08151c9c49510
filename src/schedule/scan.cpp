// Scans: a tile goes from memory into the workgroup's segments and back. Tiles form chains along the scanned
// axis, which are joined by a loop in one workgroup or by a look-back between many.
#include <utility>

#include "core/fail.h"
#include "schedule/families.h"
#include "schedule/look_back.h"
#include "schedule/scan_tiling.h"
#include "schedule/segment_scan.h"
#include "schedule/shared_tile.h"

namespace tensel::schedule {
namespace {

class ScanKernel {
 public:
  ScanKernel(const Problem& problem, const ScanFamily& scan, const Target& target, i64 shrink)
      : problem_(problem),
        scan_(scan),
        writer_(target, "scan", usual_threads(target)),
        hooks_(writer_, problem),
        combine_(writer_, scan.combine, problem.dtype(), scan.exclusive),
        tiling_(choose_scan_tiling(writer_, problem, scan, shrink)),
        counts_(tile_counts(problem.extents, tiling_.tile, tiling_.slide)),
        chains_(product_over(counts_, tiling_.columns)),
        tiles_(product_over(counts_, scan.axes)),
        segments_(writer_, combine_, scan, tile_of_cells(), tiling_.columns, tiling_.lanes) {
    choose_walks();
  }

  std::optional<Schedule> write() {
    if (!writer_.fits_shared_memory()) return std::nullopt;
    std::vector<Scratch> scratch;
    if (tiling_.looks_back) {
      scratch.push_back(write_look_back());
    } else {
      write_serial();
    }
    if (!writer_.fits_shared_memory()) return std::nullopt;
    return Schedule{{writer_.finish()}, scratch};
  }

 private:
  [[nodiscard]] bool has_cells() const { return tiling_.cell > 1; }

  [[nodiscard]] Shape tile_of_cells() const {
    Shape tile = tiling_.tile;
    tile[scan_.axes.front()] /= tiling_.cell;
    return tile;
  }

  /// Memory that runs another way than the columns is reached in its own order, through workgroup memory.
  void choose_walks() {
    const std::vector<Order> orders{completed(tiling_.lead->order, problem_.rank()),
                                    completed(problem_.output.order, problem_.rank())};
    if (has_cells()) {
      load_walk_ = store_walk_ =
          walk(writer_.thread(), writer_.threads(), tiling_.tile, orders[1], tiling_.cell);
      for (i64 i = 0; i < length(load_walk_); i += tiling_.cell) {
        Expr& along = cell_walk_.emplace_back(load_walk_[i]).coordinates[scan_.axes.front()];
        along = along / tiling_.cell;
      }
      shared_.emplace(writer_, tile_of_cells(), types_of(combine_.identity()), orders,
                      std::vector{&std::as_const(cell_walk_), &segments_.walk()});
      return;
    }
    std::vector<const Points*> turned;
    const auto choose = [&](Points& chosen, const Access& access, bool direct) {
      chosen = direct ? segments_.walk() : coalesced_walk(writer_, tiling_.tile, problem_.limits(), access);
      if (!direct) turned.insert(turned.end(), {&chosen, &segments_.walk()});
    };
    choose(load_walk_, *tiling_.lead, tiling_.loads_directly);
    choose(store_walk_, problem_.output, tiling_.stores_directly);
    if (turned.empty()) return;
    shared_.emplace(writer_, tiling_.tile, std::vector{ir::register_type(problem_.dtype())}, orders, turned);
  }

  Values load_tile(const Expr& chain, const Expr& position) {
    const Points points = placed(load_walk_, chain, position);
    Values elements = hooks_.load(points);
    // Garbage from past the tensor's end does no harm where it comes after everything real.
    const bool ends_last = !scan_.reverse && scan_.axes.size() == 1 && tiling_.slide.access == nullptr;
    for (int i = 0; i < length(points); ++i) {
      const Value is_real = ends_last ? writer_.holds(load_walk_[i].valid) : hooks_.exists(points[i]);
      elements[i] = select(is_real, elements[i], combine_.neutral());
    }
    return elements;
  }

  Points placed(const Points& walk, const Expr& chain, const Expr& position) {
    Coordinates numbers = writer_.bind_digits(chain, counts_, tiling_.columns);
    const Coordinates along =
        writer_.bind_digits(scan_.reverse ? tiles_ - 1 - position : position, counts_, scan_.axes);
    for (const int axis : scan_.axes) numbers[axis] = along[axis];
    return place(walk, numbers, tiling_.tile, problem_.extents, tiling_.slide);
  }

  SharedTile& shared() {
    if (!shared_) throw Error("internal error in Tensel: a scan turns a tile that it has no memory for");
    return *shared_;
  }

  /// Where this invocation's segment reaches past the tile, it gets `nothing`.
  Tuples into_segments(const Points& from, const Tuples& tuples, const Values& nothing) {
    shared().put(from, tuples);
    writer_.barrier();
    Tuples turned = shared().get(segments_.walk());
    for (int i = 0; i < length(turned); ++i)
      turned[i] = select(writer_.holds(segments_.walk()[i].valid), turned[i], nothing);
    return turned;
  }

  /// The position in the walk of the element that the scan reaches k-th, cell after cell.
  [[nodiscard]] i64 in_scan_order(i64 k) const { return scan_.reverse ? k ^ (tiling_.cell - 1) : k; }

  /// The loaded elements as states in the segments' walk.
  std::vector<State> gather(const Values& elements) {
    std::vector<State> states;
    if (has_cells()) {
      cells_.assign(cell_walk_.size(), {});
      for (i64 k = 0; k < length(elements); ++k) {
        cells_[k / tiling_.cell].extend(combine_, combine_.lift(elements[in_scan_order(k)]));
      }
      for (const Running& cell : cells_) states.push_back(cell.total());
      return into_segments(cell_walk_, states, combine_.identity());
    }
    const Tuples loaded = as_tuples(elements);
    for (const Values& element :
         tiling_.loads_directly ? loaded : into_segments(load_walk_, loaded, {combine_.neutral()})) {
      states.push_back(combine_.lift(element.front()));
    }
    return states;
  }

  /// Returns the tile's total in each column. A barrier must come between this and `store_tile`, if it has
  /// cells.
  std::vector<State> scan_tile(const std::vector<State>& states) {
    std::vector<State> totals = segments_.scan(states);
    // The cells' prefixes wait in workgroup memory, not in registers, until the tile's own prefix is known.
    if (has_cells()) shared().put(segments_.walk(), segments_.results({}, true));
    return totals;
  }

  /// `carries` is what comes before the tile in each column.
  void store_tile(const Expr& chain, const Expr& position, const std::vector<State>& carries) {
    Values results;
    if (has_cells()) {
      const Tuples prefixes = shared().get(cell_walk_);
      for (i64 i = 0; i < length(store_walk_); ++i) {
        const State prefix = combine_(carries.front(), prefixes[i / tiling_.cell]);
        const i64 k = in_scan_order(i) % tiling_.cell;
        results.push_back(combine_.finish(cells_[i / tiling_.cell].at(combine_, prefix, k, scan_.exclusive)));
      }
    } else {
      for (const State& state : segments_.results(carries, scan_.exclusive))
        results.push_back(combine_.finish(state));
      if (!tiling_.stores_directly) {
        // Each invocation overwrites only what it read itself.
        shared().put(segments_.walk(), as_tuples(results));
        writer_.barrier();
        results = nth_of_each(shared().get(store_walk_));
      }
    }
    hooks_.store(placed(store_walk_, chain, position), results);
  }

  void write_serial() {
    const Expr chain = writer_.launch(chains_);
    const index::Range positions{0, tiles_.range().hi - 1};
    std::vector<LocalState> carries;
    for (i64 column = 0; column < segments_.columns(); ++column) carries.emplace_back(combine_.identity());
    const LocalState loaded(load_tile(chain, 0));
    const Value tiles = writer_.value(tiles_);
    writer_.repeat(tiles, [&](Value position) {
      const std::vector<State> states = gather(loaded.get());
      // The next tile's loads are in flight while this one is scanned and stored.
      writer_.when(position + 1 < tiles,
                   [&] { loaded.set(load_tile(chain, writer_.bind(position + 1, positions))); });
      const std::vector<State> totals = scan_tile(states);
      if (has_cells()) writer_.barrier();
      std::vector<State> before;
      for (int column = 0; column < length(totals); ++column) {
        before.push_back(carries[column].get());
        carries[column].set(combine_(before.back(), totals[column]));
      }
      store_tile(chain, writer_.bind(position, positions), before);
      if (tiles_ != 1 && writer_.kernel().shared_words > 0) writer_.barrier();
    });
  }

  Scratch write_look_back() {
    LookBack look_back(writer_, combine_, problem_.scratch_slot(), chains_, tiles_, segments_.all_columns());
    const Expr tile = look_back.claim_tile();
    const Expr chain = writer_.bind(writer_.value(tile % chains_), {0, chains_.range().hi - 1});
    const Value own = writer_.value(tile / chains_);
    const ir::Local current(own);
    writer_.loop([&] {
      const Value number = current.get();
      const Expr position = writer_.bind(number, {0, tiles_.range().hi - 1});
      const std::vector<State> totals = scan_tile(gather(load_tile(chain, position)));
      writer_.when(segments_.leads(), [&] {
        for (int column = 0; column < length(totals); ++column)
          look_back.offer(segments_.column_number(column), totals[column]);
      });
      const Value late = look_back.resolve(chain, position);
      writer_.when((late == -1) & (number == own), [&] {
        std::vector<State> carries;
        for (int column = 0; column < length(totals); ++column)
          carries.push_back(look_back.prefix(segments_.column_number(column)));
        store_tile(chain, position, carries);
        writer_.emit(ir::Op::leave, ir::Type::none);
      });
      current.set(select(late == -1, own, late));
    });
    return look_back.scratch();
  }

  const Problem& problem_;
  const ScanFamily& scan_;
  Writer writer_;
  Hooks hooks_;
  Combiner combine_;
  ScanTiling tiling_;
  std::vector<Expr> counts_;
  Expr chains_;
  /// In one chain.
  Expr tiles_;
  SegmentScan segments_;
  Points load_walk_;
  Points store_walk_;
  Points cell_walk_;
  std::vector<Running> cells_;
  std::optional<SharedTile> shared_;
};

}  // namespace

Schedule schedule_scan(const Problem& problem, const ScanFamily& scan, const Target& target) {
  return first_that_fits([&](i64 shrink) { return ScanKernel(problem, scan, target, shrink).write(); });
}

}  // namespace tensel::schedule
