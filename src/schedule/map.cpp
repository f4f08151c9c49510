// Maps whose inputs and output run the same way: each invocation handles a few small blocks in registers.
#include <algorithm>

#include "schedule/families.h"
#include "schedule/gather/texel.h"
#include "schedule/tile.h"

namespace tensel::schedule {
namespace {

// Past this many elements a block's code and registers cost more than its wide accesses save.
constexpr i64 largest_block = 64;
// Invocations that issue an access together, on most GPUs.
constexpr i64 neighbours = 32;
// Below two cache sectors, a turn through workgroup memory is faster.
constexpr i64 shortest_direct_run_bytes = 64;

/// For an output whose rows are not aligned. Narrow elements that have to be gathered go in half vectors.
Slide choose_slide(const Problem& problem) {
  const Access& output = problem.output;
  const bool gathers = size_of(output.dtype) < 4 && !problem.streams_follow_output();
  if (problem.small || element_count(vector_block(problem, output)) > 1) return {};
  return slide_for(output, problem.limits(), (gathers ? 8 : vector_bytes) / size_of(output.dtype));
}

/// The output's vectors, and whole the short axes that the inputs interleave, such as pack4's lanes.
Shape choose_block(const Problem& problem, const Slide& slide) {
  Shape block = vector_block(problem, problem.output);
  if (slide.access != nullptr) block[problem.output.order.front()] = slide.width;
  for (const int load : problem.streams()) {
    Shape wider = block;
    i64 interleaved = 1;
    for (const int axis : problem.loads[load].order) {
      const auto extent = problem.extents[axis].constant();
      if (!extent || interleaved * *extent > 4) break;
      interleaved *= *extent;
      wider[axis] = *extent;
    }
    if (element_count(wider) <= largest_block) block = wider;
  }
  return block;
}

/// The inputs that neighbouring invocations would read in short, scattered pieces.
std::vector<int> crossed_loads(const Problem& problem, const Shape& block) {
  const Shape limits = problem.limits();
  Shape box = block;
  while (grow(box, limits, problem.output.order, neighbours * element_count(block))) {
  }
  // Stores of part of a cache sector are slow, so an invocation writes at most one vector of a run.
  const Access& output = problem.output;
  const i64 stored_bytes = run_length(block, limits, output.order, output.dense_axes) * size_of(output.dtype);
  const bool scattered = stored_bytes > vector_bytes;
  std::vector<int> crossed;
  for (const int load : problem.streams()) {
    const Access& access = problem.loads[load];
    if (access.order == output.order) continue;
    const i64 bytes = run_length(box, limits, access.order) * size_of(access.dtype);
    if (bytes < shortest_direct_run_bytes || scattered) crossed.push_back(load);
  }
  return crossed;
}

}  // namespace

Schedule schedule_map(const Problem& problem, const Target& target) {
  const Slide slide = choose_slide(problem);
  const Shape block = choose_block(problem, slide);
  const std::vector<int> crossed =
      problem.small || prefers_gather(problem, target) ? std::vector<int>() : crossed_loads(problem, block);
  if (!crossed.empty()) return schedule_transpose(problem, crossed, target);

  Writer writer(target, "map", usual_threads(target));
  Hooks hooks(writer, problem);
  const Order order = completed(problem.output.order, problem.rank());
  // Enough bytes in flight for each invocation to keep the memory busy.
  int narrowest = size_of(problem.output.dtype);
  for (const int load : problem.streams())
    narrowest = std::min(narrowest, size_of(problem.loads[load].dtype));
  const i64 wanted = vector_bytes / (element_count(block) * narrowest);
  const i64 repeats = problem.small ? 1 : std::clamp<i64>(wanted, 1, 8);

  const std::vector<Expr> counts = tile_counts(problem.extents, block, slide);
  const Expr blocks = product(counts);
  const Expr group = writer.launch(ceil_div(blocks, repeats * writer.threads()));
  Points points;
  for (i64 repeat = 0; repeat < repeats; ++repeat) {
    const Expr number = (group * repeats + repeat) * writer.threads() + writer.thread();
    Predicate inside;
    inside.require_below(number, blocks);
    for (Point& point : place(enumerate(block, order), writer.bind_digits(number, counts, order), block,
                              problem.extents, slide)) {
      point.valid.require(inside);
      points.push_back(std::move(point));
    }
  }
  hooks.store(points, hooks.load(points));
  return {{writer.finish()}, {}};
}

}  // namespace tensel::schedule
