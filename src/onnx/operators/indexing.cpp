// Gathering, scattering and searching.
#include <algorithm>

#include "onnx/call.h"
#include "ops/lines.h"

namespace tensel::onnx {
namespace {

using enum Precision;

Results gathered(Call& c) {
  const int axis = c.axis(0);
  const std::optional<Array>& known = c.value(1).array;
  if (!known) return take(c[0], c[1], axis);
  if (!is_integer(known->dtype)) fail<TypeError>("its indices are {}, not integers", name_of(known->dtype));
  Shape positions = c.integers(1);
  Shape shape = c.shape();
  const i64 extent = shape[axis];
  if (c.on_host() && element_count(shape) * length(positions) <= host::most_elements * extent)
    return host::take(c.host(0), positions, c.shape(1), axis);
  bool is_run = true;
  for (int i = 0; i < length(positions); ++i) {
    if (positions[i] < -extent || positions[i] >= extent)
      fail<IndexError>("index {} is out of range for axis {} of shape {}", positions[i], axis,
                       format_list(shape));
    positions[i] = floor_mod(positions[i], extent);
    is_run &= positions[i] == positions[0] + i;
  }
  shape = replace_axes(shape, axis, 1, known->shape);
  const i64 first = positions.empty() ? 0 : positions[0];
  if (is_run) return reshape(slice_axis(c[0], axis, {first, first + length(positions)}), shape);
  return reshape(gather_slices(c[0], c.tensor(array_of(positions, {length(positions)}, DType::int32)), axis),
                 shape);
}

/// The second input has the first's rank, and reaches no further than it does off the axis.
void check_elements(const Call& c, int axis) {
  const Shape& shape = c.shape(1, c.rank(), c.rank());
  for (int other = 0; other < c.rank(); ++other) {
    if (other != axis && shape[other] > c.shape()[other])
      fail<ValueError>("indices of shape {} reach past shape {}", format_list(shape), format_list(c.shape()));
  }
}

Results gather_elements(Call& c) {
  const int axis = c.axis(0);
  check_elements(c, axis);
  std::vector<Subscript> reach;
  for (const i64 extent : c.shape(1)) reach.emplace_back(length(reach) == axis ? Slice{} : Slice{0, extent});
  return take_along_axis(slice(c[0], reach), c[1], axis);
}

/// The first input with the axes that the second indexes joined into one, and the positions along that.
std::pair<Tensor, Tensor> as_rows(Call& c, i64 batch_axes) {
  const Shape& shape = c.shape();
  const Shape& indices = c.shape(1, 1, max_rank);
  const i64 depth = indices.back();
  if (batch_axes < 0 || batch_axes >= c.rank(1) || batch_axes + depth > c.rank() ||
      !std::equal(shape.begin(), shape.begin() + batch_axes, indices.begin())) {
    fail<ValueError>("indices of shape {} with {} batch axes do not suit shape {}", format_list(indices),
                     batch_axes, format_list(shape));
  }
  const Shape places(indices.begin(), indices.end() - 1);
  const i64 count = element_count(std::span(shape).first(batch_axes + depth));
  Tensor positions = zeros(places, index_dtype(count), c.device());
  for (int axis = 0; axis < batch_axes + depth; ++axis) {
    positions = positions * shape[axis] +
                (axis < batch_axes
                     ? iota(places, axis, c.device())
                     : resolve_indices("index", slice(c[1], {Ellipsis{}, axis - batch_axes}), shape[axis]));
  }
  Shape rows(shape.begin() + batch_axes + depth, shape.end());
  rows.insert(rows.begin(), count);
  return {reshape(c[0], rows), positions};
}

Results gather_nd(Call& c) {
  const auto [rows, positions] = as_rows(c, c.integer("batch_dims", 0));
  return take(rows, positions, 0);
}

Scatter reduction_of(const Call& c) {
  const std::string_view name = c.text("reduction", "none");
  if (name == "add") return Scatter::add;
  if (name == "mul") return Scatter::multiply;
  if (name == "max") return Scatter::maximum;
  return name == "min" ? Scatter::minimum : Scatter::put;
}

Results scatter_nd(Call& c) {
  const auto [rows, positions] = as_rows(c, 0);
  return reshape(scatter_rows(rows, positions, c[2], reduction_of(c)), c.shape());
}

Results scatter_elements(Call& c) {
  const int axis = c.axis(0);
  check_elements(c, axis);
  Tensor positions = zeros(c.shape(1), DType::int32, c.device());
  for (int other = 0; other < c.rank(); ++other) {
    const i64 extent = c.shape()[other];
    positions = positions * extent + (other == axis ? resolve_indices("scatter", c[1], extent)
                                                    : iota(c.shape(1), other, c.device()));
  }
  return reshape(scatter_rows(reshape(c[0], {element_count(c.shape())}), positions, c[2], reduction_of(c)),
                 c.shape());
}

Results update_cache(Call& c) {
  const int axis = c.axis(-2);
  const Shape& shape = c.shape(1, c.rank(), c.rank());
  Tensor positions = iota(shape, axis, c.device());
  if (c.has(2)) positions = positions + along(c[2], 0, c.rank());
  if (c.text("mode", "linear") == "circular") positions = positions % c.shape()[axis];
  return scatter(c[0], positions, c[1], axis);
}

Results reverse_sequences(Call& c) {
  const int time = checked_axis(c.integer("time_axis", 0), c.rank());
  const Tensor lengths = along(c[1], checked_axis(c.integer("batch_axis", 1), c.rank()), c.rank());
  const Tensor steps = iota(c.shape(), time, c.device());
  return take_along_axis(c[0], where(steps < lengths, lengths - 1 - steps, steps), time);
}

Results top(Call& c) {
  const TopK best = topk(c[0], c.has(1) ? c.integer(1) : c.integer("k"), c.axis(-1), c.flag("largest", true));
  return Values{best.values, best.indices};
}

Results positions_of_nonzero(Call& c) {
  c.needs_data();
  if (c.rank() == 0) return zeros({0, c.real(0) != 0 ? 1 : 0}, DType::int64, c.device());
  return stack(nonzero(c[0]));
}

Results compressed(Call& c) {
  c.needs_data();
  return compress(c[1], c[0], c.has("axis") ? std::optional(c.axis({})) : std::nullopt);
}

constexpr Operator table[] = {
    {"Gather", "X indices | axis", stored, gathered},
    {"GatherElements", "X indices | axis", stored, gather_elements},
    {"GatherND", "X indices | batch_dims", stored, gather_nd},
    {"Scatter", "X indices updates | axis", declared, scatter_elements},
    {"ScatterElements", "X indices updates | axis reduction=none,add,mul,max,min", declared,
     scatter_elements},
    {"ScatterND", "X indices updates | reduction=none,add,mul,max,min", declared, scatter_nd},
    {"TensorScatter", "cache update indices? | axis mode=linear,circular", declared, update_cache},
    {"ReverseSequence", "X lengths | batch_axis time_axis", stored, reverse_sequences},
    {"TopK", "X K? -> values indices | axis k largest sorted", declared, top},
    {"NonZero", "X", declared, positions_of_nonzero},
    {"Compress", "X condition | axis", declared, compressed},
};

}  // namespace

Operators indexing_operators() { return table; }

}  // namespace tensel::onnx
