// Cuts a graph where a kernel would be too long or bind too much.
#include "plan/cuts.h"

#include <algorithm>

#include "core/containers.h"
#include "plan/partition.h"

namespace tensel::plan {
namespace {

// Each buffer adds its own addressing to the kernel, so a device that binds more is held to this too.
constexpr i64 most_bindings = 16;
// Fusion recurses along a chain.
constexpr int most_depth = 160;
// Reshapes of permutations multiply the size of an index expression, and with it the time to plan.
constexpr i64 most_index_growth = 64;
// The scratch buffers that one kernel of a scan or a blur reads.
constexpr i64 most_gather_scratch = 5;
// A user kernel repeats an input's code at each of its reads. A view of a buffer always fits.
constexpr int most_read_steps = 256;
constexpr int fewest_read_steps = 2;

/// A reshape that splits or joins axes puts its flat position into each of the source's coordinates, and a
/// mirrored edge has its coordinate twice.
i64 index_growth(const index::View& view) {
  if (view.walks) {
    const auto bends = [](const index::View::Walk& walk) { return walk.edge != Edge::constant; };
    return std::ranges::any_of(*view.walks, bends) ? 2 : 1;
  }
  Shape from = view.source_shape;
  Shape to = view.shape;
  std::erase(from, 1);
  std::erase(to, 1);
  return from == to ? 1 : std::max({length(from), length(to), 1});
}

i64 bindings_of(const Target& target) { return std::min(target.max_bindings, most_bindings); }

}  // namespace

void Footprint::add(const Footprint& other) {
  merge_into(steps, other.steps);
  merge_into(buffers, other.buffers);
  depth = std::max(depth, other.depth);
  index_growth = std::max(index_growth, other.index_growth);
}

Cuts::Cuts(const graph::Snapshot& snapshot, const Target& target)
    : buffered(snapshot.entries.size()),
      is_result(snapshot.entries.size()),
      snapshot_(snapshot),
      target_(target),
      footprints_(snapshot.entries.size()) {
  for (const int root : snapshot.roots) buffered[root] = is_result[root] = true;
  for (int i = 0; i < length(snapshot.entries); ++i) {
    const std::vector<int>& inputs = snapshot.entries[i].inputs;
    if (is_input(snapshot.entries[i].recipe) || is_anchor(snapshot, i)) buffered[i] = true;
    if (snapshot_.as<graph::Check>(i) != nullptr) buffered[inputs[1]] = is_result[inputs[1]] = true;
    if (snapshot_.as<graph::Gather>(i) != nullptr) buffered[inputs[0]] = true;
    const auto* routine = snapshot_.as<graph::Routine>(i);
    for (int k = 0; routine != nullptr && k < length(inputs); ++k) {
      if (routine->family->reads(k) == graph::Family::Reads::often) cut_above_addressing(inputs[k]);
    }
  }
}

void Cuts::cut_above_addressing(int node) {
  while (!buffered[node] && !snapshot_.entries[node].inputs.empty()) {
    const std::vector<int>& inputs = snapshot_.entries[node].inputs;
    const graph::Snapshot::Entry& first = snapshot_.entries[inputs[0]];
    const bool pads =
        snapshot_.as<graph::Overlay>(node) != nullptr && snapshot_.as<graph::Constant>(inputs[0]) != nullptr;
    // A result that is narrowed is best stored narrow.
    const bool casts = snapshot_.as<graph::Convert>(node) != nullptr &&
                       (is_input(first.recipe) ||
                        size_of(snapshot_.entries[node].node->dtype) >= size_of(first.node->dtype));
    if (pads || casts || snapshot_.as<graph::Reindex>(node) != nullptr) {
      node = inputs.back();
    } else {
      buffered[node] = true;
    }
  }
}

void Cuts::settle() {
  // A cut changes what the node's earlier consumers bind, so they are checked again.
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = 0; i < length(footprints_); ++i) {
      for (measure(i); const std::optional<int> input = oversized_input(i); measure(i)) {
        cut(*input);
        changed = true;
      }
    }
  }
}

void Cuts::measure(int node) {
  const graph::Snapshot::Entry& entry = snapshot_.entries[node];
  const auto* reindex = snapshot_.as<graph::Reindex>(node);
  const auto* overlay = snapshot_.as<graph::Overlay>(node);
  const bool folds = snapshot_.as<graph::Reduce>(node) != nullptr && !is_anchor(snapshot_, node);
  Footprint footprint;
  // Constants and views cost no code for each element.
  if (snapshot_.as<graph::Constant>(node) == nullptr && reindex == nullptr) footprint.steps = {mix(0, node)};
  for (int k = 0; k < length(operands_of(entry)); ++k) {
    const int input = entry.inputs[k];
    Footprint part = buffered[input] ? Footprint{{mix(0, input)}, {input}} : footprints_[input];
    const bool moves = reindex != nullptr || (overlay != nullptr && k == 1);
    if (moves) part.index_growth *= index_growth(reindex != nullptr ? reindex->view : overlay->view);
    for (i64 copy = folds ? row_length(snapshot_, node) : 1; copy > 0; --copy) {
      for (u64& step : part.steps) step = moves || folds ? mix(step, node) : step;
      footprint.add(part);
    }
  }
  ++footprint.depth;
  footprints_[node] = std::move(footprint);
}

i64 Cuts::most_buffers(int node) const {
  if (const auto* kernel = snapshot_.as<graph::Kernel>(node))
    return most_input_buffers(*kernel->body, target_);
  const i64 room = bindings_of(target_) - 1;
  if (const auto* routine = snapshot_.as<graph::Routine>(node))
    return room - routine->family->scratch_bindings(target_);
  if (!is_anchor(snapshot_, node)) return room;
  return room - (target_.gathers() && snapshot_.as<graph::Reduce>(node) == nullptr ? most_gather_scratch : 1);
}

int Cuts::most_steps(int node, int operand) const {
  if (const auto* kernel = snapshot_.as<graph::Kernel>(node)) {
    return std::clamp(most_read_steps / std::max(kernel->body->reads[operand], 1), fewest_read_steps,
                      most_map_steps);
  }
  return snapshot_.as<graph::Reduce>(node) != nullptr ? most_map_steps : most_anchor_steps;
}

/// The input that should get a buffer of its own next, if any.
std::optional<int> Cuts::oversized_input(int node) const {
  const std::span<const int> operands = operands_of(snapshot_.entries[node]);
  const auto largest = [&](const auto& size) -> std::optional<int> {
    const auto fused_size = [&](int input) { return buffered[input] ? 0 : size(footprints_[input]); };
    const int input = std::ranges::max(operands, {}, fused_size);
    return buffered[input] ? std::nullopt : std::optional(input);
  };
  const Footprint& own = footprints_[node];
  if (length(own.buffers) > most_buffers(node)) {
    // Ties go to the longer. A cut below a single buffer would save none, so the family must then cope.
    const std::optional<int> input = largest(
        [](const Footprint& part) { return length(part.buffers) * most_map_steps * 2 + length(part.steps); });
    if (input && footprints_[*input].buffers.size() > 1) return input;
  }
  if (own.depth > most_depth) return largest([](const Footprint& part) { return part.depth; });
  if (own.index_growth > most_index_growth)
    return largest([](const Footprint& part) { return part.index_growth; });
  if (!is_anchor(snapshot_, node)) {
    if (length(own.steps) <= most_map_steps) return std::nullopt;
    return largest([](const Footprint& part) { return length(part.steps); });
  }
  for (int k = 0; k < length(operands); ++k) {
    if (!buffered[operands[k]] && length(footprints_[operands[k]].steps) > most_steps(node, k))
      return operands[k];
  }
  return std::nullopt;
}

void Cuts::cut(int node) {
  // A broadcast would take more memory than what it repeats.
  std::vector<int> views;
  int below = node;
  for (int view = node; snapshot_.as<graph::Reindex>(view) != nullptr && !buffered[view];) {
    views.push_back(view);
    const int source = snapshot_.entries[view].inputs[0];
    if (!snapshot_.as<graph::Reindex>(view)->view.is_invertible() && !buffered[source] && below == node)
      below = source;
    view = source;
  }
  buffered[below] = true;
  for (auto view = views.rbegin(); view != views.rend(); ++view) measure(*view);
}

i64 most_input_buffers(const graph::Body& body, const Target& target) {
  return bindings_of(target) - body.outputs - (body.needs_alarm(target) ? 1 : 0);
}

}  // namespace tensel::plan
