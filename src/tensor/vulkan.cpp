// Tensors in an application's own Vulkan buffers.
#include "core/fail.h"
#include "device/faults.h"
#include "device/vulkan/shared.h"
#include "device/wait.h"
#include "tensor/capture.h"
#include "tensor/nodes.h"

namespace tensel {
namespace {

namespace vulkan = device::vulkan;

graph::NodePtr stored_node(const Device& device, const Shape& shape, DType dtype, const Layout& layout) {
  check_shape("SharedDevice", shape);
  return make_node(device, dtype, shape, graph::Stored{}, {}, layout);
}

/// The start of the range, as the node's storage. The device's lock must be held.
device::BufferPtr borrow_for(const graph::Node& node, const VkDescriptorBufferInfo& range) {
  const auto needed = static_cast<VkDeviceSize>(plan::buffer_bytes(node, node.device->adapter.target));
  if (range.buffer == VK_NULL_HANDLE || range.range == VK_WHOLE_SIZE)
    throw ValueError("SharedDevice: a range needs a buffer, and a size in bytes that is not VK_WHOLE_SIZE");
  if (range.range < needed) {
    fail<ValueError>("SharedDevice: {} {} needs a range of {} bytes, not {}; see bytes_for",
                     name_of(node.dtype), format_list(node.shape), needed, range.range);
  }
  return vulkan::borrow(node.device->backend(), {range.buffer, range.offset, needed});
}

graph::NodePtr node_on(const Device& device, const Tensor& tensor) {
  if (tensor.device() != device)
    fail<ValueError>("SharedDevice: the tensor is on {}, not on {}", tensor.device().id(), device.id());
  return tensor.node();
}

bool overlap(const VkDescriptorBufferInfo& a, const VkDescriptorBufferInfo& b) {
  return a.buffer == b.buffer && a.offset < b.offset + b.range && b.offset < a.offset + a.range;
}

}  // namespace

SharedDevice::SharedDevice(const VulkanHandles& handles)
    : device_(device::add_context(vulkan::shared_adapter(handles))) {
  const std::scoped_lock held(*this);
  device_.context().backend();
}

SharedDevice::~SharedDevice() {
  const device::Uninterrupted whole;
  try {
    const std::scoped_lock held(*this);
    device_.context().close();
  } catch (const Error& error) {
    std::fprintf(stderr, "tensel: %s\n", error.what());
  }
}

VkDeviceSize SharedDevice::bytes_for(const Shape& shape, DType dtype, const Layout& layout) const {
  return plan::buffer_bytes(*stored_node(device_, shape, dtype, layout), device_.context().adapter.target);
}

Tensor SharedDevice::wrap(const VkDescriptorBufferInfo& range, const Shape& shape, DType dtype,
                          const Layout& layout) const {
  const graph::NodePtr node = stored_node(device_, shape, dtype, layout);
  const std::scoped_lock held(*this);
  node->buffer = borrow_for(*node, range);
  return Tensor(std::make_shared<Cell>(node, false));
}

void SharedDevice::eval_into(const Tensor& tensor, const VkDescriptorBufferInfo& range) const {
  if (Captures::current_trace() != 0) throw ValueError("eval_into: call it outside the compiled function");
  // It fuses into the last kernel, and makes sure that there is one.
  const graph::NodePtr root = make_node(device_, tensor.dtype(), tensor.shape(), graph::Convert{},
                                        {node_on(device_, tensor)}, tensor.layout());
  if (root->traced) throw ValueError("eval_into: the tensor was left over from a compiled function's trace");
  const std::scoped_lock held(*this);
  device::Context& context = device_.context();
  const device::BufferPtr destination = borrow_for(*root, range);
  const VkDescriptorBufferInfo written = vulkan::expose(context.backend(), *destination);
  const graph::Snapshot snapshot(std::span(&root, 1));
  for (const graph::Snapshot::Entry& entry : snapshot.entries) {
    if (entry.node->buffer && overlap(vulkan::expose(context.backend(), *entry.node->buffer), written))
      throw ValueError(
          "eval_into: the work reads the range that it would write; evaluate it first, or choose another");
  }
  context.evaluate(snapshot, {.own_outputs = true}, destination);
  device::raise_faults(context.backend(), *destination);
}

VkDescriptorBufferInfo SharedDevice::range_of(const Tensor& tensor) const {
  const graph::NodePtr node = node_on(device_, tensor);
  const std::scoped_lock held(*this);
  evaluate(std::span(&node, 1));
  device::raise_faults(node->device->backend(), *node->buffer);
  return vulkan::expose(node->device->backend(), *node->buffer);
}

void SharedDevice::submit() const {
  const std::scoped_lock held(*this);
  vulkan::hand_over(device_.context().backend());
}

void SharedDevice::lock() const { device_.context().mutex.lock(); }
void SharedDevice::unlock() const { device_.context().mutex.unlock(); }

}  // namespace tensel
