// The model's handle: checking inputs, and choosing how a call runs.
#include "tensel/model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>

#include "core/containers.h"
#include "onnx/profile.h"
#include "onnx/walk.h"
#include "tensel/ops.h"
#include "tensor/capture.h"
#include "tensor/nodes.h"

namespace tensel {
namespace {

// Kernels with the sizes built in are a little faster, but each new size compiles them all. A model that
// meets more sizes than this probably meets many, so the rest share kernels that take their sizes at launch.
constexpr int most_baked_signatures = 4;

std::string names_of(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  for (const Port& port : ports) names.push_back("'" + port.name + "'");
  return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

template <class T>
void check_names(const std::map<std::string, T>& given, const std::vector<Port>& ports) {
  for (const auto& [name, value] : given) {
    if (!std::ranges::contains(ports, name, &Port::name))
      fail<ValueError>("the model has no input '{}'; its inputs are {}", name, names_of(ports));
  }
}

bool fits(const Shape& shape, const Port& port) {
  return !port.shape || std::ranges::equal(shape, *port.shape, [](i64 extent, const Dimension& dimension) {
    return !std::holds_alternative<i64>(dimension) || std::get<i64>(dimension) == extent;
  });
}

void check_inputs(const Tensors& inputs, const onnx::Loaded& model) {
  const std::vector<Port>& ports = model.network.inputs;
  if (inputs.size() != ports.size())
    fail<ValueError>("the model takes {} inputs ({}), not {}", ports.size(), names_of(ports), inputs.size());
  for (int i = 0; i < length(ports); ++i) {
    const Tensor& x = inputs[i];
    const Port& port = ports[i];
    if (x.dtype() != port.dtype) {
      fail<TypeError>("input '{}' is {}, but the model takes {}; cast it with astype", port.name,
                      name_of(x.dtype()), name_of(port.dtype));
    }
    if (!fits(x.shape(), port))
      fail<ValueError>("input '{}' has shape {}, but the model takes {}", port.name, format_list(x.shape()),
                       to_string(port));
    if (x.device() != *model.options.device) {
      fail<ValueError>("input '{}' is on {}, but the model is on {}; move it with to_device", port.name,
                       x.device().id(), model.options.device->id());
    }
  }
}

/// With `batch` for an open first extent. Nothing if any other is open.
std::optional<Shape> declared_shape(const Port& port, std::optional<i64> batch = {}) {
  if (!port.shape) return {};
  Shape shape;
  for (const Dimension& dimension : *port.shape) {
    const auto* extent = std::get_if<i64>(&dimension);
    if (extent == nullptr && (!shape.empty() || !batch)) return {};
    shape.push_back(extent != nullptr ? *extent : *batch);
  }
  return shape;
}

}  // namespace

struct Model::State {
  State(onnx::Files files, const LoadOptions& options)
      : model(std::make_shared<onnx::Loaded>(std::move(files), options)),
        walk([model = model](const Tensors& inputs) {
          check_inputs(inputs, *model);
          return onnx::Walk(*model).run(inputs);
        }),
        baked(walk),
        // Any dynamic axis makes every size one that is passed at launch.
        general(walk, model->network.inputs.empty() ? DynamicAxes() : DynamicAxes{{0, {}}}) {
    rehearse();
  }

  /// Where the file gives every shape, finds what is inconsistent and prepares the weights now.
  void rehearse() {
    const Captures::Pause outer;
    const Captures tracing;
    Tensors placeholders;
    for (const Port& port : model->network.inputs) {
      const std::optional<Shape> shape = declared_shape(port);
      if (!shape) return;
      check_shape(fmt::format("input '{}'", port.name), *shape);
      placeholders.push_back(
          make_tensor(*model->options.device, port.dtype, *shape, graph::Argument{length(placeholders)}));
    }
    try {
      onnx::Walk(*model, true).run(placeholders);
    } catch (const onnx::NeedsData&) {
      needs_data = true;
    } catch (const onnx::LeftForCall&) {
      return;
    }
  }

  const CompiledFunction& function_for(const Tensors& inputs) {
    std::vector<Shape> shapes;
    for (const Tensor& input : inputs) shapes.push_back(input.shape());
    const std::scoped_lock lock(mutex);
    if (length(baked_shapes) < most_baked_signatures) find_or_add(baked_shapes, shapes);
    return std::ranges::contains(baked_shapes, shapes) ? baked : general;
  }

  std::shared_ptr<onnx::Loaded> model;
  Function walk;
  CompiledFunction baked;
  CompiledFunction general;
  std::atomic<bool> needs_data = false;
  std::mutex mutex;
  std::vector<std::vector<Shape>> baked_shapes;
};

std::string to_string(const Port& port) {
  if (!port.shape) return fmt::format("{} of any shape", name_of(port.dtype));
  std::vector<std::string> extents;
  for (const Dimension& dimension : *port.shape) {
    const auto* name = std::get_if<std::string>(&dimension);
    const auto* extent = std::get_if<i64>(&dimension);
    extents.push_back(name != nullptr ? *name : extent != nullptr ? std::to_string(*extent) : "?");
  }
  return fmt::format("{} [{}]", name_of(port.dtype), fmt::join(extents, ", "));
}

Model::Model(const ModelFiles& files, const LoadOptions& options)
    : state_(std::make_shared<State>(onnx::Files(files), options)) {}

Model load(const std::filesystem::path& path, const LoadOptions& options) {
  return io::naming_file("load", path,
                         [&] { return Model(std::make_shared<Model::State>(onnx::Files(path), options)); });
}

const std::vector<Port>& Model::inputs() const { return state_->model->network.inputs; }
const std::vector<Port>& Model::outputs() const { return state_->model->network.outputs; }
const LoadOptions& Model::options() const { return state_->model->options; }
ModelFiles Model::files() const { return state_->model->files.all(); }
CompiledFunction Model::function() const { return state_->baked; }

Tensors Model::ordered(const NamedTensors& inputs) const {
  check_names(inputs, this->inputs());
  Tensors ordered;
  for (const Port& port : this->inputs()) {
    if (!inputs.contains(port.name))
      fail<ValueError>("input '{}', {}, is missing", port.name, to_string(port));
    ordered.push_back(inputs.at(port.name));
  }
  return ordered;
}

NamedTensors Model::operator()(const NamedTensors& inputs) const {
  NamedTensors named;
  for (int i = 0; Tensor& output : call(ordered(inputs)))
    named.emplace(outputs()[i++].name, std::move(output));
  return named;
}

Tensors Model::call(const Tensors& inputs) const {
  if (Captures::current_trace() != 0) return state_->walk(inputs);
  check_inputs(inputs, *state_->model);
  try {
    if (!state_->needs_data) return state_->function_for(inputs)(inputs);
  } catch (const onnx::NeedsData&) {
    state_->needs_data = true;
  }
  Tensors outputs = state_->walk(inputs);
  eval(outputs);
  return outputs;
}

Tensors Model::example_inputs(const std::map<std::string, Shape>& shapes) const {
  check_names(shapes, inputs());
  Tensors examples;
  for (const Port& port : inputs()) {
    const std::optional<Shape> shape =
        shapes.contains(port.name) ? shapes.at(port.name) : declared_shape(port, 1);
    if (!shape) fail<ValueError>("input '{}' is {}; give its shape", port.name, to_string(port));
    examples.push_back(zeros(*shape, port.dtype, device()));
  }
  return examples;
}

std::vector<std::filesystem::path> export_web(const Model& model, const std::filesystem::path& folder,
                                              const std::vector<WebInput>& inputs, WebOptions options) {
  std::map<std::string, Shape> shapes;
  for (const WebInput& input : inputs) shapes.emplace(input.name, input.shape);
  std::vector<WebInput> all;
  for (const Tensor& example : model.example_inputs(shapes)) {
    const std::string& name = model.inputs()[all.size()].name;
    const auto given = std::ranges::find(inputs, name, &WebInput::name);
    all.push_back(given != inputs.end() ? *given : WebInput{name, example.dtype(), example.shape()});
  }
  if (options.outputs.empty())
    std::ranges::transform(model.outputs(), std::back_inserter(options.outputs), &Port::name);
  options.device = model.device();
  options.branches_on_sizes = false;
  return export_web(model.function(), folder, all, options);
}

ModelProfile Model::profile(const Tensors& inputs) const {
  if (Captures::current_trace() != 0) throw ValueError("explain: call it outside the compiled function");
  check_inputs(inputs, *state_->model);
  return onnx::profile(*state_->model, inputs);
}

}  // namespace tensel
