// Creating tensors, and changing their type, layout or device.
#include "index/placement.h"
#include "ops/operands.h"

namespace tensel {
namespace {

Tensor convert(const Tensor& x, DType dtype, const Layout& layout) {
  return make_tensor(x.device(), dtype, x.shape(), graph::Convert{}, {x.node()}, layout);
}

}  // namespace

Tensor full(const Shape& shape, const Scalar& value, std::optional<DType> dtype,
            const OptionalDevice& device) {
  check_shape("full", shape);
  const DType type = dtype.value_or(default_dtype(value));
  return make_tensor(device ? *device : default_device(), type, shape, graph::Constant{to_bits(value, type)});
}

Tensor zeros(const Shape& shape, DType dtype, const OptionalDevice& device) {
  return full(shape, false, dtype, device);
}
Tensor ones(const Shape& shape, DType dtype, const OptionalDevice& device) {
  return full(shape, true, dtype, device);
}

Tensor astype(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? detached(x) : convert(x, dtype, {});
}

Tensor to_layout(const Tensor& x, const Layout& layout) {
  // Refuses a layout that does not suit the shape now, not when the result is read.
  const index::Placement checked(layout, x.shape(), x.dtype());
  return x.layout() == layout ? detached(x) : convert(x, x.dtype(), layout);
}

Tensor copy(const Tensor& x) { return convert(x, x.dtype(), x.layout()); }

Tensor to_device(const Tensor& x, const Device& device) {
  return x.device() == device ? detached(x)
                              : from_storage(x.storage_bytes(), x.shape(), x.dtype(), x.layout(), device);
}

}  // namespace tensel
