// Contractions as tiled matrix products: factors pass through workgroup memory, and sums stay in registers.
#include <algorithm>

#include "schedule/combiner.h"
#include "schedule/contract/tiling.h"
#include "schedule/tile.h"

namespace tensel::schedule::contract {
namespace {

// The fused work after the product is written out for this many vectors, and loops over the rest.
constexpr i64 most_unrolled_vectors = 4;
constexpr i64 most_unrolled_splits = 16;

Point depth_at(const Product& p, const Expr& flat) {
  Point point{unflatten(flat, p.depths()), {}};
  point.valid.require_below(flat, product(p.depths()));
  return point;
}

Factor left_factor(const Product& p, const Coordinates& batch) {
  int axis = p.left.rank() - 2;
  while (axis > p.form.batch_axes && p.left.extents[axis] == 1) --axis;
  const auto locate = [&p, batch](const Expr& row, const Expr& depth) {
    return p.left_at(p.result_at(batch, row, 0), depth_at(p, depth));
  };
  return {p.left, locate, product(p.rows()), axis};
}

Factor right_factor(const Product& p, const Coordinates& batch) {
  const auto locate = [&p, batch](const Expr& column, const Expr& depth) {
    return p.right_at(p.result_at(batch, 0, column), depth_at(p, depth));
  };
  return {p.right, locate, p.columns(), p.form.batch_axes};
}

Sizes sizes_of(const Product& p, const Worker& worker) {
  Shape limits;
  for (const Expr& extent : p.batches()) limits.push_back(limit_of(extent));
  const Coordinates any_batch = index::coordinates_of(limits);
  return {element_count(limits),
          limit_of(product(p.rows())),
          limit_of(p.columns()),
          limit_of(product(p.depths())),
          choose_reading(left_factor(p, any_batch), worker.staged),
          choose_reading(right_factor(p, any_batch), worker.staged)};
}

/// A vector of sums along the columns.
struct Spot {
  Expr batch;
  Expr row;
  Expr column;
  Predicate valid;
};

class Tiled {
 public:
  Tiled(const Product& p, const Target& target)
      : p_(p),
        target_(target),
        worker_(target, p.left.dtype()),
        sizes_(sizes_of(p, worker_)),
        tiling_(choose_tiling(sizes_, worker_, target)),
        lanes_(vector_bytes / size_of(worker_.summed)),
        rows_(product(p.rows())),
        row_vectors_(ceil_div(p.columns(), lanes_)),
        vectors_(product(p.batches()) * rows_ * row_vectors_) {}

  Schedule run() {
    if (tiling_.splits == 1) return {{multiply()}, {}};
    return {{multiply(), add_splits()}, {{vectors_ * (tiling_.splits * vector_bytes)}}};
  }

 private:
  Stage multiply() {
    const Division& tile = tiling_.tile;
    Writer writer(target_, worker_.matrices ? "contract_matrices" : "contract",
                  tile.workers() * worker_.threads);
    const std::vector<Expr> counts{product(p_.batches()), tiling_.splits, ceil_div(rows_, tile.rows),
                                   ceil_div(p_.columns(), tile.columns)};
    const Coordinates numbers = writer.bind_digits(writer.launch(product(counts)), counts, completed({}, 4));
    const Spot corner{numbers[0], numbers[2] * tile.rows, numbers[3] * tile.columns, {}};

    const Panel left = worker_.panel(tile.rows, tile.depth, sizes_.left);
    const Panel right = worker_.panel(tile.columns, tile.depth, sizes_.right).at(left.vectors());
    const Panel sums = tile.sums_panel(worker_, tiling_.bands);
    allocate_vectors(writer, std::max(left.vectors() + right.vectors(), sums.vectors()));

    const Coordinates batch = unflatten(corner.batch, p_.batches());
    const Expr steps = ceil_div(product(p_.depths()), tile.depth * tiling_.splits);
    const auto fetch = [&](const Expr& step) {
      const Expr depth = (numbers[1] * steps + step) * tile.depth;
      return std::array{left.fetch(writer, left_factor(p_, batch), corner.row, depth),
                        right.fetch(writer, right_factor(p_, batch), corner.column, depth)};
    };
    const auto put = [&](const std::array<Values, 2>& words) {
      left.put(writer, words[0]);
      right.put(writer, words[1]);
      writer.barrier();
    };

    const std::array<Values, 2> first = fetch(0);
    if (tiling_.splits == 1 && tiling_.bands == 1 && vectors_each(writer) <= 2) {
      // Equal loads are shared, so those of a fused bias or residual are under way from here.
      const Points points = points_of(spots_of(writer, corner, 0, 0));
      Hooks(writer, p_.whole)
          .result(points, p_.finish(writer, points,
                                    Values(points.size(), ir::element_constant(writer, worker_.summed, 0))));
    }
    put(first);
    Multiplier multiplier(writer, worker_, tile);
    // Where the product is too long to write out again, the last pass fetches its own tiles a second time.
    // A branch around that would let the driver delay every pass's loads.
    const bool peeled = worker_.matrices || steps == 1;
    writer.repeat(writer.value(peeled ? steps - 1 : steps), [&](Value i) {
      const Value following = peeled ? i + 1 : apply(ir::Op::umin, i + 1, writer.value(steps - 1));
      const std::array<Values, 2> next = fetch(writer.bind(following, {0, limit_of(steps) - 1}));
      multiplier.add_product(left, right);
      writer.barrier();
      put(next);
    });
    if (peeled) {
      multiplier.add_product(left, right);
      writer.barrier();
    }
    store_tile(writer, multiplier, sums, corner, numbers[1]);
    return writer.finish();
  }

  [[nodiscard]] i64 band_rows() const { return tiling_.tile.rows / tiling_.bands; }
  [[nodiscard]] i64 band_vectors() const { return band_rows() * tiling_.tile.columns / lanes_; }
  [[nodiscard]] i64 vectors_each(const Writer& writer) const {
    return ceil_div(band_vectors(), writer.threads());
  }

  /// The vectors of a band that the invocation stores in one pass. Neighbours follow the output's memory.
  [[nodiscard]] std::vector<Spot> spots_of(const Writer& writer, const Spot& corner, const Expr& band,
                                           const Expr& pass) const {
    const Order& order = p_.whole.output.order;
    const bool down = tiling_.splits == 1 && !order.empty() && order.front() != p_.whole.rank() - 1;
    const i64 wide = tiling_.tile.columns / lanes_;
    const i64 count = std::min(vectors_each(writer), most_unrolled_vectors);
    // Two vectors of sums fill one of a narrow output.
    const bool pairs = !down && tiling_.splits == 1 && size_of(p_.whole.output.dtype) < 4 && count > 1;
    const i64 together = pairs ? 2 : 1;
    std::vector<Spot> spots;
    for (i64 i = 0; i < count; ++i) {
      const Expr number = (pass * count + i / together * together) * writer.threads() +
                          writer.thread() * together + i % together;
      Spot& spot = spots.emplace_back(corner);
      spot.row =
          corner.row + band * band_rows() + (down ? number % band_rows() : number / wide % band_rows());
      spot.column = corner.column + (down ? number / band_rows() % wide : number % wide) * lanes_;
      spot.valid.require_below(number, band_vectors());
      spot.valid.require_below(spot.row, rows_);
    }
    return spots;
  }

  [[nodiscard]] Points points_of(const std::vector<Spot>& spots) const {
    Points points;
    for (const Spot& spot : spots) {
      const Coordinates batch = unflatten(spot.batch, p_.batches());
      for (i64 lane = 0; lane < lanes_; ++lane) {
        points.push_back({p_.result_at(batch, spot.row, spot.column + lane), spot.valid});
        points.back().valid.require_below(spot.column + lane, p_.columns());
      }
    }
    return points;
  }

  void store_results(Writer& writer, const std::vector<Spot>& spots, const Values& sums) const {
    const Points points = points_of(spots);
    Hooks(writer, p_.whole).store(points, p_.finish(writer, points, sums));
  }

  /// Where a split's share of each sum waits in the scratch memory.
  [[nodiscard]] std::vector<Lane> partial_lanes(const std::vector<Spot>& spots, const Expr& split) const {
    std::vector<Lane> lanes;
    for (const Spot& spot : spots) {
      Predicate valid = spot.valid;
      valid.require_below(spot.column / lanes_, row_vectors_);
      valid.require_below(split, tiling_.splits);
      const Expr vector =
          split * vectors_ + (spot.batch * rows_ + spot.row) * row_vectors_ + spot.column / lanes_;
      for (i64 lane = 0; lane < lanes_; ++lane) lanes.push_back({vector * lanes_ + lane, valid});
    }
    return lanes;
  }

  int partial_buffer(Writer& writer, bool written) const {
    return writer.buffer(p_.whole.scratch_slot(), "partial", written);
  }

  void store_tile(Writer& writer, Multiplier& multiplier, const Panel& sums, const Spot& corner,
                  const Expr& split) const {
    const i64 passes = ceil_div(vectors_each(writer), most_unrolled_vectors);
    writer.repeat(writer.word(tiling_.bands), [&](Value b) {
      for (i64 band = 0; band < tiling_.bands; ++band)
        writer.when(b == writer.word(band), [&] { multiplier.spill(sums, band); });
      writer.barrier();
      const Expr band = writer.bind(b, {0, tiling_.bands - 1});
      writer.repeat(writer.word(passes), [&](Value pass) {
        const std::vector<Spot> spots = spots_of(writer, corner, band, writer.bind(pass, {0, passes - 1}));
        Predicate employed;
        employed.require_below(writer.thread(), band_vectors());
        writer.when(writer.holds(employed), [&] {
          Values totals;
          for (const Spot& spot : spots) {
            totals.append_range(multiplier.total(sums, spot.row - corner.row - band * band_rows(),
                                                 spot.column - corner.column));
          }
          if (tiling_.splits == 1) {
            store_results(writer, spots, totals);
          } else {
            store_lanes(writer, partial_buffer(writer, true), worker_.summed, partial_lanes(spots, split),
                        totals);
          }
        });
      });
      if (tiling_.bands > 1) writer.barrier();
    });
  }

  [[nodiscard]] Stage add_splits() const {
    Writer writer(target_, "contract_sum", direct_threads(target_));
    const Expr number = writer.launch_invocations(vectors_);
    const Coordinates digits =
        writer.bind_digits(number, {product(p_.batches()), rows_, row_vectors_}, completed({}, 3));
    Spot spot{digits[0], digits[1], digits[2] * lanes_, {}};
    spot.valid.require_below(number, vectors_);
    const i64 passes = ceil_div(tiling_.splits, most_unrolled_splits);
    const i64 each = ceil_div(tiling_.splits, passes);
    const Value zero = ir::element_constant(writer, worker_.summed, 0);
    const LocalState totals(State(lanes_, zero));
    writer.repeat(writer.word(passes), [&](Value i) {
      const Expr first = writer.bind(i, {0, passes - 1}) * each;
      std::vector<Lane> lanes;
      for (i64 split = 0; split < each; ++split) lanes.append_range(partial_lanes({spot}, first + split));
      const Values parts = load_lanes(writer, partial_buffer(writer, false), worker_.summed, lanes);
      State sums = totals.get();
      for (int k = 0; k < length(parts); ++k) {
        Predicate exists;
        exists.require_below(first + k / lanes_, tiling_.splits);
        sums[k % lanes_] = sums[k % lanes_] + select(writer.holds(exists), parts[k], zero);
      }
      totals.set(sums);
    });
    store_results(writer, {spot}, totals.get());
    return writer.finish();
  }

  const Product& p_;
  const Target& target_;
  Worker worker_;
  Sizes sizes_;
  Tiling tiling_;
  /// Sums in a vector.
  i64 lanes_;
  Expr rows_;
  Expr row_vectors_;
  Expr vectors_;
};

}  // namespace

Schedule schedule_tiled(const Product& product, const Target& target) { return Tiled(product, target).run(); }

}  // namespace tensel::schedule::contract
