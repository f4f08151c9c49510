// Gathering along an axis.
#include "core/fail.h"
#include "ops/axes.h"
#include "ops/gather_view.h"
#include "ops/indexing.h"
#include "ops/primitives.h"
#include "tensel/indexing.h"

namespace tensel {

Tensor take_resolved(const Tensor& x, const Tensor& positions, int axis) {
  const Tensor column = reshape(positions, replace_axes(Shape(x.ndim(), 1), axis, 1, {positions.size()}));
  const Tensor spread = broadcast_to(column, replace_axes(x.shape(), axis, 1, {positions.size()}));
  return reshape(gather_view(x, spread, axis), replace_axes(x.shape(), axis, 1, positions.shape()));
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  common_device("take", std::array<Operand, 2>{x, indices});
  const Tensor source = flat_without_axis(x, axis);
  const int along = normalize_axis("take", axis.value_or(0), source.ndim());
  return detached(take_resolved(source, resolve_indices("take", indices, source.shape()[along]), along));
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  common_device("take_along_axis", std::array<Operand, 2>{x, indices});
  axis = normalize_axis("take_along_axis", axis, x.ndim());
  if (indices.ndim() != x.ndim()) {
    fail<ValueError>("take_along_axis: indices of shape {} must have the rank of shape {}",
                     format_list(indices.shape()), format_list(x.shape()));
  }
  const Shape shape =
      broadcast_shapes("take_along_axis", replace_axes(x.shape(), axis, 1, {1}), indices.shape());
  const Tensor resolved = resolve_indices("take_along_axis", indices, x.shape()[axis]);
  return detached(gather_view(x, broadcast_to(resolved, shape), axis));
}

}  // namespace tensel
