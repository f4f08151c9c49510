// Strides through views.
#include "tensor/strides.h"

#include "core/shape.h"

namespace tensel {
namespace {

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (int axis = length(shape) - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

/// From the last axis, each new axis must divide a run of source axes that lie evenly spaced.
std::optional<Shape> reshaped_strides(const Shape& from, const Shape& strides, const Shape& to) {
  Shape result(to.size());
  int next = length(from) - 1;
  i64 run = 1;
  i64 stride = 0;
  for (int axis = length(to) - 1; axis >= 0; --axis) {
    for (; run % to[axis] != 0; --next) {
      if (run == 1) stride = strides[next];
      if (from[next] != 1 && strides[next] != stride * run) return {};
      run *= from[next];
    }
    result[axis] = stride;
    stride *= to[axis];
    run /= to[axis];
  }
  return result;
}

}  // namespace

std::optional<Shape> strides_through(const index::View& view, const Shape& source) {
  if (element_count(view.shape) == 0) return Shape();
  if (!view.walks) return source.empty() ? Shape() : reshaped_strides(view.source_shape, source, view.shape);
  const Shape given = source.empty() ? row_major_strides(view.source_shape) : source;
  Shape strides(view.shape.size());
  for (int axis = 0; axis < length(given); ++axis) {
    const index::View::Walk& walk = (*view.walks)[axis];
    if (walk.step != 0) strides[walk.axis] = given[axis] * walk.step;
  }
  return strides;
}

}  // namespace tensel
