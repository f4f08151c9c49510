// Making nodes behind tensors, and evaluating them.
#pragma once

#include "device/context.h"
#include "tensel/inspect.h"

namespace tensel {

/// Throws TypeError if the device lacks the element type.
graph::NodePtr make_node(const Device& device, DType dtype, Shape shape, graph::Recipe recipe,
                         std::vector<graph::NodePtr> inputs = {}, Layout layout = {});
Tensor make_tensor(const Device& device, DType dtype, Shape shape, graph::Recipe recipe,
                   std::vector<graph::NodePtr> inputs = {}, Layout layout = {});

/// A node whose data is `buffer`, shaped like `like`.
graph::NodePtr stored_like(const graph::Node& like, device::BufferPtr buffer);

/// Assigns to the tensor its own value, in a buffer that nothing else shares, and returns that for writing in
/// place. Copies only if the present buffer is shared. The device's lock must be held until the write is
/// queued.
device::BufferPtr writable_buffer(const Tensor& tensor);

/// Whether the node is a 0-d constant, which stays on the host. The device's lock must be held.
bool is_host_scalar(const graph::Node& node);

/// Gives each of the nodes, which share a device, a buffer.
void evaluate(std::span<const graph::NodePtr> nodes, bool zero_padding = false);

/// The device's lock must be held.
Explanation explain(const graph::Snapshot& snapshot, const plan::Options& options);

/// Throws ValueError if a blur of that image cannot have the radius.
void check_radius(const graph::Node& image, bool alpha, const Scalar& radius);

/// How often this thread has called `make_node`, for limits on what a file may expand to.
i64 nodes_made();

}  // namespace tensel
