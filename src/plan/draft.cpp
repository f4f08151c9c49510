// From a snapshot to a draft: partition, fuse, and number the buffers.
#include "plan/draft.h"

#include <algorithm>

#include "core/fail.h"
#include "index/placement.h"
#include "plan/domain.h"

namespace tensel::plan {
namespace {

i64 positions_of(const graph::Node& node) {
  return index::Placement(node.layout, node.shape, node.dtype).size();
}

/// Narrow elements are read a word at a time, which may go one word further.
i64 bytes_for(i64 elements, DType dtype) { return elements * size_of(dtype) + (size_of(dtype) < 4 ? 4 : 0); }

i64 needed_bytes(const graph::Node& node, const Target& target) {
  const i64 elements = positions_of(node);
  const i64 bytes = bytes_for(elements, node.dtype);
  check_bytes(bytes, fmt::format("a {} tensor", name_of(node.dtype)), node.shape, target);
  check_elements(elements, node.shape, target);
  return bytes;
}

/// Whether the group is a view that leaves every element where it is.
bool changes_nothing(const graph::Snapshot& snapshot, const Group& group, const Fused& fused) {
  const schedule::Problem& problem = fused.problem;
  const auto is_view = [](std::string_view operation) { return operation == name_of(graph::Reindex{}); };
  return !group.anchor && problem.loads.size() == 1 && std::ranges::all_of(fused.operations, is_view) &&
         problem.loads[0].position == problem.output.position && group.siblings.empty() &&
         snapshot.elements(group.root) == snapshot.elements(fused.inputs[0]);
}

/// Lists the checks, and the outputs that a failed one spoils, here or in the program that made an input.
void add_checks(Program& program, const graph::Snapshot& snapshot, const std::vector<int>& buffer_of) {
  std::vector<OutputSet> reach(snapshot.entries.size());
  for (int i = 0; i < length(snapshot.roots); ++i) reach[snapshot.roots[i]].add(i);
  for (int i = length(reach) - 1; i >= 0; --i) {
    for (const int input : snapshot.entries[i].inputs) reach[input].add(reach[i]);
  }
  for (int i = 0; i < length(reach); ++i) {
    const graph::Snapshot::Entry& entry = snapshot.entries[i];
    if (const auto* check = std::get_if<graph::Check>(&entry.recipe))
      program.checks.push_back({buffer_of[entry.inputs[1]], check->message, reach[i]});
  }
  for (const int input : program.inputs) program.reach.push_back(reach[input]);
}

}  // namespace

void check_bytes(i64 bytes, std::string_view what, const Shape& shape, const Target& target) {
  if (in_whole_vectors(bytes) <= target.max_buffer_bytes()) return;
  fail<MemoryError>(
      "{} of shape {} takes {} bytes, past this device's limit of {} for one buffer; work on it in parts",
      what, format_list(shape), in_whole_vectors(bytes), target.max_buffer_bytes());
}

bool is_paged(const Program& program, int buffer, const graph::Snapshot& snapshot, const Target& target) {
  const int inputs = length(program.inputs);
  if (buffer >= inputs) return target.is_paged(in_whole_vectors(program.allocations[buffer - inputs]));
  const graph::Node& node = *snapshot.entries[program.inputs[buffer]].node;
  return target.is_paged(in_whole_vectors(bytes_for(positions_of(node), node.dtype)));
}

i64 buffer_bytes(const graph::Node& node, const Target& target) {
  return in_whole_vectors(needed_bytes(node, target));
}

Draft draft(const graph::Snapshot& snapshot, const Options& options, const Target& target) {
  Draft draft;
  Program& program = draft.program;
  std::vector<int> buffer_of(snapshot.entries.size(), -1);
  for (int i = 0; i < length(snapshot.entries); ++i) {
    if (!is_input(snapshot.entries[i].recipe)) continue;
    buffer_of[i] = length(program.inputs);
    program.inputs.push_back(i);
  }
  const Partition parts = partition(snapshot, target);
  const auto allocate = [&](int node) {
    if (const auto lodging = parts.lodgings.find(node); lodging != parts.lodgings.end())
      node = lodging->second.whole;
    if (buffer_of[node] >= 0) return buffer_of[node];
    program.allocations.push_back(needed_bytes(*snapshot.entries[node].node, target));
    return buffer_of[node] = length(program.inputs) + length(program.allocations) - 1;
  };
  for (const Group& group : parts.groups) {
    std::vector<int> outputs{allocate(group.root)};
    for (const int sibling : group.siblings) outputs.push_back(allocate(sibling));
    if (snapshot.elements(group.root) == 0) continue;
    Task task{fuse(snapshot, parts, group, options, target), group.root, group.anchor.value_or(group.root)};
    const bool lodges = parts.lodgings.contains(group.root);
    // A later program tells from a tensor's size alone whether it is in pages.
    const auto paged = [&](int buffer) { return is_paged(program, buffer, snapshot, target); };
    if (!lodges && changes_nothing(snapshot, group, task.fused) &&
        paged(outputs[0]) == paged(buffer_of[task.fused.inputs[0]])) {
      buffer_of[group.root] = buffer_of[task.fused.inputs[0]];
      continue;
    }
    for (const int input : task.fused.inputs) task.slots.push_back(buffer_of[input]);
    task.slots.append_range(outputs);
    const auto* kernel = snapshot.as<graph::Kernel>(task.heart);
    if ((options.zero_padding && !lodges) || (kernel != nullptr && kernel->body->is_tiled()))
      task.cleared = outputs;
    draft.tasks.push_back(std::move(task));
  }
  for (const int root : snapshot.roots) program.outputs.push_back(buffer_of[root]);
  add_checks(program, snapshot, buffer_of);
  return draft;
}

void simplify(schedule::Problem& problem, bool split) {
  problem.small = !std::holds_alternative<schedule::BlurFamily>(problem.family) &&
                  element_count(problem.limits()) <= schedule::Problem::small_elements;
  if (std::holds_alternative<schedule::RoutineFamily>(problem.family)) {
    // A routine's tiles follow from all of its extents together.
    problem.small = problem.small && std::ranges::all_of(problem.parts(), &schedule::Problem::small);
    for (schedule::Problem& part : problem.parts()) part.small = problem.small;
  }
  simplify_domain(problem, split);
}

}  // namespace tensel::plan
