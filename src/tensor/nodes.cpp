// Making and evaluating nodes.
#include "tensor/nodes.h"

#include <algorithm>

#include "core/fail.h"
#include "device/faults.h"
#include "tensor/capture.h"

namespace tensel {
namespace {

thread_local i64 made_on_thread = 0;

}  // namespace

i64 nodes_made() { return made_on_thread; }

graph::NodePtr make_node(const Device& device, DType dtype, Shape shape, graph::Recipe recipe,
                         std::vector<graph::NodePtr> inputs, Layout layout) {
  if (!device.supports(dtype)) {
    fail<TypeError>("{} ({}) has no {}; cast the data to float32 first", device.id(), device.name(),
                    name_of(dtype));
  }
  ++made_on_thread;
  return std::make_shared<graph::Node>(&device.context(), dtype, std::move(shape), std::move(layout),
                                       std::move(recipe), std::move(inputs));
}

Tensor make_tensor(const Device& device, DType dtype, Shape shape, graph::Recipe recipe,
                   std::vector<graph::NodePtr> inputs, Layout layout) {
  const bool is_result = !inputs.empty();
  return Tensor(std::make_shared<Cell>(
      make_node(device, dtype, std::move(shape), std::move(recipe), std::move(inputs), std::move(layout)),
      is_result));
}

graph::NodePtr stored_like(const graph::Node& like, device::BufferPtr buffer) {
  auto node = std::make_shared<graph::Node>(like.device, like.dtype, like.shape, like.layout, graph::Stored{},
                                            std::vector<graph::NodePtr>());
  node->may_fail = buffer && !buffer->faults.empty();
  node->buffer = std::move(buffer);
  return node;
}

device::BufferPtr writable_buffer(const Tensor& tensor) {
  graph::NodePtr node = tensor.node();
  evaluate(std::span(&node, 1));
  device::raise_faults(node->device->backend(), *node->buffer);
  node = stored_like(*node, node->buffer);
  // The old node goes here unless something was built from it, and with it goes its share of the buffer.
  tensor.cell()->assign(node);
  if (node->buffer.use_count() > 1 || node->buffer->is_borrowed)
    node->buffer = node->device->backend().copy(*node->buffer);
  return node->buffer;
}

bool is_host_scalar(const graph::Node& node) {
  return node.shape.empty() && std::holds_alternative<graph::Constant>(node.recipe);
}

void evaluate(std::span<const graph::NodePtr> nodes, bool zero_padding) {
  if (nodes.empty()) return;
  Captures::note_evaluation();
  device::Context& context = *nodes.front()->device;
  const std::scoped_lock lock(context.mutex);
  std::vector<graph::NodePtr> pending;
  for (const graph::NodePtr& node : nodes) {
    if (node->traced) {
      throw ValueError(
          "a tensor that depends on a compiled function's arguments has no value while the function is "
          "traced; return it, or use where() instead of branching on it");
    }
    if (!node->buffer) pending.push_back(node);
  }
  if (pending.empty()) return;
  const graph::Snapshot snapshot(pending);
  std::vector<device::BufferPtr> buffers = context.evaluate(snapshot, {.zero_padding = zero_padding});
  for (int i = 0; i < length(pending); ++i) {
    pending[i]->may_fail = !buffers[i]->faults.empty();
    pending[i]->buffer = std::move(buffers[i]);
    pending[i]->recipe = graph::Stored{};
    pending[i]->inputs.clear();
  }
}

void check_radius(const graph::Node& image, bool alpha, const Scalar& radius) {
  // The sums of a line are gathered in a loop, and some drivers end long loops early.
  constexpr i64 longest_reach = i64{1} << 19;
  const bool is_long = std::max(image.shape[1], image.shape[2]) > longest_reach;
  const i64 most = std::min(graph::largest_radius(image.dtype, alpha), is_long ? longest_reach : INT64_MAX);
  const double value = std::visit([](auto number) { return static_cast<double>(number); }, radius);
  if (value < 0 || value > static_cast<double>(most)) {
    fail<ValueError>("box_blur: radius {:.0f} is out of range; for this image it must be from 0 to {}", value,
                     most);
  }
}

}  // namespace tensel
