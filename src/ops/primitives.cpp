// Nodes for the primitives.
#include "ops/primitives.h"

#include "core/fail.h"
#include "schedule/routine.h"
#include "tensel/elementwise.h"
#include "tensel/reduce.h"

namespace tensel {
namespace {

/// A view that changes nothing, to be changed along one axis.
index::View identity_view(const Shape& shape) {
  std::vector<index::View::Walk> walks;
  for (int axis = 0; axis < length(shape); ++axis) walks.push_back({axis, 0, 1});
  return {shape, shape, walks};
}

/// The result is a value of its own, which no assignment to `x` changes.
Tensor reindex(std::string_view operation, const Tensor& x, const index::View& view) {
  check_shape(operation, view.shape);
  if (element_count(view.shape) == 0) return zeros(view.shape, x.dtype(), x.device());
  return make_tensor(x.device(), x.dtype(), view.shape, graph::Reindex{view}, {x.node()});
}

std::vector<graph::NodePtr> nodes_on_one_device(std::string_view operation,
                                                const std::vector<Tensor>& tensors) {
  std::vector<graph::NodePtr> nodes;
  for (const Tensor& tensor : tensors) {
    if (tensor.device() != tensors.front().device()) {
      fail<ValueError>("{}: the operands are on {} and {}; move one with to_device", operation,
                       tensors.front().device().id(), tensor.device().id());
    }
    nodes.push_back(tensor.node());
  }
  return nodes;
}

}  // namespace

DType index_dtype(i64 extent) { return extent > most_narrow_elements ? DType::int64 : DType::int32; }

Tensor iota(const Shape& shape, int axis, const Device& device) {
  check_shape("iota", shape);
  return make_tensor(device, index_dtype(shape[axis]), shape, graph::Iota{axis});
}

Tensor bitcast(const Tensor& x, DType dtype) {
  expect(size_of(x.dtype()) == size_of(dtype) && dtype != DType::bool_ && x.dtype() != DType::bool_,
         "a bitcast is between numbers of one size");
  return make_tensor(x.device(), dtype, x.shape(), graph::Bitcast{}, {x.node()});
}

Tensor gather(const Tensor& source, const Tensor& indices, int axis) {
  expect(
      (indices.dtype() == DType::int32 || indices.dtype() == DType::int64) && indices.ndim() == source.ndim(),
      "a gather has signed indices of its rank");
  if (indices.size() == 0) return zeros(indices.shape(), source.dtype(), source.device());
  if (const i64 extent = source.shape()[axis];
      indices.dtype() == DType::int32 && extent > most_narrow_elements) {
    // The operation that made the indices has counted in 32 bits.
    fail<MemoryError>("{} elements along one axis are past this operation's limit of {}; work on it in parts",
                      extent, most_narrow_elements);
  }
  expect(source.size() > 0, "a gather has something to read");
  const Tensor inside = clip(indices, 0, source.shape()[axis] - 1);
  const Tensor plain = source.layout().blocks.empty() ? source : to_layout(source, {});
  return make_tensor(source.device(), source.dtype(), indices.shape(), graph::Gather{axis},
                     nodes_on_one_device("take", {plain, inside}));
}

Tensor checked(const Tensor& value, const Tensor& fault, std::string message) {
  expect(fault.ndim() == 0 && !is_float(fault.dtype()), "a fault is one integer");
  return make_tensor(value.device(), value.dtype(), value.shape(), graph::Check{std::move(message)},
                     {value.node(), astype(fault, DType::int64).node()});
}

Tensor resolve_indices(std::string_view operation, const Tensor& indices, i64 extent) {
  if (!is_integer(indices.dtype()))
    fail<IndexError>("{}: indices must be integers, not {}", operation, name_of(indices.dtype()));
  if (indices.size() == 0) return astype(indices, DType::int32);
  if (extent == 0) fail<IndexError>("{}: every index is out of range for an axis of extent 0", operation);
  const bool is_wide =
      size_of(indices.dtype()) == 8 || indices.dtype() == DType::uint32 || extent > most_narrow_elements;
  const Tensor given = astype(indices, is_wide ? DType::int64 : DType::int32);
  const Tensor inside =
      logical_and(less(given, extent), greater_equal(given, is_signed(indices.dtype()) ? -extent : 0));
  // Zero is in range, so it can stand for no fault. As an unsigned number, any other is greater.
  const Tensor faults = bitcast(where(inside, 0, given), is_wide ? DType::uint64 : DType::uint32);
  const Tensor resolved = where(inside, where(less(given, 0), given + extent, given), 0);
  return checked(astype(resolved, index_dtype(extent)), bitcast(max(faults), given.dtype()),
                 fmt::format("{}: index {{}} is out of range for an axis of extent {}", operation, extent));
}

Tensor overlay(const Tensor& base, const Tensor& patch, const index::View& view) {
  expect(view.is_invertible() || patch.size() == 0, "a patch covers no element twice");
  expect(view.source_shape == base.shape() && view.shape == patch.shape() && base.dtype() == patch.dtype(),
         "a patch suits its base and its view");
  if (patch.size() == 0) return detached(base);
  // A base that is wholly covered is neither computed nor kept.
  const Tensor under = patch.size() == base.size() ? zeros(base.shape(), base.dtype(), base.device()) : base;
  return make_tensor(base.device(), base.dtype(), base.shape(), graph::Overlay{view},
                     nodes_on_one_device("assign", {under, patch}));
}

Tensor extend(const Tensor& x, int axis, i64 before, i64 after, Edge edge, const Scalar& fill) {
  constexpr i64 most = i64{1} << 40;
  const i64 extent = x.shape()[axis];
  if (before > most || after > most || before < -most || after < -most || extent + before + after < 0)
    fail<ValueError>("pad: {} and {} are out of range for an axis of extent {}", before, after, extent);
  if (before == 0 && after == 0) return detached(x);
  index::View view = identity_view(x.shape());
  Shape shape = x.shape();
  shape[axis] += before + after;
  if (edge != Edge::constant) {
    if (extent == 0) throw ValueError("pad: an empty axis can only be extended with a constant");
    view.shape = shape;
    view.walks->at(axis) = {.axis = axis, .start = -before, .step = 1, .edge = edge};
    return reindex("pad", x, view);
  }
  view.walks->at(axis).start = std::max<i64>(-before, 0);
  view.shape[axis] = std::max<i64>(extent + std::min<i64>(before, 0) + std::min<i64>(after, 0), 0);
  const Tensor kept = view.shape == x.shape() ? x : reindex("pad", x, view);
  view.source_shape = shape;
  view.walks->at(axis).start = std::max<i64>(before, 0);
  return overlay(full(shape, fill, x.dtype(), x.device()), kept, view);
}

Tensor windows(const Tensor& x, int axis, i64 size, i64 stride, i64 dilation) {
  expect(size > 0 && stride > 0 && dilation > 0, "a window has a size and moves forwards");
  index::View view = identity_view(x.shape());
  view.shape[axis] = std::max<i64>(floor_div(x.shape()[axis] - (size - 1) * dilation - 1, stride) + 1, 0);
  view.shape.push_back(size);
  view.walks->at(axis) = {axis, 0, stride, x.ndim(), dilation};
  return reindex("windows", x, view);
}

Tensor routine(std::shared_ptr<const schedule::Routine> family, const std::vector<Tensor>& inputs,
               DType dtype, const Shape& shape, const Shape& numbers) {
  check_shape(family->name(), shape);
  std::vector<graph::NodePtr> nodes = nodes_on_one_device(family->name(), inputs);
  const Device device = inputs.front().device();
  if (element_count(shape) == 0) return zeros(shape, dtype, device);
  for (const Tensor& input : inputs) expect(input.size() > 0, "a routine's inputs are not empty");
  return make_tensor(device, dtype, shape, graph::Routine{std::move(family), numbers}, std::move(nodes));
}

}  // namespace tensel
