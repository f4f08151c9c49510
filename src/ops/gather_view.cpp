// Follows indices back through views, with coordinates that are tensors.
#include "ops/gather_view.h"

#include <algorithm>

#include "ops/primitives.h"
#include "tensel/elementwise.h"
#include "tensor/capture.h"
#include "tensor/nodes.h"

namespace tensel {
namespace {

// Computing coordinates for each element pays only where storing the view would be this many times the work.
constexpr i64 least_saving = 2;

bool bends_at_edges(const index::View& view) {
  const auto bends = [](const index::View::Walk& walk) { return walk.edge != Edge::constant; };
  return view.walks && std::ranges::any_of(*view.walks, bends);
}

struct Unviewed {
  graph::NodePtr base;
  /// From the outermost one to the one that looks at the base.
  std::vector<index::View> views;
};

/// The smallest of the tensors that the node is a lazy view of, or the node itself.
Unviewed unviewed(graph::NodePtr node) {
  const std::scoped_lock lock(node->device->mutex);
  Unviewed smallest{node, {}};
  std::size_t depth = 0;
  for (const auto* reindex = std::get_if<graph::Reindex>(&node->recipe);
       reindex != nullptr && !bends_at_edges(reindex->view);
       reindex = std::get_if<graph::Reindex>(&node->recipe)) {
    smallest.views.push_back(reindex->view);
    node = graph::NodePtr(node->inputs[0]);
    if (element_count(node->shape) < element_count(smallest.base->shape)) {
      smallest.base = node;
      depth = smallest.views.size();
    }
  }
  smallest.views.resize(depth);
  return smallest;
}

Tensor flat_position(const std::vector<Tensor>& at, const Shape& shape, const Tensor& zero) {
  Tensor position = zero;
  for (int axis = 0; axis < length(shape); ++axis) {
    if (shape[axis] > 1) position = position * shape[axis] + at[axis];
  }
  return position;
}

std::vector<Tensor> in_source(const index::View& view, const std::vector<Tensor>& at, const Tensor& zero) {
  std::vector<Tensor> result(view.source_shape.size(), zero);
  if (!view.walks) {
    Tensor rest = flat_position(at, view.shape, zero);
    for (int axis = length(result) - 1; axis >= 0; --axis) {
      if (view.source_shape[axis] == 1) continue;
      result[axis] = remainder(rest, view.source_shape[axis]);
      rest = floor_divide(rest, view.source_shape[axis]);
    }
    return result;
  }
  for (int axis = 0; axis < length(result); ++axis) {
    const index::View::Walk& walk = (*view.walks)[axis];
    for (const auto& [along, step] :
         {std::pair(walk.axis, walk.step), {walk.window_axis, walk.window_step}}) {
      if (step != 0 && view.shape[along] > 1) result[axis] = result[axis] + at[along] * step;
    }
    if (walk.start != 0) result[axis] = result[axis] + walk.start;
  }
  return result;
}

}  // namespace

Tensor gather_view(const Tensor& source, const Tensor& indices, int axis) {
  const i64 most_work = source.size() / least_saving;
  if (Captures::is_exporting() || indices.size() == 0 || indices.size() >= most_work)
    return gather(source, indices, axis);
  const auto [base, views] = unviewed(source.node());
  const i64 size = element_count(base->shape);
  if (size >= most_work) return gather(source, indices, axis);

  i64 largest = 0;
  for (const index::View& view : views) largest = std::max(largest, element_count(view.shape));
  const DType dtype = index_dtype(largest);
  // Made of the indices, so that their check reaches the result even along a broadcast axis.
  const Tensor zero = astype(indices, dtype) * 0;
  std::vector<Tensor> at(source.ndim(), zero);
  for (int i = 0; i < source.ndim(); ++i) {
    if (source.shape()[i] > 1)
      at[i] = astype(i == axis ? indices : iota(indices.shape(), i, source.device()), dtype);
  }
  for (const index::View& view : views) at = in_source(view, at, zero);
  const Tensor positions =
      reshape(astype(flat_position(at, base->shape, zero), index_dtype(size)), {indices.size()});
  return reshape(gather(reshape(Tensor(base), {size}), positions, 0), indices.shape());
}

}  // namespace tensel
