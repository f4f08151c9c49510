// Views that are made from the basic ones.
#include <algorithm>

#include "core/fail.h"
#include "ops/axes.h"
#include "tensel/manipulation.h"

namespace tensel {
namespace {

Tensor at_axis(const Tensor& x, int axis, const Subscript& subscript) {
  std::vector<Subscript> subscripts(axis, Slice{});
  subscripts.push_back(subscript);
  return slice(x, subscripts);
}

}  // namespace

Tensor moveaxis(const Tensor& x, const std::vector<int>& sources, const std::vector<int>& destinations) {
  if (sources.size() != destinations.size()) {
    fail<ValueError>("moveaxis: sources {} and destinations {} differ in length", format_list(sources),
                     format_list(destinations));
  }
  const std::vector<int> from = normalize_axes("moveaxis", sources, x.ndim());
  const std::vector<int> to = normalize_axes("moveaxis", destinations, x.ndim());
  std::vector<int> order(x.ndim(), -1);
  for (int i = 0; i < length(from); ++i) order[to[i]] = from[i];
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!std::ranges::contains(from, axis)) *std::ranges::find(order, -1) = axis;
  }
  return permute_dims(x, order);
}

Tensor swapaxes(const Tensor& x, int first, int second) {
  std::vector<int> order = axes_between(0, x.ndim());
  const int a = normalize_axis("swapaxes", first, x.ndim());
  const int b = normalize_axis("swapaxes", second, x.ndim());
  std::swap(order[a], order[b]);
  return permute_dims(x, order);
}

Tensor transpose(const Tensor& x) {
  const std::vector<int> order = axes_between(0, x.ndim());
  return permute_dims(x, {order.rbegin(), order.rend()});
}

Tensor matrix_transpose(const Tensor& x) {
  if (x.ndim() < 2) fail<ValueError>("matrix_transpose: shape {} has no matrix", format_list(x.shape()));
  return swapaxes(x, -1, -2);
}

Tensor expand_axes(const Tensor& x, const std::vector<int>& axes) {
  const int rank = x.ndim() + length(axes);
  std::vector<Subscript> subscripts(rank, Slice{});
  for (const int axis : normalize_axes("expand_dims", axes, rank)) subscripts[axis] = NewAxis{};
  return slice(x, subscripts);
}

Tensor slice_axis(const Tensor& x, int axis, const Slice& range) {
  return at_axis(x, normalize_axis("slice", axis, x.ndim()), range);
}

Tensor rot90(const Tensor& x, int turns, int from, int to) {
  const std::vector<int> plane = normalize_axes("rot90", {from, to}, x.ndim());
  switch (floor_mod(turns, 4)) {
    case 1: return swapaxes(flip(x, std::vector{to}), from, to);
    case 2: return flip(x, plane);
    case 3: return swapaxes(flip(x, std::vector{from}), from, to);
    default: return x;
  }
}

std::vector<Tensor> unstack(const Tensor& x, int axis) {
  axis = normalize_axis("unstack", axis, x.ndim());
  std::vector<Tensor> parts;
  for (i64 i = 0; i < x.shape()[axis]; ++i) parts.push_back(at_axis(x, axis, i));
  return parts;
}

std::vector<Tensor> split_at(const Tensor& x, const std::vector<i64>& positions, int axis) {
  axis = normalize_axis("split", axis, x.ndim());
  std::vector<Tensor> parts;
  i64 start = 0;
  for (const i64 stop : positions) parts.push_back(at_axis(x, axis, Slice{std::exchange(start, stop), stop}));
  parts.push_back(at_axis(x, axis, Slice{start}));
  return parts;
}

std::vector<Tensor> array_split(const Tensor& x, i64 count, int axis) {
  const i64 extent = x.shape()[normalize_axis("split", axis, x.ndim())];
  if (count < 1) fail<ValueError>("split: {} pieces are too few", count);
  std::vector<i64> positions(count - 1);
  for (i64 i = 1; i < count; ++i) positions[i - 1] = i * (extent / count) + std::min(i, extent % count);
  return split_at(x, positions, axis);
}

std::vector<Tensor> split(const Tensor& x, i64 count, int axis) {
  const i64 extent = x.shape()[normalize_axis("split", axis, x.ndim())];
  if (count > 0 && extent % count != 0)
    fail<ValueError>("split: extent {} is not a multiple of {}; use array_split", extent, count);
  return array_split(x, count, axis);
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape result;
  for (const Shape& shape : shapes) result = broadcast_shapes("broadcast_shapes", result, shape);
  return result;
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors) {
  Shape shape;
  for (const Tensor& x : tensors) shape = broadcast_shapes("broadcast_arrays", shape, x.shape());
  std::vector<Tensor> result = tensors;
  for (Tensor& x : result) x = broadcast_to(x, shape);
  return result;
}

}  // namespace tensel
