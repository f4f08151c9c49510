// A mixing in tiles. Each invocation walks down a column of the source and sums it for eight rows of the
// result at once, so its neighbours load neighbouring pixels and a term serves many sums. Those sums meet in
// workgroup memory, where they are summed across. Only the columns pay for a halo of arithmetic.
#include <algorithm>

#include "schedule/gather/texel.h"
#include "schedule/image/pass.h"
#include "schedule/image/pixel_tile.h"

namespace tensel::schedule {
namespace {

// With four channels, eight rows of sums and as many of terms take 64 registers.
constexpr i64 rows = 8;
constexpr i64 sums_in_a_row = 4;
// Invocations come in groups of this many on most GPUs, and workgroup memory has as many banks.
constexpr i64 warp = 32;
// An invocation's sums, and its share of the weights.
constexpr i64 shared_bytes_each = 4 * (rows * sums_in_a_row + 6);
// Small workgroups wait less at barriers, so one is only larger if its halo would be a large part of it.
constexpr i64 fewest_threads = 128;
constexpr i64 columns_per_halo = 5;
// A narrower source would leave most invocations idle.
constexpr i64 narrowest_source = 64;
// One running sum of more terms than this loses accuracy.
constexpr i64 most_taps_down = 2048;

/// For each of `rows` neighbouring windows, the sums of an invocation's pixels and channels.
using Block = Tuples;

void accumulate(Values& sums, Value weight, const Values& terms) {
  for (int i = 0; i < length(sums); ++i) sums[i] = fma(weight, terms[i], sums[i]);
}

bool is_unrolled(const Taps& taps) {
  return taps.slides() && taps.count().constant().value_or(most_unrolled_taps + 1) <= most_unrolled_taps;
}

/// Adds windows that are one term apart. `load(first, count)` gives terms, counting from the first window's.
Block slide(Block sums, const Values& weights, const std::function<Tuples(i64, i64)>& load) {
  const i64 span = length(weights) + rows - 1;
  for (i64 first = 0; first < span; first += rows) {
    const Tuples terms = load(first, std::min(rows, span - first));
    for (i64 t = 0; t < length(terms); ++t) {
      for (i64 window = 0; window < rows; ++window) {
        const i64 k = first + t - window;
        if (k >= 0 && k < length(weights)) accumulate(sums[window], weights[k], terms[t]);
      }
    }
  }
  return sums;
}

class Tiled {
 public:
  Tiled(const Pass& pass, const Target& target, i64 threads)
      : pass_(pass),
        across_axis_(fast_axis(*pass.from)),
        down_axis_(other_axis(across_axis_)),
        across_(pass.taps.at(across_axis_)),
        down_(pass.taps.at(down_axis_)),
        channels_(pass.channels()),
        lanes_(sums_in_a_row / channels_),
        columns_(threads * lanes_),
        writer_(target, pass.name, threads),
        hooks_(writer_, *pass.to) {}

  std::optional<Stage> write() {
    const std::optional<Expr> width = choose_width();
    if (!width || !suits_down()) return std::nullopt;
    width_ = *width;
    std::vector<Expr> counts = pass_.to->extents;
    counts[down_axis_] = ceil_div(counts[down_axis_], rows);
    counts[across_axis_] = ceil_div(counts[across_axis_], width_);
    counts[channel_axis] = 1;
    origin_ =
        writer_.bind_digits(writer_.launch(product(counts)), counts, {across_axis_, down_axis_, image_axis});
    origin_[down_axis_] = origin_[down_axis_] * rows;
    origin_[across_axis_] = origin_[across_axis_] * width_;
    first_column_ = across_ != nullptr ? start_of(*across_, origin_[across_axis_]) : origin_[across_axis_];

    const Block sums = sum_down();
    if (across_ == nullptr || pass_.joint != nullptr) {
      store(own_columns(), finish(joined(sums)));
      return writer_.finish_if_it_fits();
    }
    PixelTile tile(writer_, rows, columns_, channels_, most_unrolled_taps + rows);
    tile.put(own_columns(), joined(sums));
    writer_.barrier();
    if (is_unrolled(*across_)) {
      slide_across(tile);
    } else {
      sample_across(tile);
    }
    return writer_.finish_if_it_fits();
  }

 private:
  /// A band is walked whole, which is a waste where the windows lie far apart.
  [[nodiscard]] bool suits_down() const {
    if (down_ == nullptr) return true;
    const i64 taps = down_->count().range().hi;
    return taps <= most_taps_down && down_->span_of(rows).range().hi <= 2 * rows * taps;
  }

  /// The outputs across a tile, unless the halo would be most of it.
  [[nodiscard]] std::optional<Expr> choose_width() const {
    if (pass_.joint != nullptr) {
      const bool suits = is_unrolled(*down_) && across_->count().range().hi <= most_unrolled_taps;
      return suits ? std::optional(Expr(columns_)) : std::nullopt;
    }
    if (across_ == nullptr) return columns_;
    if (across_->span_of(run()).range().hi > columns_ || 2 * across_->count().range().hi > columns_)
      return std::nullopt;
    const i64 multiple = is_unrolled(*across_) ? rows : run();
    return clamp(across_->outputs_within(columns_) / multiple, 1, 4 * columns_ / multiple) * multiple;
  }

  /// How many pixels side by side make whole words of the result.
  [[nodiscard]] i64 run() const { return channels_ * size_of(pass_.to->output.dtype) % 4 == 0 ? 1 : 4; }

  Expr start_of(const Taps& taps, const Expr& output) {
    return taps.starts(writer_, {{output, 0, {}}}).front();
  }

  [[nodiscard]] Block zero() { return Block(rows, Values(lanes_ * channels_, real(writer_, 0))); }

  /// An invocation's columns are a workgroup apart, so each load of each is coalesced.
  [[nodiscard]] std::vector<Spot> own_columns() const {
    std::vector<Spot> spots;
    for (i64 row = 0; row < rows; ++row) {
      for (i64 lane = 0; lane < lanes_; ++lane)
        spots.push_back({row, writer_.thread() + lane * writer_.threads()});
    }
    return spots;
  }

  /// The invocation's columns in `count` rows. Along an axis that is kept, they stop at `extents`.
  [[nodiscard]] Points pixels(const Expr& first_row, i64 count, const Expr& shift = 0) const {
    Points points;
    Coordinates at = origin_;
    for (i64 i = 0; i < count; ++i) {
      for (i64 lane = 0; lane < lanes_; ++lane) {
        at[down_axis_] = first_row + i;
        at[across_axis_] = first_column_ + shift + writer_.thread() + lane * writer_.threads();
        for (const int axis : {down_axis_, across_axis_}) {
          if (pass_.taps.at(axis) == nullptr) at[axis] = min(at[axis], pass_.from->extents[axis] - 1);
        }
        append_pixel(points, {at, {}}, channels_);
      }
    }
    return points;
  }

  Tuples load(const Points& points) {
    return in_groups(pass_.format.load(writer_, *pass_.from, points, pass_.mixed_axes()), lanes_ * channels_);
  }

  Values weights_of(const Taps& taps) {
    std::vector<Taps::Tap> all;
    for (i64 k = 0; k < taps.count().offset(); ++k) all.push_back({0, k, {}});
    return taps.weights(writer_, all);
  }

  Block sum_down() {
    if (down_ == nullptr) return load(pixels(origin_[down_axis_], rows));
    const Expr first = start_of(*down_, origin_[down_axis_]);
    if (!is_unrolled(*down_)) return repaired(sum_band(first));
    const auto slide_down = [&](const Block& sums, const Values& weights, const Expr& shift) {
      return slide(sums, weights, [&](i64 t, i64 count) { return load(pixels(first + t, count, shift)); });
    };
    if (pass_.joint == nullptr) return slide_down(zero(), weights_of(*down_), 0);
    const auto add_column = [&](const Expr& shift, const Predicate& /*live*/, const Values& sums) {
      Points column;
      for (i64 k = 0; k < down_->count().offset(); ++k)
        column.push_back({down_axis_ == row_axis ? Coordinates{k, shift} : Coordinates{shift, k}, {}});
      const Values weights = Hooks(writer_, *pass_.joint).load(column);
      return joined(slide_down(in_groups(sums, lanes_ * channels_), weights, shift));
    };
    const int width = length(joined(zero()));
    return in_groups(sum_terms(writer_, across_->count(), width, 1, add_column), lanes_ * channels_);
  }

  [[nodiscard]] Expr result_row(const Expr& row) const {
    return min(origin_[down_axis_] + row, pass_.to->extents[down_axis_] - 1);
  }

  /// Any windows, as a band matrix: each source row has a weight for every row of the tile, if only zero. The
  /// workgroup lays out a stretch of that matrix at a time.
  Block sum_band(const Expr& first) {
    const Expr span = down_->span_of(rows);
    const i64 threads = writer_.threads();
    // The rows that are loaded together: all of a short band, if its length is known.
    const i64 longest = span.range().hi;
    const i64 chunk = longest > 2 * rows ? rows : span.constant().value_or(rows / 2);
    const i64 stretch = threads / rows * (longest <= threads / 4 ? 2 : 4);
    const i64 matrix = writer_.allocate_shared(stretch * rows);
    const Expr own = result_row(writer_.thread() % rows);
    const Expr lag = start_of(*down_, own) - first;
    const LocalState sums(joined(zero()));
    const auto each = [&](const Expr& count, const std::function<void(const Expr&)>& body) {
      const i64 last = count.range().hi - 1;
      if (last == 0) return body(0);
      writer_.repeat(writer_.value(count), [&](Value i) { body(writer_.bind(i, {0, last})); });
    };
    each(ceil_div(span, stretch), [&](const Expr& round) {
      if (round != 0) writer_.barrier();
      std::vector<Taps::Tap> taps;
      for (i64 t = 0; t < stretch; t += threads / rows)
        taps.push_back({own, round * stretch + t + writer_.thread() / rows - lag, {}});
      const Values weights = down_->weights(writer_, taps);
      for (int i = 0; i < length(weights); ++i)
        writer_.shared_store(writer_.value(writer_.thread() + i * threads + matrix), as_word(weights[i]));
      writer_.barrier();
      each(ceil_div(min(span - round * stretch, stretch), chunk), [&](const Expr& step) {
        const Tuples terms = load(pixels(first + round * stretch + step * chunk, chunk));
        Block block = in_groups(sums.get(), lanes_ * channels_);
        for (i64 t = 0; t < chunk; ++t) {
          for (i64 row = 0; row < rows; ++row) {
            const Value weight = writer_.shared_load(writer_.value((step * chunk + t) * rows + row + matrix));
            accumulate(block[row], as_real(weight), terms[t]);
          }
        }
        sums.set(joined(block));
      });
    });
    return in_groups(sums.get(), lanes_ * channels_);
  }

  /// A band's zeros turn a NaN or an infinity into NaN for windows that do not hold it. That is rare, so an
  /// invocation that finds one sums its windows again, one by one.
  Block repaired(const Block& block) {
    if (!pass_.has_specials) return block;
    Value total = real(writer_, 0);
    for (const Value sum : joined(block)) total = total + sum;
    const LocalState sums(joined(block));
    writer_.when(ir::is_nan(total), [&] {
      Points points = pixels(0, rows);
      for (int i = 0; i < length(points); ++i)
        points[i].coordinates[down_axis_] = result_row(i / (lanes_ * channels_));
      sums.set(sum_windows(writer_, pass_, points, {down_axis_}, 1));
    });
    return in_groups(sums.get(), lanes_ * channels_);
  }

  [[nodiscard]] Tuples finish(const Values& sums) const {
    return in_groups(pass_.format.finish(sums, channels_), channels_);
  }

  [[nodiscard]] Points placed(const std::vector<Spot>& spots) const {
    Points points;
    for (const Spot& spot : spots) {
      Point& point = points.emplace_back(Point{origin_, {}});
      point.valid.require_below(spot.column, width_);
      for (const auto& [axis, within] :
           {std::pair(down_axis_, spot.row), std::pair(across_axis_, spot.column)}) {
        point.coordinates[axis] = origin_[axis] + within;
        point.valid.require_below(point.coordinates[axis], pass_.to->extents[axis]);
      }
    }
    return points;
  }

  void store(const std::vector<Spot>& spots, const Tuples& pixels) {
    store_pixels(hooks_, placed(spots), pixels);
  }

  /// An invocation takes runs of eight pixels in one row.
  void slide_across(PixelTile& tile) {
    const auto runs = [&](i64 first, i64 count) {
      std::vector<Spot> spots;
      for (i64 i = first; i < first + count; ++i) {
        for (i64 lane = 0; lane < lanes_; ++lane)
          spots.push_back(
              {writer_.thread() % rows, writer_.thread() / rows * rows + lane * writer_.threads() + i});
      }
      return spots;
    };
    const Block sums = slide(zero(), weights_of(*across_), [&](i64 first, i64 count) {
      return in_groups(tile.get(runs(first, count)), lanes_ * channels_);
    });
    const Tuples pixels = finish(joined(sums));
    Points elements;
    for (const Point& pixel : placed(runs(0, rows))) append_pixel(elements, pixel, channels_);
    const int size = size_of(pass_.to->output.dtype);
    if (rows * channels_ * size <= vector_bytes &&
        fill_vectors(pass_.to->output, elements, ceil_div(4, size))) {
      store(runs(0, rows), pixels);
      return;
    }
    // Stores of neighbouring invocations would lie far apart, so the pixels go back to their columns first.
    store(own_columns(), tile.trade(pass_.format.result, runs(0, rows), pixels, own_columns()));
  }

  /// Each output has weights of its own, so an invocation takes one or a few columns in several rows.
  void sample_across(PixelTile& tile) {
    const i64 side = run();
    const Expr rounds = ceil_div(width_, writer_.threads());
    writer_.repeat(writer_.value(rounds), [&](Value round) {
      const Expr unit =
          writer_.bind(round, {0, rounds.range().hi - 1}) * writer_.threads() + writer_.thread();
      std::vector<Spot> spots;
      for (i64 i = 0; i < rows; ++i)
        spots.push_back({unit % side * (rows / side) + i / side, unit / side * side + i % side});
      Predicate wanted;
      wanted.require_below(spots.front().column, width_);
      wanted.require_below(origin_[across_axis_] + spots.front().column, pass_.to->extents[across_axis_]);
      writer_.when(writer_.holds(wanted), [&] { store(spots, finish(sum_across(tile, spots))); });
    });
  }

  Values sum_across(PixelTile& tile, const std::vector<Spot>& spots) {
    std::vector<Taps::Tap> taps;
    for (const Spot& spot : spots)
      taps.push_back({min(origin_[across_axis_] + spot.column, pass_.to->extents[across_axis_] - 1), 0, {}});
    const std::vector<Expr> starts = across_->starts(writer_, taps);
    const Expr& count = across_->count();
    const auto add_term = [&](const Expr& k, const Predicate& live, Values sums) {
      std::vector<Spot> from = spots;
      for (int i = 0; i < length(spots); ++i) {
        taps[i].k = k;
        from[i].column = starts[i] - first_column_ + min(k, count - 1);
      }
      const Values weights = across_->weights(writer_, taps);
      const Values terms = tile.get(from);
      for (int i = 0; i < length(sums); ++i) {
        const Value weight = weights[i / channels_];
        const Value skipped = across_->slides() ? ~writer_.holds(live) : weight == 0;
        sums[i] = add_weighted(pass_, sums[i], weight, terms[i], skipped);
      }
      return sums;
    };
    const i64 unroll = count.constant().value_or(rows + 1) <= rows ? count.offset() : 4;
    return sum_terms(writer_, count, length(spots) * static_cast<int>(channels_), unroll, add_term);
  }

  const Pass& pass_;
  int across_axis_;
  int down_axis_;
  const Taps* across_;
  const Taps* down_;
  i64 channels_;
  /// The columns of each invocation, and of the workgroup.
  i64 lanes_;
  i64 columns_;
  Writer writer_;
  Hooks hooks_;
  /// Of the tile in the result.
  Expr width_;
  Coordinates origin_;
  /// In the source.
  Expr first_column_;
};

/// Whether neighbours across are neighbours in the source's memory, as they are in packed or planar pictures.
bool runs_across(const Problem& source) {
  const std::vector<int> streams = source.streams();
  if (streams.empty()) return true;
  const Order& order = source.loads[streams.front()].order;
  const auto first = std::ranges::find_if(order, [](int axis) { return axis != channel_axis; });
  return first != order.end() && *first != image_axis;
}

}  // namespace

std::optional<Stage> write_tiled(const Pass& pass, const Target& target) {
  const int across = fast_axis(*pass.from);
  const i64 width = pass.from->limits()[across];
  const bool few_channels = pass.to->extents[channel_axis].constant() && pass.channels() <= sums_in_a_row;
  if (target.gathers() || prefers_gather(*pass.to, target) || !few_channels || width < narrowest_source ||
      !runs_across(*pass.from))
    return std::nullopt;
  const Taps* taps = pass.taps.at(across);
  const i64 halo = taps != nullptr ? taps->count().range().hi : 0;
  const i64 lanes = sums_in_a_row / pass.channels();
  const i64 wanted = std::max(fewest_threads, ceil_pow2(ceil_div(columns_per_halo * halo, lanes)));
  const i64 threads =
      std::min({wanted, usual_threads(target), target.shared_bytes / shared_bytes_each / warp * warp,
                round_up(ceil_div(width + 2 * halo, lanes), warp)});
  return Tiled(pass, target, threads).write();
}

}  // namespace tensel::schedule
