// From a draft to a program: simplify, schedule, and share buffers.
#include "plan/program.h"

#include <algorithm>

#include "core/containers.h"
#include "core/fail.h"
#include "plan/draft.h"
#include "plan/symbolize.h"

namespace tensel::plan {
namespace {

using schedule::Parameter;

Launch make_launch(std::shared_ptr<const schedule::Stage> stage, const Fused& fused,
                   const std::vector<int>& slots, const std::vector<i64>& symbols) {
  Launch launch;
  for (const int slot : stage->slots) launch.buffers.push_back(slots[slot]);
  for (int axis = 0; axis < 2; ++axis)
    launch.groups.at(axis) = static_cast<u32>(stage->groups.at(axis).evaluate({}, symbols));
  for (const Parameter& parameter : stage->parameters) {
    const bool is_scalar = parameter.kind >= Parameter::Kind::scalar_low;
    if (is_scalar) {
      launch.scalars.push_back({length(launch.parameters), fused.scalars[parameter.expr.offset()],
                                parameter.kind == Parameter::Kind::scalar_high ? 32 : 0});
    }
    launch.parameters.push_back(is_scalar ? 0 : parameter.evaluate(symbols));
  }
  launch.operations = fused.operations;
  launch.stage = std::move(stage);
  return launch;
}

/// Lets a buffer that no later launch reads serve again.
void share_buffers(Program& program) {
  const int first = length(program.inputs);
  const int count = first + length(program.allocations);
  std::vector<int> last_use(count);
  for (int i = 0; i < length(program.launches); ++i) {
    for (const int buffer : program.launches[i].buffers) last_use[buffer] = i;
  }
  for (const int buffer : program.outputs) last_use[buffer] = length(program.launches);
  for (const int buffer : program.alarms) last_use[buffer] = length(program.launches);
  for (const Check& check : program.checks) last_use[check.buffer] = length(program.launches);

  std::vector<i64> allocations;
  std::vector<int> homes(count, -1);
  std::multimap<i64, int> spare;
  const auto home_of = [&](int buffer) {
    if (buffer < first) return buffer;
    if (homes[buffer] >= 0) return homes[buffer];
    const i64 bytes = program.allocations[buffer - first];
    // An output lives on, so it takes no buffer that is much larger than it needs.
    const auto fit = spare.lower_bound(bytes);
    if (fit != spare.end() && fit->first <= bytes + bytes / 8)
      return homes[buffer] = spare.extract(fit).mapped();
    allocations.push_back(bytes);
    return homes[buffer] = first + length(allocations) - 1;
  };
  for (int i = 0; i < length(program.launches); ++i) {
    Launch& launch = program.launches[i];
    const std::vector<int> used = launch.buffers;
    for (int& buffer : launch.buffers) buffer = home_of(buffer);
    for (int& buffer : launch.cleared) buffer = home_of(buffer);
    for (const int buffer : used) {
      if (buffer < first || last_use[buffer] != i) continue;
      spare.emplace(allocations[homes[buffer] - first], homes[buffer]);
      last_use[buffer] = -1;
    }
  }
  for (int& buffer : program.outputs) buffer = home_of(buffer);
  for (int& buffer : program.alarms) buffer = home_of(buffer);
  for (Check& check : program.checks) check.buffer = home_of(check.buffer);
  program.allocations = std::move(allocations);
}

}  // namespace

Program Planner::plan(const graph::Snapshot& snapshot, const Options& options) {
  auto [program, tasks] = draft(snapshot, options, target_);
  for (auto& [fused, root, heart, slots, cleared] : tasks) {
    schedule::Problem& problem = fused.problem;
    const graph::Recipe& recipe = snapshot.entries[heart].recipe;
    const auto* blur = std::get_if<graph::BoxBlur>(&recipe);
    simplify(problem, true);
    std::vector<i64> symbols = options.bake ? std::vector<i64>() : symbolize_sizes(problem);
    if (blur != nullptr && !(options.bake && blur->radius)) symbolize_radius(problem, !blur->radius, symbols);
    const auto schedule = schedules_.get(problem.digest(), [&] {
      return std::make_shared<const schedule::Schedule>(make_schedule(problem, target_));
    });

    for (const schedule::Scratch& scratch : schedule->scratch) {
      const std::string what = fmt::format("the scratch memory for a {}", name_of(recipe));
      slots.push_back(length(program.inputs) + length(program.allocations));
      program.allocations.push_back(scratch.bytes.evaluate({}, symbols));
      check_bytes(program.allocations.back(), what, snapshot.entries[root].node->shape, target_);
      if (scratch.zeroed) cleared.push_back(slots.back());
      if (scratch.alarm) program.alarms.push_back(slots.back());
    }
    for (const schedule::Stage& stage : schedule->stages) {
      program.launches.push_back(make_launch({schedule, &stage}, fused, slots, symbols));
      program.launches.back().cleared = std::exchange(cleared, {});
      program.launches.back().root = root;
    }
  }
  for (i64& bytes : program.allocations) bytes = in_whole_vectors(bytes);
  share_buffers(program);
  return std::move(program);
}

}  // namespace tensel::plan
