// Lists of axes, and the changes of shape that operations make around one.
#pragma once

#include "core/shape.h"
#include "tensel/tensor.h"

namespace tensel {

/// first, first + 1, ..., end - 1.
std::vector<int> axes_between(int first, int end);

/// Resolves negative axes. Throws ValueError if one is out of range or is given twice.
std::vector<int> normalize_axes(std::string_view operation, std::vector<int> axes, int rank);

/// `shape`, with `others` in place of `count` of its axes.
Shape replace_axes(Shape shape, int first, int count, const Shape& others);

/// [outer, the axis, inner].
Shape shape_around(const Shape& shape, int axis);

/// Reshapes `count` neighbouring axes into one. With a count of 0, that is a new axis of extent 1.
Tensor merge_axes(const Tensor& x, int first, int count);

/// What NumPy works on where the axis is optional: without one, or for a 0-d tensor, that is a vector.
Tensor flat_without_axis(const Tensor& x, std::optional<int> axis);

}  // namespace tensel
