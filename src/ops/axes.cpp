// Lists of axes, and changes of shape around one.
#include "ops/axes.h"

#include <algorithm>
#include <numeric>

#include "tensel/ops.h"

namespace tensel {

std::vector<int> axes_between(int first, int end) {
  std::vector<int> axes(std::max(end - first, 0));
  std::ranges::iota(axes, first);
  return axes;
}

std::vector<int> normalize_axes(std::string_view operation, std::vector<int> axes, int rank) {
  chosen_axes(operation, axes, rank);
  for (int& axis : axes) axis = normalize_axis(operation, axis, rank);
  return axes;
}

Shape replace_axes(Shape shape, int first, int count, const Shape& others) {
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + first + count), others.begin(),
               others.end());
  return shape;
}

Shape shape_around(const Shape& shape, int axis) {
  const std::span extents(shape);
  return {element_count(extents.first(axis)), shape[axis], element_count(extents.subspan(axis + 1))};
}

Tensor merge_axes(const Tensor& x, int first, int count) {
  const i64 extent = element_count(std::span(x.shape()).subspan(first, count));
  return reshape(x, replace_axes(x.shape(), first, count, {extent}));
}

Tensor flat_without_axis(const Tensor& x, std::optional<int> axis) {
  return axis && x.ndim() > 0 ? x : reshape(x, {x.size()});
}

}  // namespace tensel
