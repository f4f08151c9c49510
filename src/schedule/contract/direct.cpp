// Contractions without workgroup memory: depthwise and tiny ones, and all those of a target that gathers.
#include <algorithm>
#include <functional>

#include "schedule/contract/contraction.h"
#include "schedule/gather/texel.h"
#include "schedule/tile.h"

namespace tensel::schedule::contract {
namespace {

// A 5x5 window has all of its loads in flight at once.
constexpr i64 most_unrolled_terms = 25;
// Keeps a fragment far from drivers' loop budgets and watchdogs.
constexpr i64 most_gather_steps = 8192;

// A fragment can write this many textures on every device.
constexpr i64 rows_together = 4;
// Below these, the fetches that rows share save less than a second pass costs.
constexpr i64 least_shared_depth = 16;
constexpr i64 least_shared_terms = 1 << 20;

/// The box of the depth that one pass of the loop sums. Results in different rows share few loads or
/// addresses, so their passes are kept short.
Shape choose_step(const Product& p, const Points& results) {
  const auto in_first_row = [&](const Point& result) {
    return std::equal(result.coordinates.begin(), result.coordinates.end() - 1,
                      results.front().coordinates.begin());
  };
  const bool scattered = p.whole.gather && !std::ranges::all_of(results, in_first_row);
  const std::vector<Expr> depths = p.depths();
  Shape step(depths.size(), 1);
  const i64 vector = scattered ? 4 : std::clamp(vector_bytes / size_of(p.left.dtype()), 4, 8);
  for (int axis = length(depths) - 1; axis >= 0; --axis) {
    const auto extent = depths[axis].constant();
    const bool whole = extent && *extent * element_count(step) <= (scattered ? vector : most_unrolled_terms);
    // Longer passes spread the cost of taking the step's number apart.
    const i64 run = !scattered && depths[axis] % 16 == 0 ? 16 : vector;
    step[axis] = whole ? *extent : std::max<i64>(run / element_count(step), 1);
    if (!whole) break;
  }
  return step;
}

Expr count_steps(const Product& p, const Shape& step) { return product(tile_counts(p.depths(), step)); }

/// One factor of each result's terms, result by result.
Values load_factors(Writer& writer, const Problem& part, const Points& results, const Points& depths,
                    const std::function<Point(const Coordinates&, const Point&)>& locate) {
  Points points;
  Values present;
  for (const Point& result : results) {
    for (const Point& depth : depths) {
      Point& point = points.emplace_back(locate(result.coordinates, depth));
      present.push_back(writer.holds(point.valid));
      point.valid.require(result.valid);
    }
  }
  Values factors = Hooks(writer, part).load(points);
  for (int i = 0; i < length(factors); ++i) {
    const Value factor = to_sum_type(part.dtype(), factors[i]);
    factors[i] = select(present[i], factor, factor.like_bits(0));
  }
  return factors;
}

Value zero_sum(Writer& writer, const Product& p) {
  return ir::element_constant(writer, sum_type(p.left.dtype()), 0);
}

/// The sums of the terms in `count` steps from `first` on.
State sum_steps(Writer& writer, const Product& p, const Points& results, const Shape& step, const Expr& first,
                const Expr& count) {
  const Order order = completed({}, length(step));
  const std::vector<Expr> counts = tile_counts(p.depths(), step);
  // Not every driver moves divisions out of a loop.
  for (const Point& result : results) {
    for (const Expr& coordinate : result.coordinates) writer.value(coordinate);
  }
  const LocalState totals(State(results.size(), zero_sum(writer, p)));
  writer.repeat(writer.value(count), [&](Value i) {
    const Expr number = writer.bind(writer.value(first) + i, {0, limit_of(product(counts)) - 1});
    const Points depths =
        place(enumerate(step, order), writer.bind_digits(number, counts, order), step, p.depths());
    const Values left = load_factors(writer, p.left, results, depths, std::bind_front(&Product::left_at, &p));
    const Values right =
        load_factors(writer, p.right, results, depths, std::bind_front(&Product::right_at, &p));
    State sums = totals.get();
    for (int term = 0; term < length(left); ++term) {
      Value& sum = sums[term / length(depths)];
      sum = multiply_add(left[term], right[term], sum);
    }
    totals.set(sums);
  });
  return totals.get();
}

/// A vector of the output, and where there is work to spare, neighbours whose windows share their loads.
Shape choose_block(const Product& p, const Target& target) {
  Shape block = vector_block(p.whole, p.whole.output);
  const Shape limits = p.whole.limits();
  const auto invocations = [&] { return element_count(limits) / element_count(block); };
  const i64 busy = target.cores * 1024;
  for (i64& extent : block) extent = std::min<i64>(extent, invocations() < busy ? 4 : 8);
  const int along = p.whole.rank() - 2;
  while (!p.form.windows.empty() && invocations() >= 2 * busy &&
         block[along] < std::min<i64>(limits[along], 4) && element_count(block) < 16) {
    block[along] *= 2;
  }
  return block;
}

bool shares_rows(const Product& p, const Target& target) {
  const i64 depth = limit_of(product(p.depths()));
  const i64 results = limit_of(product(p.whole.extents));
  return !p.form.groups && size_of(sum_type(p.left.dtype())) == 4 && depth >= least_shared_depth &&
         depth <= most_gather_steps && results >= least_shared_terms / depth &&
         results <= target.max_binding_bytes / 4 && limit_of(product(p.rows())) >= rows_together &&
         limit_of(p.columns()) >= texel_words &&
         p.whole.input_slots + rows_together + 1 <= target.max_bindings;
}

/// Fetches bound a fragment, and a square of results needs 2.5 times fewer than its rows alone do. So a first
/// pass writes each row of such a square to a texture of its own, and a second takes them in the output's
/// order.
Schedule gather_squares(const Product& p, const Target& target) {
  const Expr rows = product(p.rows());
  std::vector<Expr> extents = p.batches();
  extents.insert(extents.end(), {ceil_div(rows, rows_together), p.columns()});
  Schedule schedule;
  std::vector<StateGrid> grids;
  while (length(grids) < rows_together)
    grids.push_back(StateGrid::banded(schedule, p.whole, extents, target));

  TexelWriter first(target, "contract_squares", grids[0].texels());
  const Points own = grids[0].own_points(first);
  Points results;
  for (i64 i = 0; i < rows_together; ++i) {
    for (const auto& [at, valid] : own) {
      const Expr row = at.end()[-2] * rows_together + i;
      Point& result =
          results.emplace_back(Point{p.result_at({at.begin(), at.end() - 2}, row, at.back()), valid});
      if (rows % rows_together != 0) result.valid.require_below(row, rows);
    }
  }
  const Shape step = choose_step(p, results);
  const State sums = sum_steps(first, p, results, step, 0, count_steps(p, step));
  for (i64 i = 0; i < rows_together; ++i)
    grids[i].put(first, {sums.begin() + i * texel_words, sums.begin() + (i + 1) * texel_words});
  schedule.stages.push_back(first.finish());

  OutputWriter writer(target, "contract", p.whole);
  Points places;
  std::vector<Expr> owners;
  for (const auto& [at, valid] : writer.lanes()) {
    Expr row = 0;
    for (int axis = p.form.batch_axes; axis < length(at) - 1; ++axis)
      row = row * p.whole.extents[axis] + at[axis];
    Point& place = places.emplace_back(Point{{at.begin(), at.begin() + p.form.batch_axes}, valid});
    place.coordinates.insert(place.coordinates.end(), {0, row / rows_together, at.back()});
    owners.push_back(row % rows_together);
  }
  std::vector<Values> choices(places.size());
  for (const StateGrid& grid : grids) {
    const std::vector<State> found = grid.get(writer, places, {zero_sum(writer, p)});
    for (int lane = 0; lane < length(found); ++lane) choices[lane].push_back(found[lane][0]);
  }
  Values totals;
  for (int lane = 0; lane < length(places); ++lane)
    totals.push_back(pick(writer, owners[lane], choices[lane]));
  writer.put_results(p.finish(writer, writer.lanes(), totals));
  schedule.stages.push_back(writer.finish());
  return schedule;
}

}  // namespace

Schedule schedule_direct(const Product& p, const Target& target) {
  Writer writer(target, "contract_direct", direct_threads(target));
  const Shape block = choose_block(p, target);
  const Order order = completed(p.whole.output.order, p.whole.rank());
  const std::vector<Expr> counts = tile_counts(p.whole.extents, block);
  const Expr blocks = product(counts);
  const Expr number = writer.launch_invocations(blocks);
  Predicate inside;
  inside.require_below(number, blocks);
  writer.when(writer.holds(inside), [&] {
    const i64 most = target.wide_indices ? most_wide_elements : INT32_MAX;
    const Expr own = writer.bind(writer.position(number), {0, std::min(limit_of(blocks), most) - 1});
    const Points results =
        place(enumerate(block, order), writer.bind_digits(own, counts, order), block, p.whole.extents);
    const Shape step = choose_step(p, results);
    Hooks(writer, p.whole)
        .store(results,
               p.finish(writer, results, sum_steps(writer, p, results, step, 0, count_steps(p, step))));
  });
  return {{writer.finish()}, {}};
}

Schedule gather_contraction(const Product& p, const Target& target) {
  if (shares_rows(p, target)) return gather_squares(p, target);
  OutputWriter writer(target, "contract", p.whole);
  const Shape step = choose_step(p, writer.lanes());
  const Expr steps = count_steps(p, step);
  if (limit_of(steps) <= most_gather_steps) {
    writer.put_results(
        p.finish(writer, writer.lanes(), sum_steps(writer, p, writer.lanes(), step, 0, steps)));
    return {{writer.finish()}, {}};
  }

  Schedule schedule;
  // Neither of the two loops is then longer than the root of the depth, or than a fragment's share.
  const i64 share = std::max(most_gather_steps / 4, i64{1} << (ceil_log2(limit_of(steps)) + 1) / 2);
  std::vector<Expr> extents = p.whole.extents;
  extents.push_back(ceil_div(steps, share));
  const State zero{zero_sum(writer, p)};
  const StateGrid partial(schedule, p.whole, extents, words_of(zero[0].type()));
  TexelWriter first(target, "contract_parts", partial.texels());
  Coordinates own = partial.own(first);
  const Expr start = own.back() * share;
  own.pop_back();
  partial.put(first, sum_steps(first, p, {{own, {}}}, step, start, min(steps - start, share)));
  schedule.stages.push_back(first.finish());

  const LocalState totals(State(writer.lanes().size(), zero[0]));
  writer.repeat(writer.value(extents.back()), [&](Value i) {
    const Expr part = writer.bind(i, {0, limit_of(extents.back()) - 1});
    State sums = totals.get();
    for (int lane = 0; lane < length(sums); ++lane) {
      Point point = writer.lanes()[lane];
      point.coordinates.push_back(part);
      sums[lane] = sums[lane] + partial.get(writer, point, zero)[0];
    }
    totals.set(sums);
  });
  writer.put_results(p.finish(writer, writer.lanes(), totals.get()));
  schedule.stages.push_back(writer.finish());
  return schedule;
}

}  // namespace tensel::schedule::contract
