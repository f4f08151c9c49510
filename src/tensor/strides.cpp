// Strides through views.
#include "tensor/strides.h"

#include "core/shape.h"

namespace tensel {
namespace {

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
  Shape strides(view.shape.size());
  i64 row_major = 1;
  for (int axis = length(view.source_shape) - 1; axis >= 0; --axis) {
    const index::View::Walk& walk = (*view.walks)[axis];
    if (walk.step != 0) strides[walk.axis] = (source.empty() ? row_major : source[axis]) * walk.step;
    row_major *= view.source_shape[axis];
  }
  return strides;
}

}  // namespace tensel
