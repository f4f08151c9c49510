// Attention in one kernel: a workgroup takes some queries through the keys, block by block.
#include "schedule/contract/attention.h"

#include <algorithm>
#include <limits>

#include "ir/scalar_math.h"
#include "schedule/combiner.h"
#include "schedule/contract/multiplier.h"
#include "schedule/families.h"
#include "schedule/tile.h"

namespace tensel::schedule::contract {
namespace {

constexpr i64 sums_in_vector = 4;

Point point_at(Coordinates batch, const Expr& row, const Expr& column) {
  batch.push_back(row);
  batch.push_back(column);
  return {std::move(batch), {}};
}

/// The query or the key, which is summed along its rows.
Factor rows_of(const Problem& part, const Coordinates& batch, const Expr& rows, i64 width) {
  const auto locate = [=](const Expr& row, const Expr& column) {
    Point point = point_at(batch, row, column);
    point.valid.require_below(column, width);
    return point;
  };
  return {part, locate, rows, part.rank() - 2};
}

Factor columns_of(const Attending& a, const Coordinates& batch) {
  const auto locate = [&a, batch](const Expr& column, const Expr& key) {
    Point point = point_at(batch, key, column);
    point.valid.require_below(key, a.keys());
    return point;
  };
  return {a.value, locate, a.form.outputs, a.value.rank() - 1};
}

/// Employs as many of the workers as it can.
Division divide_among(i64 workers, const Worker& worker, i64 rows, i64 columns, i64 depth) {
  Division division{rows, columns, depth, worker.unit, worker.unit, 1};
  while (division.workers() > workers) {
    const bool wider = division.own_columns < columns &&
                       (division.own_columns <= division.own_rows || division.own_rows == rows);
    (wider ? division.own_columns : division.own_rows) *= 2;
  }
  while (2 * division.workers() <= workers && division.slices < std::min<i64>(depth / worker.unit, 4))
    division.slices *= 2;
  return division;
}

/// Between the two products, the invocations of a query's row each take a vector of its weights, and every
/// nth vector of its outputs.
class Flash {
 public:
  Flash(const Attending& a, const Target& target, const Worker& worker, i64 queries, i64 keys)
      : a_(a),
        worker_(worker),
        queries_(queries),
        keys_(keys),
        own_keys_(vector_bytes / size_of(worker.staged)),
        row_threads_(keys / own_keys_),
        writer_(target, "attention", queries * row_threads_),
        row_(writer_.thread() / row_threads_),
        seat_(writer_.thread() % row_threads_) {}

  std::optional<Stage> write() {
    const std::vector<Expr> batches(a_.whole.extents.begin(), a_.whole.extents.end() - 2);
    const std::vector<Expr> counts{product(batches), ceil_div(a_.queries(), queries_)};
    const Coordinates numbers = writer_.bind_digits(writer_.launch(product(counts)), counts, {1, 0});
    batch_ = writer_.bind_digits(numbers[0], batches, completed({}, length(batches)));
    first_query_ = numbers[1] * queries_;
    const Factor query = rows_of(a_.query, batch_, a_.queries(), a_.form.width);
    const Factor key = rows_of(a_.key, batch_, a_.keys(), a_.form.width);
    const Factor value = columns_of(a_, batch_);

    const i64 width = std::max(ceil_pow2(a_.form.width), worker_.unit);
    const i64 outputs = std::max({ceil_pow2(a_.form.outputs), worker_.unit, row_threads_ * sums_in_vector});
    const Division scoring =
        divide_among(writer_.threads() / worker_.threads, worker_, queries_, keys_, width);
    const Division mixing =
        divide_among(writer_.threads() / worker_.threads, worker_, queries_, outputs, keys_);
    const auto share = [&](const Panel& first, const Panel& second) {
      const i64 base = allocate_vectors(writer_, std::max(first.vectors(), second.vectors()));
      return std::pair(first.at(base), second.at(base));
    };
    const auto alone = [&](const Panel& panel) { return share(panel, panel).first; };
    const auto panel_for = [&](const Factor& factor, i64 across, i64 depth) {
      return worker_.panel(across, depth, choose_reading(factor, worker_.staged));
    };
    const Panel queries = alone(panel_for(query, queries_, width));
    const Panel weights = alone(worker_.panel(queries_, keys_, {}));
    const auto [keys, values] = share(panel_for(key, keys_, width), panel_for(value, outputs, keys_));
    const auto [products, mixed] = share(scoring.sums_panel(worker_), mixing.sums_panel(worker_));
    board_ = writer_.allocate_shared(writer_.threads());
    if (!writer_.fits_shared_memory()) return std::nullopt;

    const Values first_keys = keys.fetch(writer_, key, 0, 0);
    queries.put(writer_, queries.fetch(writer_, query, first_query_, 0));
    keys.put(writer_, first_keys);
    const ir::Local top(lowest_score(writer_));
    const ir::Local total(top.get().like(0));
    const LocalState weighted(State(outputs / row_threads_, total.get()));
    const Expr blocks = ceil_div(a_.form.causal ? min(a_.keys(), first_query_ + queries_) : a_.keys(), keys_);
    writer_.repeat(writer_.value(blocks), [&](Value i) {
      const Expr first_key = writer_.bind(i, {0, limit_of(blocks) - 1}) * keys_;
      const Values fetched_values = values.fetch(writer_, value, 0, first_key);
      const Values next_keys = keys.fetch(writer_, key, first_key + keys_, 0);
      writer_.barrier();
      Multiplier scorer = multiply(scoring, queries, keys, products);
      values.put(writer_, fetched_values);
      const Value kept = weigh(read_scores(scorer, products, first_key), top, total, weights);
      Multiplier mixer = multiply(mixing, weights, values, mixed);
      keys.put(writer_, next_keys);
      State sums = weighted.get();
      for (i64 n = 0; n < length(sums); n += sums_in_vector) {
        const Values more = mixer.total(mixed, row_, output_at(n));
        for (i64 lane = 0; lane < sums_in_vector; ++lane)
          sums[n + lane] = fma(sums[n + lane], kept, more[lane]);
      }
      weighted.set(sums);
    });
    store(weighted.get(), across_row(total.get(), [](Value x, Value y) { return x + y; }));
    return writer_.finish();
  }

 private:
  Multiplier multiply(const Division& division, const Panel& left, const Panel& right, const Panel& sums) {
    Multiplier multiplier(writer_, worker_, division);
    multiplier.add_product(left, right);
    multiplier.spill(sums);
    writer_.barrier();
    return multiplier;
  }

  Values read_scores(Multiplier& scorer, const Panel& products, const Expr& first_key) {
    Points points;
    Values values;
    for (i64 n = 0; n < own_keys_; n += sums_in_vector) {
      for (const Value sum : scorer.total(products, row_, seat_ * own_keys_ + n)) {
        points.push_back(
            point_at(batch_, first_query_ + row_, first_key + seat_ * own_keys_ + length(values)));
        points.back().valid.require_below(first_query_ + row_, a_.queries());
        values.push_back(sum);
      }
    }
    return a_.scores(writer_, points, values);
  }

  /// Combines a value from each of the row's invocations.
  Value across_row(Value own, Value (*combine)(Value, Value)) {
    writer_.shared_store(writer_.value(writer_.thread() + board_),
                         convert(ir::Op::bitcast, ir::Type::u32, own));
    writer_.barrier();
    const auto read = [&](i64 seat) {
      return convert(ir::Op::bitcast, ir::Type::f32,
                     writer_.shared_load(writer_.value(row_ * row_threads_ + board_ + seat)));
    };
    Value all = read(0);
    for (i64 seat = 1; seat < row_threads_; ++seat) all = combine(all, read(seat));
    return all;
  }

  /// Writes the block's weights, and returns the factor by which all earlier ones shrink.
  Value weigh(Values scores, const ir::Local& top, const ir::Local& total, const Panel& weights) {
    const Value before = top.get();
    Value highest = before;
    for (const Value score : scores) highest = higher(highest, score);
    highest = across_row(highest, higher);
    top.set(highest);
    const Value kept = ir::math::exp(before - highest);
    Value sum = total.get() * kept;
    for (Value& score : scores) {
      const Value weight = ir::math::exp(score - highest);
      sum = sum + weight;
      score = ir::narrow(worker_.staged, weight);
    }
    total.set(sum);
    weights.set(writer_, row_, seat_ * own_keys_, scores);
    writer_.barrier();
    return kept;
  }

  /// The column of the invocation's nth output.
  [[nodiscard]] Expr output_at(i64 n) const {
    return (seat_ + n / sums_in_vector * row_threads_) * sums_in_vector + n % sums_in_vector;
  }

  void store(State weighted, Value total) {
    Points points;
    for (i64 n = 0; n < length(weighted); ++n) {
      Point& point = points.emplace_back(point_at(batch_, first_query_ + row_, output_at(n)));
      point.valid.require_below(first_query_ + row_, a_.queries());
      point.valid.require_below(output_at(n), a_.form.outputs);
      weighted[n] = normalized(a_.query.dtype(), weighted[n], total);
    }
    Hooks(writer_, a_.whole).store(points, weighted);
  }

  const Attending& a_;
  const Worker& worker_;
  /// The sizes of a block.
  i64 queries_;
  i64 keys_;
  i64 own_keys_;
  i64 row_threads_;
  Writer writer_;
  Expr row_;
  Expr seat_;
  Coordinates batch_;
  Expr first_query_;
  /// A word of workgroup memory for each invocation.
  i64 board_ = 0;
};

}  // namespace

Values Attending::scores(Writer& writer, const Points& points, const Values& products) const {
  Points seen = points;
  for (Point& point : seen) {
    const Expr& column = point.coordinates.back();
    point.valid.require_below(column, keys());
    if (form.causal) point.valid.require_non_negative(point.coordinates[whole.rank() - 2] - column);
  }
  const Values masks = mask != nullptr ? Hooks(writer, *mask).load(seen) : Values();
  Values result;
  for (int i = 0; i < length(points); ++i) {
    Value score = products[i] * form.scale;
    Value counts = writer.holds(seen[i].valid);
    if (mask != nullptr && mask->dtype() == DType::bool_) {
      counts = counts & masks[i];
    } else if (mask != nullptr) {
      score = score + ir::cast(masks[i], mask->dtype(), DType::float32);
    }
    result.push_back(select(counts, score, score.like(-std::numeric_limits<double>::infinity())));
  }
  return result;
}

Value lowest_score(Writer& writer) {
  return writer.constant(ir::Type::f32, std::bit_cast<u32>(std::numeric_limits<float>::lowest()));
}

Value higher(Value top, Value score) { return select(score > top, score, top); }

Value normalized(DType dtype, Value weighted, Value total) {
  return ir::narrow(dtype, select((total == 0) & ~ir::is_nan(total), total, weighted / total));
}

Schedule schedule_attention(const Attending& a, const Target& target) {
  if (target.gathers()) return gather_attention(a, target);
  const Worker worker(target, a.query.dtype());
  const i64 own_keys = vector_bytes / size_of(worker.staged);
  const i64 rows = limit_of(product(a.whole.extents) / a.whole.extents.back());
  return {{first_that_fits([&](i64 shrink) {
            // More queries share the keys' loads, but only if every core still has work.
            i64 queries = rows >= 64 * target.cores && limit_of(a.queries()) > 16 ? 32 : 16;
            i64 keys = std::clamp<i64>(ceil_pow2(limit_of(a.keys())), 32, 64);
            while (queries * keys / own_keys > usual_threads(target)) keys /= 2;
            for (i64 step = 1; step < shrink; step *= 2) (keys > queries ? keys : queries) /= 2;
            // A block that is too small for whole matrices and subgroups does without them.
            Target able = target;
            if (std::min(queries, keys) < worker.unit || queries * keys / own_keys < worker.threads)
              able.matrix_size = 0;
            return Flash(a, able, Worker(able, a.query.dtype()), queries, keys).write();
          })},
          {}};
}

}  // namespace tensel::schedule::contract
