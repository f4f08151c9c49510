// The tensor handle, and its data's way to and from the host.
#include "tensel/tensor.h"

#include <cstring>
#include <map>

#include "core/fail.h"
#include "device/faults.h"
#include "index/placement.h"
#include "tensor/capture.h"
#include "tensor/nodes.h"

namespace tensel {
namespace {

i64 storage_size_of(const Layout& layout, const Shape& shape, DType dtype) {
  return index::Placement(layout, shape, dtype).size() * size_of(dtype);
}

void download(const Tensor& tensor, std::span<std::byte> bytes, bool zero_padding) {
  const graph::NodePtr node = tensor.node();
  const std::scoped_lock lock(node->device->mutex);
  if (is_host_scalar(*node)) {
    std::memcpy(bytes.data(), &std::get<graph::Constant>(node->recipe).bits, bytes.size());
    return;
  }
  evaluate(std::span(&node, 1), zero_padding);
  device::raise_faults(node->device->backend(), *node->buffer);
  node->device->backend().download(*node->buffer, bytes);
}

Tensor converted(const Tensor& tensor, const Layout& layout) {
  eval(tensor);
  return make_tensor(tensor.device(), tensor.dtype(), tensor.shape(), graph::Convert{}, {tensor.node()},
                     layout);
}

void check_size(std::string_view operation, std::size_t given, i64 needed) {
  if (std::cmp_not_equal(given, needed))
    fail<ValueError>("{}: the tensor takes {} bytes, not {}", operation, needed, given);
}

}  // namespace

Tensor::Tensor(graph::NodePtr node) : cell_(std::make_shared<Cell>(std::move(node), true)) {}

graph::NodePtr Tensor::node() const { return Captures::node_of(cell_); }
const Shape& Tensor::shape() const { return cell_->shape; }
std::int64_t Tensor::size() const { return element_count(shape()); }
DType Tensor::dtype() const { return cell_->dtype; }
const Layout& Tensor::layout() const { return cell_->layout; }
Device Tensor::device() const { return Device(*cell_->device); }
bool Tensor::is_scalar() const { return cell_->is_scalar; }
Tensor Tensor::snapshot() const { return Tensor(std::make_shared<Cell>(node(), false)); }
std::int64_t Tensor::storage_size() const { return storage_size_of(layout(), shape(), dtype()); }

std::int64_t Tensor::checked_size(DType wanted) const {
  if (wanted != dtype())
    fail<TypeError>("to_vector: the tensor holds {}, not {}; use astype", name_of(dtype()), name_of(wanted));
  return size();
}

void Tensor::read(std::span<std::byte> bytes) const {
  check_size("read", bytes.size(), size() * size_of(dtype()));
  download(layout() == Layout() ? *this : converted(*this, {}), bytes, false);
}

Scalar Tensor::item() const {
  if (size() != 1) fail<ValueError>("a tensor of shape {} is not a single value", format_list(shape()));
  u64 bits = 0;
  read(std::as_writable_bytes(std::span(&bits, 1)).first(size_of(dtype())));
  return from_bits(bits, dtype());
}

void Tensor::read_storage(std::span<std::byte> bytes) const {
  check_size("read_storage", bytes.size(), storage_size());
  const bool padded = storage_size() != size() * size_of(dtype());
  download(padded ? converted(*this, layout()) : *this, bytes, padded);
}

std::vector<std::byte> Tensor::storage_bytes() const {
  eval(*this);
  std::vector<std::byte> bytes(storage_size());
  read_storage(bytes);
  return bytes;
}

Tensor from_storage(std::span<const std::byte> bytes, const Shape& shape, DType dtype, const Layout& layout,
                    const OptionalDevice& device) {
  check_shape("from_storage", shape);
  const i64 needed = storage_size_of(layout, shape, dtype);
  if (std::ssize(bytes) != needed) {
    fail<ValueError>("from_storage: {} {} in {} takes {} bytes, but {} were given", name_of(dtype),
                     format_list(shape), to_string(layout), needed, bytes.size());
  }
  const Device home = device ? *device : default_device();
  if (shape.empty() && layout == Layout()) {
    u64 bits = 0;
    std::memcpy(&bits, bytes.data(), bytes.size());
    return make_tensor(home, dtype, {}, graph::Constant{bits});
  }
  Tensor tensor = make_tensor(home, dtype, shape, graph::Stored{}, {}, layout);
  graph::Node& node = *tensor.node();
  const std::scoped_lock lock(node.device->mutex);
  node.buffer = node.device->backend().allocate(plan::buffer_bytes(node, node.device->adapter.target));
  node.device->backend().upload(*node.buffer, bytes);
  return tensor;
}

void eval(std::span<const Tensor> tensors) {
  std::map<device::Context*, std::vector<graph::NodePtr>> by_device;
  for (const Tensor& tensor : tensors) {
    const graph::NodePtr node = tensor.node();
    const std::scoped_lock lock(node->device->mutex);
    if (!is_host_scalar(*node)) by_device[node->device].push_back(node);
  }
  for (const auto& [context, nodes] : by_device) evaluate(nodes);
}

}  // namespace tensel
