// The pieces that sorting, scattering and searching share.
#include "ops/lines.h"

#include "core/fail.h"
#include "ops/axes.h"
#include "schedule/sort/routines.h"

namespace tensel {

Tensor sorting_places(const Tensor& x, int axis, bool descending) {
  if (x.shape()[axis] <= 1) return zeros(x.shape(), DType::int32, x.device());
  const Shape lines = shape_around(x.shape(), axis);
  return reshape(routine(schedule::sort_routine(descending, true), {reshape(x, lines)}, DType::int32, lines),
                 x.shape());
}

Tensor count_below(const Tensor& sorted, const Tensor& values, bool counts_equal) {
  if (sorted.size() == 0) return zeros(values.shape(), DType::int32, values.device());
  const Shape flat{values.size()};
  return reshape(
      routine(schedule::search_routine(counts_equal), {sorted, reshape(values, flat)}, DType::int32, flat),
      values.shape());
}

Tensor gather_slices(const Tensor& x, const Tensor& indices, int axis) {
  Shape shape = x.shape();
  Shape column(shape.size(), 1);
  shape[axis] = column[axis] = indices.size();
  return gather(x, broadcast_to(reshape(indices, column), shape), axis);
}

void require_readable(std::string_view operation, const Tensor& x) {
  if (!x.node()->traced) return;
  fail<ValueError>(
      "{}: the data decides the result's shape, which a compiled function cannot know; call it outside",
      operation);
}

}  // namespace tensel
