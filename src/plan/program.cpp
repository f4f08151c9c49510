// From a snapshot to a program: partition, fuse, simplify, schedule, and share buffers.
#include "plan/program.h"

#include <algorithm>

#include "core/containers.h"
#include "core/fail.h"
#include "index/placement.h"
#include "plan/domain.h"
#include "plan/symbolize.h"

namespace tensel::plan {
namespace {

using schedule::Parameter;

i64 checked_bytes(i64 bytes, std::string_view what, const Shape& shape, const Target& target) {
  bytes = round_up(std::max<i64>(bytes, 1), 16);
  if (bytes > target.max_binding_bytes) {
    fail<MemoryError>(
        "{} of shape {} takes {} bytes, past this device's limit of {} for one buffer; work on it in parts",
        what, format_list(shape), bytes, target.max_binding_bytes);
  }
  return bytes;
}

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

/// Whether the group is a view that leaves every element where it is.
bool changes_nothing(const graph::Snapshot& snapshot, const Group& group, const Fused& fused) {
  const schedule::Problem& problem = fused.problem;
  const auto is_view = [](std::string_view operation) { return operation == name_of(graph::Reindex{}); };
  return !group.anchor && problem.loads.size() == 1 && std::ranges::all_of(fused.operations, is_view) &&
         problem.loads[0].position == problem.output.position && group.siblings.empty() &&
         element_count(snapshot.entries[group.root].node->shape) ==
             element_count(snapshot.entries[fused.inputs[0]].node->shape);
}

/// Lists the checks, and the outputs that a failed one spoils, here or in the program that made an input.
void add_checks(Program& program, const graph::Snapshot& snapshot, const std::vector<int>& buffer_of) {
  std::vector<u64> reach(snapshot.entries.size());
  for (int i = 0; i < length(snapshot.roots); ++i) reach[snapshot.roots[i]] |= Program::output_bit(i);
  for (int i = length(reach) - 1; i >= 0; --i) {
    for (const int input : snapshot.entries[i].inputs) reach[input] |= reach[i];
  }
  for (int i = 0; i < length(reach); ++i) {
    const graph::Snapshot::Entry& entry = snapshot.entries[i];
    if (const auto* check = std::get_if<graph::Check>(&entry.recipe))
      program.checks.push_back({buffer_of[entry.inputs[1]], check->message, reach[i]});
  }
  for (const int input : program.inputs) program.reach.push_back(reach[input]);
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

i64 buffer_bytes(const graph::Node& node, const Target& target) {
  const i64 elements = index::Placement(node.layout, node.shape, node.dtype).size();
  const int size = size_of(node.dtype);
  const i64 bytes = checked_bytes(elements * size + (size < 4 ? 4 : 0),
                                  fmt::format("a {} tensor", name_of(node.dtype)), node.shape, target);
  if (elements > most_elements) {
    fail<MemoryError>("a tensor of shape {} is past the limit of {} elements; work on it in parts",
                      format_list(node.shape), most_elements);
  }
  return bytes;
}

Program Planner::plan(const graph::Snapshot& snapshot, const Options& options) {
  Program program;
  std::vector<int> buffer_of(snapshot.entries.size());
  for (int i = 0; i < length(snapshot.entries); ++i) {
    if (!is_input(snapshot.entries[i].recipe)) continue;
    buffer_of[i] = length(program.inputs);
    program.inputs.push_back(i);
  }
  const auto allocate = [&](i64 bytes) {
    program.allocations.push_back(bytes);
    return length(program.inputs) + length(program.allocations) - 1;
  };

  const Partition parts = partition(snapshot, target_);
  for (const Group& group : parts.groups) {
    const graph::Node& root = *snapshot.entries[group.root].node;
    const int output = buffer_of[group.root] = allocate(buffer_bytes(root, target_));
    std::vector<int> outputs{output};
    for (const int sibling : group.siblings) {
      outputs.push_back(buffer_of[sibling] =
                            allocate(buffer_bytes(*snapshot.entries[sibling].node, target_)));
    }
    if (element_count(root.shape) == 0) continue;
    Fused fused = fuse(snapshot, parts, group, options, target_);
    if (changes_nothing(snapshot, group, fused)) {
      buffer_of[group.root] = buffer_of[fused.inputs[0]];
      continue;
    }

    schedule::Problem& problem = fused.problem;
    const graph::Recipe& heart = snapshot.entries[group.anchor.value_or(group.root)].recipe;
    const auto* blur = std::get_if<graph::BoxBlur>(&heart);
    problem.small = blur == nullptr && element_count(problem.limits()) <= schedule::Problem::small_elements;
    if (std::holds_alternative<graph::Routine>(heart)) {
      // A routine's tiles follow from all of its extents together.
      problem.small = problem.small && std::ranges::all_of(problem.parts(), &schedule::Problem::small);
      for (schedule::Problem& part : problem.parts()) part.small = problem.small;
    }
    simplify_domain(problem);
    std::vector<i64> symbols = options.bake ? std::vector<i64>() : symbolize_sizes(problem);
    if (blur != nullptr && !(options.bake && blur->radius)) symbolize_radius(problem, !blur->radius, symbols);
    const auto schedule = schedules_.get(problem.digest(), [&] {
      return std::make_shared<const schedule::Schedule>(make_schedule(problem, target_));
    });

    std::vector<int> slots;
    for (const int input : fused.inputs) slots.push_back(buffer_of[input]);
    slots.insert(slots.end(), outputs.begin(), outputs.end());
    const auto* kernel = std::get_if<graph::Kernel>(&heart);
    const bool has_gaps = options.zero_padding || (kernel != nullptr && kernel->body->is_tiled());
    std::vector<int> cleared = has_gaps ? outputs : std::vector<int>();
    for (const schedule::Scratch& scratch : schedule->scratch) {
      const std::string what = fmt::format("the scratch memory for a {}", name_of(heart));
      slots.push_back(
          allocate(checked_bytes(scratch.bytes.evaluate({}, symbols), what, root.shape, target_)));
      if (scratch.zeroed) cleared.push_back(slots.back());
      if (scratch.alarm) program.alarms.push_back(slots.back());
    }
    for (const schedule::Stage& stage : schedule->stages) {
      program.launches.push_back(make_launch({schedule, &stage}, fused, slots, symbols));
      program.launches.back().cleared = std::exchange(cleared, {});
      program.launches.back().root = group.root;
    }
  }
  for (const int root : snapshot.roots) program.outputs.push_back(buffer_of[root]);
  add_checks(program, snapshot, buffer_of);
  share_buffers(program);
  return program;
}

}  // namespace tensel::plan
