// Explanations, timings and counters.
#include "tensel/inspect.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "core/fail.h"
#include "emit/browser.h"
#include "emit/glsl/emit.h"
#include "emit/spirv/emit.h"
#include "emit/wgsl/emit.h"
#include "tensor/nodes.h"

namespace tensel {
namespace {

// Long enough that a batch's own start and end do not show, and short enough for any watchdog.
constexpr double batch_ms = 5;
constexpr double most_calls_per_batch = 500;

/// A program with what it takes to plan it again. Its nodes are copies that hold no memory and no graph.
struct Planned {
  graph::Snapshot snapshot;
  plan::Options options;
  Target target;
  plan::Program program;
};

std::vector<const plan::Launch*> launches_for(const plan::Program& program, int root) {
  std::vector<const plan::Launch*> launches;
  for (const plan::Launch& launch : program.launches) {
    if (launch.root == root) launches.push_back(&launch);
  }
  return launches;
}

/// The shader that does a launch's work in a browser. Where that takes another number of kernels, they are
/// matched from the last.
std::string browser_source(const Planned& planned, const plan::Launch& launch, const Target& target) {
  graph::Snapshot snapshot = planned.snapshot;
  // A user's kernel is made for its device's arithmetic and limits. Its outputs share one body.
  std::map<const graph::Body*, std::shared_ptr<const graph::Body>> bodies;
  for (graph::Snapshot::Entry& entry : snapshot.entries) {
    if (entry.node->dtype == DType::float64)
      throw TypeError("source: browsers have no float64; cast the data to float32 first");
    auto* call = std::get_if<graph::Kernel>(&entry.recipe);
    if (call == nullptr) continue;
    std::shared_ptr<const graph::Body>& body = bodies[call->body.get()];
    if (!body) body = call->body->lift_again(target);
    call->body = body;
  }
  const plan::Program program = plan::Planner(target).plan(snapshot, planned.options);
  const std::vector<const plan::Launch*> here = launches_for(planned.program, launch.root);
  const std::vector<const plan::Launch*> there = launches_for(program, launch.root);
  if (there.empty())
    throw ValueError("source: in a browser, this kernel's work is fused into a later kernel");
  const i64 later = here.end() - std::ranges::find(here, &launch);
  const i64 number = std::max<i64>(length(there) - later, 0);
  const ir::ValidKernel& kernel = there[number]->stage->kernel;
  std::string source = target.gathers() ? glsl::emit(kernel, target) : wgsl::emit(kernel);
  if (there.size() == here.size()) return source;
  return fmt::format("{}// This is kernel {} of the {} that do the work in a browser.\n", source, number + 1,
                     there.size());
}

KernelReport report(const std::shared_ptr<const Planned>& planned, const plan::Launch& launch) {
  const ir::Kernel& kernel = *launch.stage->kernel;
  const auto source = [planned, &launch](std::string_view language) {
    const ir::ValidKernel& code = launch.stage->kernel;
    const Target& target = planned->target;
    if (language == "ir") return to_string(*code);
    if (language == "spirv") return spirv::disassemble(spirv::emit(code, target));
    if (language == "wgsl") return browser_source(*planned, launch, webgpu_target());
    if (language == "glsl-es")
      return target.gathers() ? glsl::emit(code, target) : browser_source(*planned, launch, webgl2_target());
    fail<ValueError>("source: there is no language '{}'; choose 'spirv', 'glsl-es', 'wgsl' or 'ir'",
                     language);
  };
  return {kernel.name,
          {launch.operations.begin(), launch.operations.end()},
          i64{launch.groups[0]} * launch.groups[1],
          kernel.workgroup_size,
          4 * kernel.shared_words,
          source};
}

}  // namespace

Explanation explain(const graph::Snapshot& snapshot, const plan::Options& options) {
  device::Context& context = *snapshot.entries.back().node->device;
  const auto planned = std::make_shared<Planned>(
      Planned{snapshot, options, context.adapter.target, context.plan(snapshot, options)});
  for (graph::Snapshot::Entry& entry : planned->snapshot.entries)
    entry.node = stored_like(*entry.node, nullptr);
  const plan::Program& program = planned->program;
  Explanation explanation;
  for (const plan::Launch& launch : program.launches) explanation.kernels.push_back(report(planned, launch));
  for (int i = 0; i < length(program.allocations); ++i) {
    const bool is_output = std::ranges::contains(program.outputs, length(program.inputs) + i);
    (is_output ? explanation.output_bytes : explanation.temporary_bytes) += program.allocations[i];
  }
  return explanation;
}

Explanation explain(const Tensor& tensor) {
  const graph::NodePtr node = tensor.node();
  device::Context& context = *node->device;
  const std::scoped_lock lock(context.mutex);
  if (node->traced) throw ValueError("explain: call it on a tensor outside the compiled function");
  return explain(graph::Snapshot(std::span(&node, 1)), {false, false, {}});
}

std::string to_string(const Explanation& explanation) {
  constexpr auto row = "{:<14}{:>12}{:>9}{:>14}  {}\n";
  std::string text = fmt::format(row, "kernel", "workgroups", "threads", "shared bytes", "operations");
  for (const KernelReport& kernel : explanation.kernels) {
    text += fmt::format(row, kernel.name, kernel.workgroups, kernel.workgroup_size, kernel.shared_bytes,
                        fmt::join(kernel.operations, ", "));
  }
  return text + fmt::format("output: {} bytes; temporary: {} bytes", explanation.output_bytes,
                            explanation.temporary_bytes);
}

Timing benchmark(const std::function<std::vector<Tensor>()>& call, const BenchmarkOptions& options) {
  if (options.batches < 1) fail<ValueError>("benchmark: batches must be at least 1, not {}", options.batches);
  OptionalDevice device = options.device;
  {
    const std::vector<Tensor> first = call();
    eval(first);
    if (!first.empty()) device = first.front().device();
  }
  device::Context& context = (device ? *device : default_device()).context();
  const std::scoped_lock lock(context.mutex);
  int calls = 1;
  const auto time_batch = [&] {
    return context.time([&] {
      for (int i = 0; i < calls; ++i) eval(call());
    }) / calls;
  };
  const auto warm_until =
      std::chrono::steady_clock::now() + std::chrono::duration<double, std::milli>(options.warm_up_ms);
  do {
    calls = static_cast<int>(std::clamp(batch_ms / time_batch(), 1.0, most_calls_per_batch));
  } while (std::chrono::steady_clock::now() < warm_until);
  std::vector<double> times(options.batches);
  std::ranges::generate(times, time_batch);
  std::ranges::sort(times);
  return {times[times.size() / 2], times.front(), times.back(), calls};
}

Stats stats() {
  Stats total;
  for (device::Context* context : device::known_contexts()) {
    const std::scoped_lock lock(context->mutex);
    total.kernels_compiled += context->kernels_compiled();
    total.dispatches += context->dispatches();
    if (context->is_open()) total.bytes_in_use += context->backend().bytes_in_use();
  }
  return total;
}

}  // namespace tensel
