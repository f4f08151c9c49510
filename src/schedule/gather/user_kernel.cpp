// Users' kernels by gathering: an invocation runs the body for each block that its texel has an element of.
#include <algorithm>

#include "core/containers.h"
#include "core/fail.h"
#include "ir/words.h"
#include "schedule/body_run.h"
#include "schedule/gather/texel.h"

namespace tensel::schedule {
namespace {

using Leaf = graph::Body::Leaf;

Leaves leaves_at(const Problem& problem, const KernelFamily& kernel, const Coordinates& origin) {
  Leaves leaves;
  for (const auto& [kind, axis, input] : kernel.body->leaves) {
    switch (kind) {
      case Leaf::Kind::coordinate: leaves.push_back(origin[axis]); break;
      case Leaf::Kind::output_extent: leaves.push_back(problem.extents[axis]); break;
      case Leaf::Kind::input_extent: leaves.push_back(kernel.parts[input].extents[axis]); break;
      // Only a tiled body uses these.
      case Leaf::Kind::thread:
      case Leaf::Kind::group:
      case Leaf::Kind::group_count: leaves.emplace_back(0); break;
    }
  }
  return leaves;
}

/// The origin that `turn` numbers, moved into the output: a body's loops may end only for coordinates that
/// exist.
Coordinates origin_at(Writer& writer, const Problem& problem, const Shape& block,
                      const std::vector<Coordinates>& origins, Value turn) {
  const Expr number = writer.bind(turn, {0, length(origins) - 1});
  Coordinates origin;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const Expr last = (problem.extents[axis] - 1) / block[axis];
    Values choices;
    for (const Coordinates& other : origins)
      choices.push_back(writer.value(clamp(other[axis] / block[axis], 0, last)));
    origin.push_back(writer.bind(pick(writer, number, choices), {0, last.range().hi}) * block[axis]);
  }
  return origin;
}

}  // namespace

Schedule gather_user_kernel(const Problem& problem, const KernelFamily& kernel, const Target& target) {
  const graph::Body& body = *kernel.body;
  if (!body.block) {
    throw DeviceError(
        "kernel: a tiled kernel needs workgroups, which OpenGL ES 3.0 lacks; use a Vulkan device, or write "
        "the kernel in the simple form");
  }
  const Shape& block = *body.block;
  OutputWriter writer(target, "kernel", problem);
  std::vector<Coordinates> origins;
  std::vector<std::pair<int, Expr>> places;
  for (const Point& lane : writer.lanes()) {
    Coordinates origin;
    Expr within = 0;
    for (int axis = 0; axis < problem.rank(); ++axis) {
      origin.push_back(lane.coordinates[axis] / block[axis] * block[axis]);
      within = within * block[axis] + lane.coordinates[axis] % block[axis];
    }
    places.emplace_back(find_or_add(origins, origin), within);
  }
  const auto run_at = [&](const std::vector<Coordinates>& starts) {
    std::vector<Leaves> runs;
    for (const Coordinates& origin : starts) runs.push_back(leaves_at(problem, kernel, origin));
    std::vector<Values> blocks;
    run_body(writer, problem, kernel, runs, [&](int output, const Point& /*point*/, Value element) {
      if (output != kernel.outputs.front()) return;
      if (blocks.empty() || length(blocks.back()) == element_count(block)) blocks.emplace_back();
      blocks.back().push_back(element);
    });
    return blocks;
  };
  Values results;
  if (body.loops) {
    // The blocks take turns, because copies of a body with loops can take a driver minutes to compile.
    const DType dtype = std::ranges::find(problem.result, Step::Kind::computed, &Step::kind)->dtype;
    const LocalState kept(State(places.size(), ir::element_constant(writer, dtype, 0)));
    writer.repeat(writer.word(length(origins)), [&](Value turn) {
      const Values elements = run_at({origin_at(writer, problem, block, origins, turn)}).front();
      State lanes = kept.get();
      for (int i = 0; i < length(lanes); ++i)
        lanes[i] = select(turn == places[i].first, pick(writer, places[i].second, elements), lanes[i]);
      kept.set(lanes);
    });
    results = kept.get();
  } else {
    const std::vector<Values> blocks = run_at(origins);
    for (const auto& [run, within] : places) results.push_back(pick(writer, within, blocks[run]));
  }
  writer.put_results(results);

  std::vector<Scratch> scratch;
  if (body.needs_alarm(target)) {
    const Value unknown = writer.emit(ir::Op::group_id, ir::Type::u32) & 1;
    writer.put(problem.scratch_slot(), "alarm", ir::to_words(is_loop_budget_spent(writer, unknown)));
    scratch.push_back({writer.texels() * vector_bytes, true, true});
  }
  return {{writer.finish()}, scratch};
}

}  // namespace tensel::schedule
