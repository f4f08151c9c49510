// Runs the nodes in order, and decides what is computed once and what on the host.
#include "onnx/walk.h"

#include <algorithm>
#include <unordered_set>

#include "onnx/call.h"
#include "tensor/capture.h"
#include "tensor/nodes.h"

namespace tensel::onnx {
namespace {

// Shapes, axes and counts are short.
constexpr i64 most_read_elements = i64{1} << 16;
// Bytes can be unpacked to floats, and masks and tables built. Past that, a small file could fill the device.
constexpr i64 kept_bytes_per_byte = 8;
constexpr i64 spare_kept_bytes = i64{64} << 20;

LoadOptions checked(LoadOptions options) {
  if (options.precision && options.precision != DType::float16) {
    fail<ValueError>("precision {} is not supported; choose float16, or none for the model's own types",
                     name_of(*options.precision));
  }
  if (!options.device) options.device = default_device();
  return options;
}

}  // namespace

const Shape& Value::shape() const { return array ? array->shape : node->shape; }

DType Value::dtype() const {
  if (is_halved) return DType::float32;
  return array ? array->dtype : node->dtype;
}

Loaded::Loaded(Files sources, const LoadOptions& chosen)
    : files(std::move(sources)),
      options(checked(chosen)),
      proto(parse(files)),
      network(make_network(proto, *options.device)),
      fixed(network.slots.size()) {
  for (int slot = 0; slot < length(fixed); ++slot) {
    if (const Array* array = network.slots[slot].array()) fixed[slot] = *array;
  }
}

Walk::Walk(Loaded& model, bool is_loading)
    : model_(model),
      is_tracing_(Captures::current_trace() != 0),
      bytes_left_to_keep_(kept_bytes_per_byte * model.files.size() + spare_kept_bytes),
      budget_(model.files.size(), is_loading) {
  model_.options.device->context().mutex.lock();
}

Walk::~Walk() { model_.options.device->context().mutex.unlock(); }

std::optional<Value>& Walk::place(int slot) {
  return model_.network.slots[slot].is_fixed ? model_.fixed[slot] : values_[slot];
}

Value& Walk::value(int slot) { return *place(slot); }

Tensor Walk::tensor(const Value& value) {
  if (value.node) return Tensor(value.node);
  const Array& array = *value.array;
  // One number is built into the kernels.
  if (array.size() == 1)
    return make_tensor(*model_.options.device, array.dtype, array.shape, graph::Constant{array.bits(0)});
  const auto upload = [&] {
    return from_storage(array.bytes, array.shape, array.dtype, {}, model_.options.device);
  };
  if (array.size() <= host::most_elements) return upload();
  // Any number of nodes may reshape one array, or take it as a function's constant.
  Value& first =
      uploaded_.try_emplace({array.bytes.data(), array.bytes.size(), array.dtype}, array).first->second;
  if (!first.node) first.node = upload().node();
  return first.shape() == array.shape ? Tensor(first.node) : reshape(Tensor(first.node), array.shape);
}

void Walk::settle(bool varies) {
  if (!varies) return;
  if (is_tracing_) throw NeedsData("a shape or a branch depends on the values of the model's inputs");
  // Otherwise each reading would compute again what it shares with the live values.
  for (const auto& [slot, live] : values_) {
    if (live && !live->array && model_.network.slots[slot].varies) keep(live->node);
  }
  compute_kept();
}

void Walk::read(Value& value, bool varies) {
  if (value.array) return;
  if (element_count(value.shape()) > most_read_elements)
    fail<ValueError>("shape {} is too large for a list of extents or a setting", format_list(value.shape()));
  settle(varies);
  const Captures::Pause pause;
  std::vector<std::byte> bytes(element_count(value.shape()) * size_of(value.dtype()));
  const Tensor wanted = astype(tensor(value), value.dtype());
  budget_.evaluate(std::array{wanted.node()});
  wanted.read(bytes);
  value.array = owning_array(value.dtype(), value.shape(), std::move(bytes));
}

void Walk::keep(const graph::NodePtr& node) {
  if (node->buffer || node->traced || std::holds_alternative<graph::Constant>(node->recipe)) return;
  // A broadcast takes no memory while it is lazy.
  const auto* view = std::get_if<graph::Reindex>(&node->recipe);
  if (view != nullptr && element_count(node->shape) > element_count(node->inputs[0]->shape)) return;
  kept_.push_back(node);
}

void Walk::compute_kept() {
  std::vector<graph::NodePtr> nodes;
  std::unordered_set<const graph::Node*> seen;
  for (graph::NodePtr& node : std::exchange(kept_, {})) {
    const i64 bytes = element_count(node->shape) * size_of(node->dtype);
    if (node->buffer || !seen.insert(node.get()).second || bytes > bytes_left_to_keep_) continue;
    if (is_tracing_) bytes_left_to_keep_ -= bytes;
    nodes.push_back(std::move(node));
  }
  budget_.evaluate(nodes);
  const Captures::Pause pause;
  evaluate(nodes);
}

void Walk::run(const Node& node) {
  const auto is_known = [&](int slot) { return slot == absent || place(slot).has_value(); };
  if (!node.is_fixed || !std::ranges::all_of(node.outputs, is_known)) {
    budget_.read(node.parts);
    budget_.check_graph();
    Call call(*this, node);
    Values results = call.run();
    for (int i = 0; i < length(node.outputs); ++i) {
      if (node.outputs[i] == absent) continue;
      if (i >= length(results)) fail<ValueError>("it gives {} outputs here, not {}", results.size(), i + 1);
      if (observer) observer(node, results[i]);
      place(node.outputs[i]) = std::move(results[i]);
    }
  }
  for (const int slot : node.releases) values_.erase(slot);
}

Values Walk::run(const Graph& graph, Values inputs) {
  if (inputs.size() != graph.inputs.size())
    fail<ValueError>("its graph takes {} inputs, not {}", graph.inputs.size(), inputs.size());
  budget_.take_steps(1 + std::ssize(graph.nodes) + std::ssize(inputs) + std::ssize(graph.outputs));
  for (int i = 0; i < length(inputs); ++i) place(graph.inputs[i]) = std::move(inputs[i]);

  const bool is_outermost = &graph == &model_.network.graph;
  std::vector<std::string> problems;
  const auto is_lost = [&](int slot) { return slot != absent && !place(slot); };
  for (const Node& node : graph.nodes) {
    if (length(problems) > most_problems) break;
    if (!problems.empty() &&
        (std::ranges::any_of(node.inputs, is_lost) || std::ranges::any_of(node.captures, is_lost))) {
      continue;
    }
    const auto note = [&](const Error& error) {
      const std::string problem = node.label + ": " + error.what();
      if (!is_outermost) throw ValueError(problem);
      problems.push_back(problem);
    };
    try {
      run(node);
    } catch (const NeedsData& error) {
      if (problems.empty()) throw NeedsData(node.label + ": " + error.what());
    } catch (const ValueError& error) {
      note(error);
    } catch (const TypeError& error) {
      note(error);
    } catch (const IndexError& error) {
      throw IndexError(node.label + ": " + error.what());
    }
  }
  refuse_if_any("these nodes of the model cannot run", problems);
  Values outputs;
  for (const int slot : graph.outputs) outputs.push_back(value(slot));
  return outputs;
}

Tensors Walk::run(const Tensors& inputs) {
  const Network& network = model_.network;
  Tensors outputs;
  for (const Value& value : run(network.graph, Values(inputs.begin(), inputs.end()))) {
    const Port& port = network.outputs[outputs.size()];
    if (value.dtype() != port.dtype) {
      fail<ValueError>("the model declares output '{}' as {}, but computes {}", port.name,
                       name_of(port.dtype), name_of(value.dtype()));
    }
    outputs.push_back(to_layout(astype(tensor(value), port.dtype), {}));
  }
  compute_kept();
  return outputs;
}

}  // namespace tensel::onnx
