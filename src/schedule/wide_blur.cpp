// A box blur of any radius, in two passes. Each sums along one axis while its invocations spread across the
// other, and writes its tile turned, so that both passes read along the memory.
#include "schedule/blur_scratch.h"
#include "schedule/families.h"
#include "schedule/window_pass.h"

namespace tensel::schedule {
namespace {

std::optional<Stage> write_first(WindowPass& pass, const BlurScratch& scratch) {
  Tuples sums = pass.sum_windows(pass.sums.zero(),
                                 [&](const Points& pixels) { return pass.sums.load(pass.hooks, pixels); });
  const Points turned = pass.store_walk(i64{4} * length(to_words(sums.front())));
  pass.writer.reuse_shared_memory(
      [&] { sums = trade(pass.writer, pass.tile, {pass.order}, pass.own_walk(), sums, turned); });
  scratch.store(pass.writer, pass.band, pass.placed(turned), sums);
  return pass.writer.finish_if_it_fits();
}

std::optional<Stage> write_second(WindowPass& pass, const Problem& problem, const BlurScratch& scratch) {
  const State zero = pass.sums.zero();
  Tuples pixels = pass.sum_windows(pass.sums.carry(zero), [&](const Points& points) {
    Tuples terms = scratch.load(pass.writer, pass.band, points);
    for (State& term : terms) term = pass.sums.carry(from_words(zero, term));
    return terms;
  });
  for (Values& pixel : pixels) pixel = pass.sums.finish(pixel);
  const Points turned = pass.store_walk(pass.sums.channels() * size_of(problem.output.dtype));
  pass.writer.reuse_shared_memory([&] {
    pixels =
        trade_pixels(pass.writer, problem.dtype(), pass.tile, pass.order, pass.own_walk(), pixels, turned);
  });
  store_pixels(pass.hooks, pass.placed(turned), pixels);
  return pass.writer.finish_if_it_fits();
}

}  // namespace

Schedule schedule_wide_blur(const Problem& problem, const BlurFamily& blur, const Target& target) {
  const int fast = fast_axis(problem);
  const int slow = other_axis(fast);
  const BlurScratch scratch(problem, target, PixelSums::first_words(problem, blur));
  Schedule schedule{{}, {scratch.scratch()}};
  for (const Band& band : scratch.bands()) {
    schedule.stages.push_back(first_that_fits([&](i64 shrink) {
      WindowPass pass(problem, blur, target, slow, band, shrink);
      return write_first(pass, scratch);
    }));
    schedule.stages.push_back(first_that_fits([&](i64 shrink) {
      WindowPass pass(problem, blur, target, fast, band, shrink);
      return write_second(pass, problem, scratch);
    }));
  }
  return schedule;
}

}  // namespace tensel::schedule
