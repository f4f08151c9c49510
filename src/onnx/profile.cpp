// Plans a model with its nodes noted, and times each launch.
#include "onnx/profile.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/containers.h"
#include "ops/axes.h"
#include "tensel/ops.h"
#include "tensor/capture.h"
#include "tensor/nodes.h"

namespace tensel {
namespace onnx {
namespace {

// Enough that the start and the end of a timing do not show.
constexpr int launches_per_timing = 20;
constexpr int timings = 3;

/// Which of the model's nodes made each of the graph's.
class Makers {
 public:
  void note(const Node& maker, const graph::NodePtr& result) {
    const auto is_addressing = [](const graph::NodePtr& node) {
      return std::holds_alternative<graph::Reindex>(node->recipe) ||
             std::holds_alternative<graph::Convert>(node->recipe);
    };
    std::vector<graph::NodePtr> made;
    const auto add = [&](const graph::NodePtr& node) {
      if (node->traced && !node->inputs.empty() && numbers_.emplace(node, absent).second)
        made.push_back(node);
    };
    add(result);
    for (std::size_t i = 0; i < made.size(); ++i) std::ranges::for_each(graph::NodePtr(made[i])->inputs, add);
    // The views and casts around an operation end up in its neighbours' kernels.
    if (!std::ranges::all_of(made, is_addressing)) std::erase_if(made, is_addressing);
    for (const graph::NodePtr& node : made) numbers_[node] = length(makers_);
    makers_.push_back(&maker);
  }

  /// In the model's order.
  [[nodiscard]] std::vector<std::string> labels(const graph::Snapshot& snapshot,
                                                const std::set<int>& entries) const {
    std::set<int> numbers;
    for (const int entry : entries) {
      const auto found = numbers_.find(snapshot.entries[entry].node);
      if (found != numbers_.end() && found->second != absent) numbers.insert(found->second);
    }
    std::vector<std::string> labels;
    for (const int number : numbers) find_or_add(labels, makers_[number]->label);
    return labels;
  }

 private:
  std::map<graph::NodePtr, int> numbers_;
  std::vector<const Node*> makers_;
};

/// What one group of the plan computes and reads, as entries of the snapshot.
struct Cone {
  std::set<int> computed;
  std::set<int> read;
};

Cone cone_of(const graph::Snapshot& snapshot, const plan::Partition& parts, const plan::Group& group) {
  std::vector<int> pending = group.siblings;
  pending.push_back(group.root);
  Cone cone{{pending.begin(), pending.end()}, {}};
  while (!pending.empty()) {
    const int entry = pending.back();
    pending.pop_back();
    for (const int input : snapshot.entries[entry].inputs) {
      if (cone.computed.contains(input)) continue;
      (parts.buffered[input] ? cone.read : cone.computed).insert(input);
      if (!parts.buffered[input]) pending.push_back(input);
    }
  }
  return cone;
}

i64 live_bytes(const graph::Snapshot& snapshot, const plan::Partition& parts,
               const std::map<int, Cone>& cones) {
  std::set<int> live;
  i64 most = 0;
  for (auto group = parts.groups.rbegin(); group != parts.groups.rend(); ++group) {
    std::vector<int> written = group->siblings;
    written.push_back(group->root);
    live.insert(written.begin(), written.end());
    live.insert(cones.at(group->root).read.begin(), cones.at(group->root).read.end());
    std::erase_if(live, [&](int entry) {
      return plan::is_input(snapshot.entries[entry].recipe) || std::ranges::contains(snapshot.roots, entry);
    });
    i64 bytes = 0;
    for (const int entry : live) {
      const graph::Node& node = *snapshot.entries[entry].node;
      bytes += element_count(node.shape) * size_of(node.dtype);
    }
    most = std::max(most, bytes);
    for (const int entry : written) live.erase(entry);
  }
  return most;
}

std::string describe(const graph::Node& node, const Layout& layout) {
  std::string text = fmt::format("{} {}", name_of(node.dtype), format_list(node.shape));
  if (!layout.strides) return layout == Layout() ? text : text + " " + to_string(layout);
  std::vector<int> order = axes_between(0, length(node.shape));
  std::ranges::sort(order, {}, [&](int axis) { return std::pair(-(*layout.strides)[axis], axis); });
  return fmt::format("{} as {}", text, fmt::join(order, ","));
}

double time_launch(device::Context& context, const device::Executable& whole, int launch,
                   const std::function<const graph::Node&(int)>& leaf) {
  const int count = context.adapter.is_software ? 1 : launches_per_timing;
  device::Executable alone{{.inputs = whole.program.inputs, .allocations = whole.program.allocations},
                           std::vector(count, whole.steps[launch])};
  alone.program.launches.assign(count, whole.program.launches[launch]);
  alone.program.reach.resize(alone.program.inputs.size());
  double best = HUGE_VAL;
  for (int i = 0; i < (context.adapter.is_software ? 1 : timings); ++i)
    best = std::min(best, context.time([&] { context.run(alone, leaf, true); }) / count);
  return best;
}

}  // namespace

ModelProfile profile(Loaded& model, const Tensors& inputs) {
  device::Context& context = model.options.device->context();
  const std::scoped_lock lock(context.mutex);
  std::vector<graph::NodePtr> given;
  for (const Tensor& input : inputs) given.push_back(copy(input).node());
  evaluate(given);

  Makers makers;
  std::vector<graph::NodePtr> roots;
  {
    const Captures tracing;
    Tensors placeholders;
    for (const Tensor& x : inputs) {
      placeholders.push_back(make_tensor(x.device(), x.dtype(), x.shape(),
                                         graph::Argument{length(placeholders)}, {}, x.layout()));
    }
    Walk walk(model);
    walk.observer = [&](const Node& node, const Value& value) {
      if (value.node) makers.note(node, value.node);
    };
    for (const Tensor& output : walk.run(placeholders)) roots.push_back(output.node());
  }
  const graph::Snapshot snapshot(roots);
  const plan::Options options{.bake = true};
  const plan::Partition parts = plan::partition(snapshot, context.adapter.target);
  std::map<int, Cone> cones;
  for (const plan::Group& group : parts.groups) cones[group.root] = cone_of(snapshot, parts, group);
  const Explanation explanation = explain(snapshot, options);
  const device::ExecutablePtr executable = context.prepare(context.plan(snapshot, options));
  const auto leaf = [&](int entry) -> const graph::Node& {
    const auto* argument = std::get_if<graph::Argument>(&snapshot.entries[entry].recipe);
    return argument != nullptr ? *given[argument->position] : *snapshot.entries[entry].node;
  };
  // Brings the clocks up, and leaves real values in the buffers that the timings will get.
  benchmark([&] { return context.run(*executable, leaf, true), Tensors(); },
            {.warm_up_ms = context.adapter.is_software ? 0 : BenchmarkOptions().warm_up_ms,
             .batches = 1,
             .device = model.options.device});

  ModelProfile profile{
      {}, 0, explanation.output_bytes, explanation.temporary_bytes, live_bytes(snapshot, parts, cones)};
  for (const graph::Snapshot::Entry& entry : snapshot.entries) {
    if (std::holds_alternative<graph::Stored>(entry.recipe))
      profile.weight_bytes += plan::buffer_bytes(*entry.node, context.adapter.target);
  }
  for (int i = 0; i < length(explanation.kernels); ++i) {
    const int root = executable->program.launches[i].root;
    ModelKernel& kernel = profile.kernels.emplace_back(explanation.kernels[i]);
    kernel.nodes = makers.labels(snapshot, cones.at(root).computed);
    kernel.result = describe(*snapshot.entries[root].node, parts.layout_of(snapshot, root));
    kernel.ms = time_launch(context, *executable, i, leaf);
  }
  return profile;
}

}  // namespace onnx

std::string to_string(const ModelProfile& profile) {
  constexpr auto row = "{:>4}  {:<16}{:>9}{:>12}  {:<38}  {}\n";
  std::string text = fmt::format(row, "", "kernel", "ms", "workgroups", "result", "nodes");
  double total = 0;
  for (int i = 0; const ModelKernel& kernel : profile.kernels) {
    text += fmt::format(row, i++, kernel.kernel.name, fmt::format("{:.4f}", kernel.ms),
                        kernel.kernel.workgroups, kernel.result, fmt::join(kernel.nodes, ", "));
    total += kernel.ms;
  }
  return text + fmt::format(
                    "{} kernels, {:.3f} ms in all\nweights: {} bytes; output: {} bytes; temporary: {} bytes, "
                    "for at most {} that are alive at once",
                    profile.kernels.size(), total, profile.weight_bytes, profile.output_bytes,
                    profile.temporary_bytes, profile.live_bytes);
}

}  // namespace tensel
