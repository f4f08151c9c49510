// Kernels that either kind of target can run, and binary search.
#include "schedule/sort/stages.h"

#include "schedule/gather/texel.h"
#include "schedule/tile.h"

namespace tensel::schedule {
namespace {

// Searches wait on each load in turn, so an invocation runs several at once.
constexpr i64 outputs_each = 4;

}  // namespace

int Stages::add_scratch(const Expr& words, bool zeroed) {
  schedule_.scratch.push_back({words * 4, zeroed});
  return problem.scratch_slot(length(schedule_.scratch) - 1);
}

void Stages::fill(const char* name, int slot, const Expr& count,
                  const std::function<Values(Writer&, const Expr&)>& make) {
  if (target.gathers()) {
    TexelWriter writer(target, name, count);
    writer.put(slot, "made", make(writer, writer.texel()));
    add(writer);
    return;
  }
  Writer writer(target, name, usual_threads(target));
  const Expr own = writer.launch_invocations(count);
  const Value number = writer.position(own);
  writer.when(writer.is_below(own, count), [&] {
    Values words = make(writer, writer.bind_below(number, count));
    words.resize(texel_words, writer.word(0));
    writer.store({writer.buffer(slot, "made", true), vector_bytes}, number, words);
  });
  add(writer);
}

void Stages::write_output(const char* name, const std::function<Values(Writer&, const Points&)>& compute) {
  if (target.gathers()) {
    OutputWriter writer(target, name, problem);
    writer.put_results(compute(writer, writer.lanes()));
    add(writer);
    return;
  }
  Writer writer(target, name, usual_threads(target));
  const i64 each = problem.small ? 1 : outputs_each;
  const Expr group = writer.launch(ceil_div(product(problem.extents), each * writer.threads()));
  Points points;
  for (i64 i = 0; i < each; ++i) {
    points.push_back(numbered_point(writer, (group * each + i) * writer.threads() + writer.thread(),
                                    problem.extents, completed(problem.output.order, problem.rank())));
  }
  Hooks(writer, problem).store(points, compute(writer, points));
  add(writer);
}

Point numbered_point(Writer& writer, const Expr& number, const std::vector<Expr>& extents,
                     const Order& order) {
  Point point{writer.bind_digits(number, extents, order), {}};
  point.valid.require_below(number, product(extents));
  return point;
}

Values partition_points(const std::vector<Interval>& intervals, Value longest,
                        const std::function<Values(const Values& places)>& before) {
  std::vector<ir::Local> found;
  for (const Interval& interval : intervals) found.emplace_back(interval.begin);
  // Every invocation takes the same steps, so that none leaves the loop before its neighbours.
  const Value top = apply(ir::Op::find_msb, longest);
  longest.builder->repeat(top + 1, [&](Value turn) {
    const Value step = top.like(1) << (top - turn);
    Values places;
    for (int i = 0; i < length(found); ++i)
      places.push_back(apply(ir::Op::umin, found[i].get() + step, intervals[i].end) - 1);
    const Values passed = before(places);
    for (int i = 0; i < length(found); ++i) found[i].set(select(passed[i], places[i] + 1, found[i].get()));
  });
  Values points;
  for (const ir::Local& point : found) points.push_back(point.get());
  return points;
}

}  // namespace tensel::schedule
