// Scatters: the family combines the values of each position, and elementwise work joins that to the tensor.
#include "tensel/scatter.h"

#include "core/fail.h"
#include "ops/axes.h"
#include "ops/lines.h"
#include "schedule/sort/routines.h"
#include "tensel/elementwise.h"
#include "tensel/indexing.h"

namespace tensel {
namespace {

using graph::Combine;

Combine combine_of(Scatter how, DType dtype) {
  if (how == Scatter::add) return dtype == DType::bool_ ? Combine::maximum : Combine::sum;
  if (how == Scatter::multiply) return dtype == DType::bool_ ? Combine::minimum : Combine::product;
  return how == Scatter::minimum ? Combine::minimum : Combine::maximum;
}

Tensor values_for(const Tensor& x, const Operand& values, const Shape& shape) {
  const Tensor given = tensor_of(values, x.dtype(), x.device());
  if (broadcast_shapes("scatter", given.shape(), shape) != shape) {
    fail<ValueError>("scatter: values of shape {} do not broadcast to {}, which the indices select",
                     format_list(given.shape()), format_list(shape));
  }
  return broadcast_to(given, shape);
}

/// The indices and the values are as `scatter_routine` takes them, for x around the axis.
Tensor scatter_lines(const Tensor& x, int axis, const Tensor& indices, const Tensor& values, Scatter how) {
  if (values.size() == 0) return to_layout(x, {});
  const Shape lines = shape_around(x.shape(), axis);
  const Combine combine = combine_of(how, x.dtype());
  const schedule::RoutinePtr family = schedule::scatter_routine(combine);
  if (how == Scatter::put) {
    const Tensor order = iota(indices.shape(), 1, x.device());
    const Tensor last = broadcast_to(
        routine(family, {indices, order}, DType::int32, {lines[0], lines[1], indices.shape()[2]}), lines);
    return where(reshape(last >= 0, x.shape()), reshape(gather(values, last, 1), x.shape()), x);
  }
  const DType word = is_float(x.dtype()) ? DType::float32 : DType::int32;
  const DType wide = size_of(x.dtype()) < 4 ? word : x.dtype();
  const Tensor combined = reshape(routine(family, {indices, astype(values, wide)}, wide, lines), x.shape());
  return astype(elementwise(graph::scalar_op_of(combine)->name, {astype(x, wide), combined}), x.dtype());
}

}  // namespace

Tensor scatter(const Tensor& x, const Tensor& indices, const Operand& values, int axis, Scatter how) {
  axis = normalize_axis("scatter", axis, x.ndim());
  Shape shape = x.shape();
  if (indices.ndim() == x.ndim()) shape[axis] = indices.shape()[axis];
  bool suits = indices.ndim() == x.ndim();
  for (int i = 0; suits && i < x.ndim(); ++i)
    suits = indices.shape()[i] == shape[i] || indices.shape()[i] == 1;
  if (!suits) {
    fail<ValueError>(
        "scatter: indices of shape {} do not suit a tensor of shape {}; off axis {}, their extents "
        "must be its own or 1",
        format_list(indices.shape()), format_list(x.shape()), axis);
  }
  const Shape lines = shape_around(shape, axis);
  const Tensor resolved = broadcast_to(resolve_indices("scatter", indices, x.shape()[axis]), shape);
  return scatter_lines(x, axis, reshape(resolved, lines), reshape(values_for(x, values, shape), lines), how);
}

Tensor scatter_rows(const Tensor& x, const Tensor& indices, const Operand& values, Scatter how) {
  if (x.ndim() == 0) throw IndexError("scatter: a 0-d tensor has no rows");
  Shape shape = indices.shape();
  shape.insert(shape.end(), x.shape().begin() + 1, x.shape().end());
  const Tensor resolved = reshape(resolve_indices("scatter", indices, x.shape()[0]), {1, indices.size(), 1});
  const Shape lines{1, indices.size(), shape_around(x.shape(), 0)[2]};
  return scatter_lines(x, 0, resolved, reshape(values_for(x, values, shape), lines), how);
}

Tensor scatter_flat(const Tensor& x, const Tensor& indices, const Operand& values, Scatter how) {
  return detached(reshape(scatter_rows(reshape(x, {x.size()}), indices, values, how), x.shape()));
}

void put(const Tensor& x, const Tensor& indices, const Operand& values) {
  assign(x, scatter_flat(x, resolve_indices("put", indices, x.size()), values));
}

void put_along_axis(const Tensor& x, const Tensor& indices, const Operand& values, int axis) {
  axis = normalize_axis("put_along_axis", axis, x.ndim());
  assign(x, scatter(x, resolve_indices("put", indices, x.shape()[axis]), values, axis));
}

}  // namespace tensel
