// From a function and its sizes to a sample.
#include "web/trace.h"

#include "core/containers.h"
#include "core/fail.h"
#include "index/placement.h"
#include "kernel/target.h"
#include "tensor/capture.h"
#include "tensor/nodes.h"
#include "tensor/varying.h"
#include "web/form.h"

namespace tensel::web {
namespace {

using graph::Snapshot;

i64 storage_bytes(const graph::Node& node) {
  return index::Placement(node.layout, node.shape, node.dtype).size() * size_of(node.dtype);
}

/// For each blur with a run-time radius, the position of the argument that gives it.
std::map<int, int> radii_of(const Snapshot& snapshot) {
  std::map<int, int> radii;
  for (int i = 0; i < length(snapshot.entries); ++i) {
    const auto* blur = std::get_if<graph::BoxBlur>(&snapshot.entries[i].recipe);
    if (blur == nullptr || blur->radius) continue;
    const auto* argument =
        std::get_if<graph::Argument>(&snapshot.entries[snapshot.entries[i].inputs[1]].recipe);
    if (argument == nullptr) {
      throw TypeError(
          "export_web: a blur's run-time radius must be an argument itself; compute it in the page");
    }
    radii[i] = argument->position;
  }
  return radii;
}

/// Sets `sizes_vary` for as long as it lives.
struct Varying {
  explicit Varying(const std::vector<WebInput>& inputs) {
    sizes_vary = std::ranges::any_of(inputs, [](const WebInput& input) { return !input.dynamic.empty(); });
  }
  Varying(const Varying&) = delete;
  Varying& operator=(const Varying&) = delete;
  ~Varying() { sizes_vary = false; }
};

/// Draws have the negative positions.
Source source_at(int position) {
  return position < 0 ? Source{Source::Kind::stream, -1 - position}
                      : Source{Source::Kind::argument, position};
}

Digest skeleton_of(const Sample& sample) {
  Digester digester;
  digester << sample.draft.program.outputs << sample.output_types << sample.bytes.size();
  for (const plan::Check& check : sample.draft.program.checks) digester << check.buffer;
  for (const Shape& shape : sample.output_shapes) digester << shape.size();
  for (const Source& source : sample.sources) digester << source.kind << source.number << source.digest;
  for (const plan::Task& task : sample.draft.tasks)
    digester << task.slots << task.cleared << task.fused.scalars << web::skeleton_of(task.fused.problem);
  for (const auto& [kind, a, b, value] : sample.steps)
    digester << kind << a << b << (kind == SizeStep::Kind::given ? 0 : value);
  return digester.digest();
}

}  // namespace

Point Signature::example() const {
  Point point;
  for (const Size& size : sizes) point.push_back(size.example);
  return point;
}

Box Signature::box() const {
  Box box;
  for (const Size& size : sizes) box.push_back(size.range);
  return box;
}

std::string Signature::describe(const Point& point) const {
  std::string text;
  for (int i = 0; i < length(sizes); ++i)
    text += fmt::format("{}{} = {}", i > 0 ? ", " : "", sizes[i].name, point[i] * sizes[i].step);
  return text;
}

struct Tracer::Traced {
  std::vector<graph::NodePtr> arguments;
  Snapshot snapshot;
};

Tracer::Traced Tracer::trace(const Point& point) const {
  const Device& device = signature_.device;
  Captures captures(/*for_export=*/true);
  const kernel::LiftFor lifting(target_);
  const Varying varying(signature_.inputs);
  Tensors placeholders;
  std::vector<graph::NodePtr> arguments;
  for (const WebInput& input : signature_.inputs) {
    const int position = length(placeholders);
    Shape shape = input.shape;
    for (int axis = 0; axis < length(shape); ++axis) {
      const auto size = signature_.size_at.find({position, axis});
      if (size != signature_.size_at.end())
        shape[axis] = point[size->second] * signature_.sizes[size->second].step;
    }
    check_shape("export_web", shape);
    placeholders.push_back(
        make_tensor(device, input.dtype, shape, graph::Argument{position, shape.empty()}, {}, input.layout));
    arguments.push_back(placeholders.back().node());
  }
  std::vector<graph::NodePtr> roots;
  for (const Tensor& result : signature_.function(placeholders)) {
    if (result.device() != device) {
      fail<ValueError>("export_web: the function is traced on {}, but a result is on {}; name that device",
                       device.id(), result.device().id());
    }
    const bool is_plain = result.layout() == Layout();
    roots.push_back(
        (is_plain ? result
                  : make_tensor(device, result.dtype(), result.shape(), graph::Convert{}, {result.node()}))
            .node());
  }
  for (const auto& [cell, value] : captures.take_assignments()) {
    if (std::ranges::contains(placeholders, cell, &Tensor::cell)) continue;
    throw ValueError(
        "export_web: the function assigns to a tensor that it captured, and an export keeps no state; "
        "pass that tensor in and return its new value");
  }
  if (roots.empty()) throw ValueError("export_web: the function returned no tensor");
  const std::scoped_lock lock(device.context().mutex);
  Traced traced{std::move(arguments), Snapshot(roots)};
  std::vector<graph::NodePtr> own = traced.arguments;
  for (const Draw& draw : captures.draws()) own.push_back(draw.node);
  for (const Snapshot::Entry& entry : traced.snapshot.entries) {
    if (entry.node->dtype == DType::float64)
      throw TypeError(
          "export_web: browsers have no float64; cast the inputs and captured tensors to float32");
    if (std::holds_alternative<graph::Argument>(entry.recipe) && !std::ranges::contains(own, entry.node))
      throw ValueError("export_web: the function used a tensor that was left over from another trace");
  }
  return traced;
}

Digest Tracer::weigh(const graph::NodePtr& node, Weights* weights) {
  if (const auto known = digests_.find(node->buffer); known != digests_.end()) {
    if (weights == nullptr || weights->contains(known->second)) return known->second;
  }
  std::vector<std::byte> bytes = Tensor(node).storage_bytes();
  bytes.resize(plan::buffer_bytes(*node, target_));
  const Digest digest = digest_of(bytes);
  std::erase_if(digests_, [](const auto& entry) { return entry.first.expired(); });
  digests_[node->buffer] = digest;
  if (weights != nullptr) weights->try_emplace(digest, std::move(bytes));
  return digest;
}

std::vector<int> Tracer::find_radii() const {
  std::vector<int> arguments;
  for (const auto& [blur, argument] : radii_of(trace(signature_.example()).snapshot))
    find_or_add(arguments, argument);
  return arguments;
}

Sample Tracer::sample(const Point& point, Weights* weights) {
  const auto [arguments, snapshot] = trace(point);
  plan::Options options{true, false, {}};
  for (const auto& [blur, argument] : radii_of(snapshot)) {
    const auto size = signature_.size_at.find({argument, 0});
    if (size == signature_.size_at.end())
      throw ValueError("export_web: an argument is a radius only at some sizes");
    const Snapshot::Entry& entry = snapshot.entries[blur];
    options.radii[blur] = point[size->second];
    check_radius(*entry.node, std::get<graph::BoxBlur>(entry.recipe).alpha, options.radii[blur]);
  }
  Sample sample{point, plan::draft(snapshot, options, target_)};
  const auto position_of = [&](int node) {
    return std::get<graph::Argument>(snapshot.entries[node].recipe).position;
  };
  for (const int input : sample.draft.program.inputs) {
    const Snapshot::Entry& entry = snapshot.entries[input];
    sample.sources.push_back(std::holds_alternative<graph::Argument>(entry.recipe)
                                 ? source_at(position_of(input))
                                 : Source{Source::Kind::weight, 0, weigh(entry.node, weights)});
  }
  for (plan::Task& task : sample.draft.tasks)
    std::ranges::transform(task.fused.scalars, task.fused.scalars.begin(), position_of);
  for (const graph::NodePtr& argument : arguments) {
    // For its check against the target's limits.
    plan::buffer_bytes(*argument, target_);
    sample.bytes.push_back(storage_bytes(*argument));
  }
  sample.bytes.append_range(sample.draft.program.allocations);
  for (const int root : snapshot.roots) {
    sample.output_types.push_back(snapshot.entries[root].node->dtype);
    sample.output_shapes.push_back(snapshot.entries[root].node->shape);
  }
  const auto add_shapes = [&](const graph::Node& node) {
    sample.shapes.push_back(node.shape);
    if (!node.layout.blocks.empty())
      sample.shapes.push_back(index::Placement(node.layout, node.shape, node.dtype).padded_shape());
  };
  for (const graph::NodePtr& argument : arguments) add_shapes(*argument);
  for (const Snapshot::Entry& entry : snapshot.entries) add_shapes(*entry.node);
  if (signature_.size_steps) sample.steps = signature_.size_steps();
  sample.skeleton = skeleton_of(sample);
  return sample;
}

std::optional<Sample> Tracer::try_sample(const Point& point) {
  try {
    return sample(point);
  } catch (const ValueError&) {
    return std::nullopt;
  } catch (const IndexError&) {
    return std::nullopt;
  } catch (const MemoryError&) {
    return std::nullopt;
  }
}

}  // namespace tensel::web
