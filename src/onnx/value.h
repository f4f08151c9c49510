// What a slot holds while a model is walked.
#pragma once

#include "onnx/array.h"
#include "tensel/tensor.h"

namespace tensel::onnx {

/// An array that the host knows, a lazy tensor, or both. It holds the tensor's node rather than its handle,
/// so that a trace takes it as its own and does not watch it for assignments.
struct Value {
  // NOLINTBEGIN(google-explicit-constructor): operators return either
  Value(Array known) : array(std::move(known)) {}
  Value(const Tensor& tensor) : node(tensor.node()) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] const Shape& shape() const;
  /// The type that the model gives it.
  [[nodiscard]] DType dtype() const;

  std::optional<Array> array;
  std::shared_ptr<graph::Node> node;
  /// The model's float32, stored as float16.
  bool is_halved = false;
  /// It derives from a matrix product or a convolution.
  bool is_activation = false;
};

using Values = std::vector<Value>;

}  // namespace tensel::onnx
