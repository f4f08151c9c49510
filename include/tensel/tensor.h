// Lazy tensors, and moving their data to and from the host.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "tensel/device.h"
#include "tensel/dtype.h"
#include "tensel/layout.h"

namespace tensel {

namespace graph {
struct Node;
}
class Cell;

/// A cheap handle to a value on a device. Operations only describe their result; it is computed when it is
/// read or passed to `eval`, fused with whatever led to it. Copies of a handle are the same tensor: they and
/// its views see an assignment, and results that were built earlier do not.
class Tensor {
 public:
  /// A new tensor, which shares no assignments with any other.
  explicit Tensor(std::shared_ptr<graph::Node> node);
  explicit Tensor(std::shared_ptr<Cell> cell) : cell_(std::move(cell)) {}

  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] int ndim() const { return static_cast<int>(shape().size()); }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Layout& layout() const;
  [[nodiscard]] Device device() const;

  /// Whether NumPy would have a scalar here: it is the 0-d result of an operation, and neither a view nor
  /// made from host data. Python's in-place operators leave a scalar as it is, and give a new tensor.
  [[nodiscard]] bool is_scalar() const;
  /// The present value as a new tensor that is no scalar.
  [[nodiscard]] Tensor snapshot() const;

  /// Evaluates, and copies the elements in row-major order. `bytes` must have exactly their size.
  void read(std::span<std::byte> bytes) const;
  /// The same, as a vector. `T` must be the element type.
  template <class T>
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> elements(static_cast<std::size_t>(checked_size(dtype_of<T>())));
    read(std::as_writable_bytes(std::span(elements)));
    return elements;
  }
  /// The only element.
  [[nodiscard]] Scalar item() const;

  /// The bytes of the storage in this tensor's layout, with the padding as zeros.
  [[nodiscard]] std::vector<std::byte> storage_bytes() const;
  [[nodiscard]] std::int64_t storage_size() const;
  /// `bytes` must have the size `storage_size()`.
  void read_storage(std::span<std::byte> bytes) const;

  /// The present value.
  [[nodiscard]] std::shared_ptr<graph::Node> node() const;
  [[nodiscard]] const std::shared_ptr<Cell>& cell() const { return cell_; }

 private:
  [[nodiscard]] std::int64_t checked_size(DType dtype) const;

  std::shared_ptr<Cell> cell_;
};

/// A copy of `bytes`, which are the storage of a tensor in `layout`. Their padding may hold anything.
Tensor from_storage(std::span<const std::byte> bytes, const Shape& shape, DType dtype,
                    const Layout& layout = {}, const OptionalDevice& device = {});

/// A copy of elements in row-major order.
template <class T>
Tensor asarray(const std::vector<T>& elements, const Shape& shape, const OptionalDevice& device = {}) {
  return from_storage(std::as_bytes(std::span(elements)), shape, dtype_of<T>(), {}, device);
}

/// Evaluates each tensor into its layout on the device, without waiting.
void eval(std::span<const Tensor> tensors);
inline void eval(const Tensor& tensor) { eval(std::span(&tensor, 1)); }

}  // namespace tensel
