// Assignment through views, and the assignments that a compiled function makes.
#pragma once

#include "tensel/tensor.h"
#include "tensor/capture.h"

namespace tensel {

/// Throws ValueError for a broadcast view.
void check_writable(std::string_view operation, const Tensor& target);

/// Makes `value`, which has the target's type, shape and device, the value of the target. For a view, that
/// changes a part of its root.
void write(const Tensor& target, graph::NodePtr value);

/// Whether the two are the same elements of one tensor, so that assigning one to the other does nothing.
bool is_same_view(const Tensor& a, const Tensor& b);

/// A traced function's assignments to its arguments and to the tensors that it captured. Their values are
/// results of the trace, after the function's own.
class Effects {
 public:
  Effects() = default;
  /// Appends the values to `roots`.
  Effects(Captures& captures, const std::vector<Tensor>& placeholders, std::vector<graph::NodePtr>& roots);

  [[nodiscard]] bool empty() const { return targets_.empty(); }
  /// Whether the function would see one of its assignments under a second name, which the trace took for
  /// another tensor.
  [[nodiscard]] bool overlap(const std::vector<Tensor>& arguments, const std::vector<Tensor>& captured) const;
  /// Assigns the values at the end of the trace's results, and gives the rest.
  [[nodiscard]] std::vector<Tensor> commit(const std::vector<Tensor>& arguments,
                                           std::vector<Tensor> results) const;

 private:
  /// An argument's position, or a captured tensor.
  std::vector<std::variant<int, Tensor>> targets_;
};

}  // namespace tensel
