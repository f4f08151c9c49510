// Attention for a target that gathers: one pass writes the scores, and the next mixes the values by them.
#include <algorithm>

#include "ir/scalar_math.h"
#include "schedule/contract/attention.h"
#include "schedule/gather/texel.h"
#include "schedule/tile.h"

namespace tensel::schedule::contract {
namespace {

/// A part's elements as float32, or zeros where the points are not valid.
Values load_widened(Writer& writer, const Problem& part, const Points& points) {
  Values values = Hooks(writer, part).load(points);
  for (int i = 0; i < length(points); ++i) {
    const Value value = ir::widen(part.dtype(), values[i]);
    values[i] = select(writer.holds(points[i].valid), value, value.like(0));
  }
  return values;
}

/// The point's batch, at another row and column.
Point moved(Point point, const Expr& row, const Expr& column) {
  point.coordinates.back() = column;
  point.coordinates[point.coordinates.size() - 2] = row;
  return point;
}

const Expr& row_of(const Point& point) { return point.coordinates[point.coordinates.size() - 2]; }

/// A texel has the scores of one query for four keys.
Stage write_scores(const Attending& a, const StateGrid& grid, const Target& target) {
  TexelWriter writer(target, "attention_scores", grid.texels());
  const Point own{grid.own(writer), {}};
  const Expr first_key = own.coordinates.back() * texel_words;
  const LocalState products(State(texel_words, writer.constant(ir::Type::f32, 0)));
  const i64 steps = ceil_div(a.form.width, texel_words);
  writer.repeat(writer.word(steps), [&](Value i) {
    const Expr first = writer.bind(i, {0, steps - 1}) * texel_words;
    const auto load_row = [&](const Problem& part, const Expr& row, const Expr& rows) {
      Points points;
      for (i64 k = 0; k < texel_words; ++k) {
        points.push_back(moved(own, row, first + k));
        points.back().valid.require_below(first + k, a.form.width);
        points.back().valid.require_below(row, rows);
      }
      return load_widened(writer, part, points);
    };
    const Values query = load_row(a.query, row_of(own), a.queries());
    State sums = products.get();
    for (i64 n = 0; n < texel_words; ++n) {
      const Values key = load_row(a.key, first_key + n, a.keys());
      for (i64 k = 0; k < texel_words; ++k) sums[n] = fma(query[k], key[k], sums[n]);
    }
    products.set(sums);
  });
  Points points;
  for (i64 n = 0; n < texel_words; ++n) points.push_back(moved(own, row_of(own), first_key + n));
  grid.put(writer, a.scores(writer, points, products.get()));
  return writer.finish();
}

/// The results of lanes that share a query.
Values mix(Writer& writer, const Attending& a, const StateGrid& grid, const Points& lanes) {
  const ir::Local top(lowest_score(writer));
  const Value zero = writer.constant(ir::Type::f32, 0);
  const ir::Local total(zero);
  const LocalState weighted(State(lanes.size(), zero));
  const Expr& blocks = grid.extents().back();
  writer.repeat(writer.value(blocks), [&](Value i) {
    const Expr block = writer.bind(i, {0, limit_of(blocks) - 1});
    const Point& first = lanes.front();
    const State scores = grid.get(writer, moved(first, row_of(first), block), State(texel_words, zero));
    const Value before = top.get();
    Value highest = before;
    for (const Value score : scores) highest = higher(highest, score);
    top.set(highest);
    const Value kept = ir::math::exp(before - highest);
    Value sum = total.get() * kept;
    State sums = weighted.get();
    for (Value& value : sums) value = value * kept;
    for (i64 n = 0; n < texel_words; ++n) {
      const Expr key = block * texel_words + n;
      Points points;
      for (const Point& lane : lanes) {
        points.push_back(moved(lane, key, lane.coordinates.back()));
        points.back().valid.require_below(key, a.keys());
      }
      const Values values = load_widened(writer, a.value, points);
      const Value weight = ir::math::exp(scores[n] - highest);
      sum = sum + weight;
      for (int lane = 0; lane < length(lanes); ++lane) sums[lane] = fma(weight, values[lane], sums[lane]);
    }
    total.set(sum);
    weighted.set(sums);
  });
  State results = weighted.get();
  for (Value& result : results) result = normalized(a.query.dtype(), result, total.get());
  return results;
}

}  // namespace

Schedule gather_attention(const Attending& a, const Target& target) {
  Schedule schedule;
  std::vector<Expr> extents = a.whole.extents;
  extents.back() = ceil_div(a.keys(), texel_words);
  const StateGrid grid(schedule, a.whole, extents, texel_words);
  schedule.stages.push_back(write_scores(a, grid, target));

  OutputWriter writer(target, "attention", a.whole);
  const Points& lanes = writer.lanes();
  Values results;
  for (auto first = lanes.begin(); first != lanes.end();) {
    const auto end = std::find_if(first, lanes.end(), [&](const Point& lane) {
      return !std::equal(lane.coordinates.begin(), lane.coordinates.end() - 1, first->coordinates.begin()) ||
             !lane.valid.implies(first->valid);
    });
    results.append_range(mix(writer, a, grid, {first, end}));
    first = end;
  }
  writer.put_results(results);
  schedule.stages.push_back(writer.finish());
  return schedule;
}

}  // namespace tensel::schedule::contract
