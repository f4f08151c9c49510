// Tracing and replaying of compiled functions.
#include "tensel/compile.h"

#include <algorithm>

#include "core/fail.h"
#include "index/placement.h"
#include "tensor/assignment.h"
#include "tensor/capture.h"
#include "tensor/nodes.h"

namespace tensel {
namespace {

using Nodes = std::vector<graph::NodePtr>;

Nodes nodes_of(const Tensors& tensors) {
  Nodes nodes;
  for (const Tensor& tensor : tensors) nodes.push_back(tensor.node());
  return nodes;
}

/// A traced graph. Its methods need the device's lock. Its sources are the arguments, the captures and the
/// draws.
class Trace {
 public:
  Trace(const Nodes& results, const Nodes& sources, bool bake)
      : context_(*results.front()->device), snapshot_(results), bake_(bake) {
    std::unordered_map<const graph::Node*, int> positions;
    for (int i = 0; i < length(sources); ++i) positions.emplace(sources[i].get(), i);
    for (int i = 0; i < length(snapshot_.entries); ++i) {
      const graph::Snapshot::Entry& entry = snapshot_.entries[i];
      const auto source = positions.find(entry.node.get());
      sources_.push_back(source != positions.end() ? source->second : -1);
      if (std::holds_alternative<graph::Argument>(entry.recipe) && sources_.back() < 0) {
        throw ValueError("compile: the function used a tensor that was left over from another trace");
      }
      if (const auto* blur = std::get_if<graph::BoxBlur>(&entry.recipe); blur != nullptr && !blur->radius) {
        radii_.emplace(
            i, std::make_unique<Trace>(Nodes{snapshot_.entries[entry.inputs[1]].node}, sources, bake));
      }
    }
    // Private copies: they hold no source's memory, and evaluating a constant does not take their bits away.
    for (int i = 0; i < length(snapshot_.entries); ++i) {
      graph::Snapshot::Entry& entry = snapshot_.entries[i];
      entry.node = stored_like(*entry.node, sources_[i] < 0 ? entry.node->buffer : nullptr);
      entry.node->recipe = entry.recipe;
    }
  }

  [[nodiscard]] device::Context& context() const { return context_; }

  Tensors run(const Nodes& sources) {
    const plan::Options chosen = options(sources);
    Digester key;
    for (const auto& [blur, radius] : chosen.radii) key << radius;
    const device::ExecutablePtr executable =
        executables_.get(key.digest(), [&] { return context_.prepare(context_.plan(snapshot_, chosen)); });
    const auto leaf = [&](int entry) -> const graph::Node& {
      return sources_[entry] >= 0 ? *sources[sources_[entry]] : *snapshot_.entries[entry].node;
    };
    std::vector<device::BufferPtr> buffers = context_.run(*executable, leaf, true);
    Tensors results;
    for (int i = 0; i < length(buffers); ++i) {
      results.emplace_back(stored_like(*snapshot_.entries[snapshot_.roots[i]].node, std::move(buffers[i])));
    }
    return results;
  }

  Explanation explain(const Nodes& sources) { return tensel::explain(snapshot_, options(sources)); }

 private:
  plan::Options options(const Nodes& sources) {
    plan::Options options{bake_, false, {}};
    for (const auto& [blur, trace] : radii_) {
      const graph::Snapshot::Entry& entry = snapshot_.entries[blur];
      const Scalar radius = trace->read_scalar(sources);
      check_radius(*entry.node, std::get<graph::BoxBlur>(entry.recipe).alpha, radius);
      options.radii[blur] = static_cast<i64>(to_bits(radius, DType::int64));
    }
    return options;
  }

  /// An argument that is on the host already costs no trip to the device.
  Scalar read_scalar(const Nodes& sources) {
    return (sources_.back() >= 0 ? Tensor(sources[sources_.back()]) : run(sources).front()).item();
  }

  device::Context& context_;
  graph::Snapshot snapshot_;
  /// For each entry, its position among the sources, or -1.
  std::vector<int> sources_;
  bool bake_;
  /// For each blur with a run-time radius, what computes that.
  std::map<int, std::unique_ptr<Trace>> radii_;
  LruCache<device::ExecutablePtr> executables_{64};
};

/// A trace, and the cells that it depends on.
struct Traced {
  Trace trace;
  Tensors captured;
  /// Each with the version whose value is in the trace.
  std::vector<std::pair<std::shared_ptr<Cell>, u64>> pinned;
  std::vector<Draw> draws;
  Effects effects;
  /// Its kernels and its constants go with the device.
  device::Perishable kernels;

  [[nodiscard]] bool overlaps(const Tensors& arguments) const {
    if (effects.empty()) return false;
    Tensors read = captured;
    for (const auto& [cell, version] : pinned) read.emplace_back(cell);
    return effects.overlap(arguments, read);
  }

  [[nodiscard]] bool is_current() const {
    return !kernels.is_lost() && std::ranges::all_of(pinned, [](const auto& pin) {
      return pin.first->value().version == pin.second;
    });
  }
};

/// The arguments' values at the start of a call. A host scalar is copied, as another thread may evaluate it.
Nodes evaluated(const Tensors& arguments) {
  Nodes nodes = nodes_of(arguments);
  Nodes pending;
  for (graph::NodePtr& node : nodes) {
    const std::scoped_lock lock(node->device->mutex);
    if (is_host_scalar(*node)) {
      node = std::make_shared<graph::Node>(node->device, node->dtype, Shape(), node->layout, node->recipe,
                                           Nodes());
    } else if (!node->buffer) {
      pending.push_back(node);
    }
  }
  evaluate(pending);
  return nodes;
}

void check_one_device(const Tensors& tensors, const Device& device) {
  for (const Tensor& tensor : tensors) {
    if (tensor.device() == device) continue;
    fail<ValueError>("compile: arguments and results are on both {} and {}; use one device", device.id(),
                     tensor.device().id());
  }
}

}  // namespace

struct CompiledFunction::State {
  Function function;
  DynamicAxes dynamic;
  std::mutex mutex;
  LruCache<std::shared_ptr<Traced>> traces{64};

  /// Finds or makes the trace for the arguments, and calls `use` with it and its sources, under the device's
  /// lock.
  template <class Use>
  auto with_trace(const Tensors& arguments, const Use& use) {
    if (!arguments.empty()) check_one_device(arguments, arguments.front().device());
    Nodes sources = evaluated(arguments);
    Digester signature;
    for (const graph::NodePtr& node : sources) {
      signature << std::bit_cast<std::uintptr_t>(node->device) << node->dtype << node->shape << node->layout
                << is_host_scalar(*node);
    }
    for (const Tensor& argument : arguments) signature << argument.is_scalar();
    // No lock is held while the function runs: it may need an interpreter's, which another caller may hold.
    std::unique_lock lock(mutex);
    const std::shared_ptr<Traced>* known = traces.find(signature.digest());
    std::shared_ptr<Traced> traced = known != nullptr ? *known : nullptr;
    lock.unlock();
    if (!traced || !traced->is_current()) {
      traced = trace(arguments, sources);
      lock.lock();
      traces.insert(signature.digest(), traced);
      lock.unlock();
    }
    const std::scoped_lock device_lock(traced->trace.context().mutex);
    const Nodes captured = nodes_of(traced->captured);
    evaluate(captured);
    sources.append_range(captured);
    // As a 0-d tensor it would stay on the host, and each new value would be recorded anew.
    for (const Draw& draw : traced->draws)
      sources.push_back(asarray(std::vector{draw.next()}, {1}, Device(traced->trace.context())).node());
    return use(*traced, sources);
  }

  [[nodiscard]] std::shared_ptr<Traced> trace(const Tensors& arguments, const Nodes& values) const {
    for (const auto& [position, axes] : dynamic) {
      if (position < 0 || position >= length(arguments)) {
        fail<ValueError>("compile: dynamic names argument {}, but the call has {}", position,
                         arguments.size());
      }
      for (const int axis : axes) normalize_axis("compile", axis, arguments[position].ndim());
    }
    Captures captures;
    Tensors placeholders;
    for (int i = 0; i < length(arguments); ++i) {
      const Tensor& argument = arguments[i];
      placeholders.push_back(make_tensor(argument.device(), argument.dtype(), argument.shape(),
                                         graph::Argument{i, is_host_scalar(*values[i])}, {},
                                         argument.layout()));
      if (argument.is_scalar()) placeholders.back() = Tensor(placeholders.back().node());
    }
    Tensors results = function(placeholders);
    Nodes roots = nodes_of(std::exchange(results, {}));
    Effects effects(captures, placeholders, roots);
    if (roots.empty()) throw ValueError("compile: the function returned no tensor, and assigned to none");
    const Device device(*roots.front()->device);
    check_one_device(Tensors(roots.begin(), roots.end()), device);
    check_one_device(arguments, device);

    Nodes sources = nodes_of(placeholders);
    Tensors captured;
    decltype(Traced::pinned) pinned;
    for (const Capture& capture : captures.take()) {
      if (capture.pinned || capture.cell->device != &device.context()) {
        pinned.emplace_back(capture.cell, capture.version);
      } else {
        captured.emplace_back(capture.cell);
        sources.push_back(capture.node);
      }
    }
    for (const Draw& draw : captures.draws()) sources.push_back(draw.node);
    const std::scoped_lock lock(device.context().mutex);
    return std::make_shared<Traced>(Traced{Trace(roots, sources, dynamic.empty()),
                                           std::move(captured),
                                           std::move(pinned),
                                           captures.draws(),
                                           std::move(effects),
                                           {device.context().backend().opening}});
  }
};

CompiledFunction::CompiledFunction(Function function, DynamicAxes dynamic)
    : state_(std::make_shared<State>()) {
  state_->function = std::move(function);
  state_->dynamic = std::move(dynamic);
}

Tensors CompiledFunction::operator()(const Tensors& arguments) const {
  // A call from a function that is being traced becomes part of that trace.
  if (Captures::current_trace() != 0) return state_->function(arguments);
  std::optional<Tensors> results =
      state_->with_trace(arguments, [&](Traced& traced, const Nodes& sources) -> std::optional<Tensors> {
        if (traced.overlaps(arguments)) return {};
        return traced.effects.commit(arguments, traced.trace.run(sources));
      });
  // A trace takes its arguments for separate tensors. Where that matters and is untrue, the function runs
  // plainly.
  return results ? std::move(*results) : state_->function(arguments);
}

Explanation CompiledFunction::explain(const Tensors& arguments) const {
  if (Captures::current_trace() != 0) throw ValueError("explain: call it outside the compiled function");
  return state_->with_trace(
      arguments, [](Traced& traced, const Nodes& sources) { return traced.trace.explain(sources); });
}

const DynamicAxes& CompiledFunction::dynamic_axes() const { return state_->dynamic; }

Tensor CompiledFunction::only(Tensors results) {
  if (results.size() != 1) {
    fail<ValueError>("the compiled function has {} results; call it with a vector of arguments",
                     results.size());
  }
  return std::move(results.front());
}

}  // namespace tensel
