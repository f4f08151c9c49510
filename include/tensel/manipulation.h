// Joining, splitting, padding and rearranging. All of it becomes addressing in the kernel that reads it.
#pragma once

#include "tensel/edge.h"
#include "tensel/ops.h"

namespace tensel {

// Views, like those in ops.h.

/// Moves each of `sources` to its place in `destinations`. The other axes keep their order.
Tensor moveaxis(const Tensor& x, const std::vector<int>& sources, const std::vector<int>& destinations);
Tensor swapaxes(const Tensor& x, int first, int second);
/// Reverses the order of the axes.
Tensor transpose(const Tensor& x);
/// Exchanges the last two axes.
Tensor matrix_transpose(const Tensor& x);
/// Inserts several axes of extent 1, which are numbered as in the result.
Tensor expand_axes(const Tensor& x, const std::vector<int>& axes);
/// Elements `start` up to `stop` of one axis, by Python's rules.
Tensor slice_axis(const Tensor& x, int axis, const Slice& range);
/// Quarter turns, from the first of the two axes towards the second.
Tensor rot90(const Tensor& x, int turns = 1, int from = 0, int to = 1);
/// One tensor for each position along the axis.
std::vector<Tensor> unstack(const Tensor& x, int axis = 0);
/// The pieces between the positions.
std::vector<Tensor> split_at(const Tensor& x, const std::vector<std::int64_t>& positions, int axis = 0);
/// `count` pieces. If they cannot be of one length, the first ones are longer by 1.
std::vector<Tensor> array_split(const Tensor& x, std::int64_t count, int axis = 0);
/// `count` pieces of one length.
std::vector<Tensor> split(const Tensor& x, std::int64_t count, int axis = 0);

Shape broadcast_shapes(const std::vector<Shape>& shapes);
std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors);

// New tensors.

/// Joins along an axis, in the promoted type. Without an axis, each tensor is flattened.
Tensor concat(const std::vector<Tensor>& tensors, std::optional<int> axis = 0);
/// Joins tensors of one shape along a new axis.
Tensor stack(const std::vector<Tensor>& tensors, int axis = 0);

struct PadWidth {
  std::int64_t before = 0;
  std::int64_t after = 0;
};
/// There is one width for each axis. `fill` is for Edge::constant.
Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, Edge edge = Edge::constant,
           const Scalar& fill = false);
/// Shifts along each axis, and what leaves one end enters at the other. One shift or axis serves for all.
/// Without axes, x is rolled as if flattened.
Tensor roll(const Tensor& x, const std::vector<std::int64_t>& shifts,
            const std::optional<std::vector<int>>& axes = {});
/// Repeats the whole of x. The counts are for the last axes, and may add leading ones.
Tensor tile(const Tensor& x, const Shape& counts);
/// Repeats each element along the axis, or of the flattened tensor.
Tensor repeat(const Tensor& x, std::int64_t count, std::optional<int> axis = {});
/// The same with a count for each element. The counts are evaluated, as they decide the shape.
Tensor repeat(const Tensor& x, const Tensor& counts, std::optional<int> axis = {});
/// Replaces two axes with a last one along their diagonal, `offset` above the main one.
Tensor diagonal(const Tensor& x, std::int64_t offset = 0, int row_axis = 0, int column_axis = 1);

/// Differences of neighbours, `order` times over, after joining the ends on. A 0-d end is broadcast.
Tensor diff(const Tensor& x, int order = 1, int axis = -1, const std::optional<Tensor>& prepend = {},
            const std::optional<Tensor>& append = {});

}  // namespace tensel
