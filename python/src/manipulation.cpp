// Joining, padding and repeating in Python.
#include <algorithm>

#include "arguments.h"

namespace tensel::python {
namespace {

using Arrays = nb::typed<nb::iterable, ArrayLike>;

Edge edge_of_mode(std::string_view mode) {
  static const std::map<std::string_view, Edge> edges{{"constant", Edge::constant},
                                                      {"edge", Edge::clamp},
                                                      {"wrap", Edge::wrap},
                                                      {"reflect", Edge::reflect},
                                                      {"symmetric", Edge::symmetric}};
  if (const auto found = edges.find(mode); found != edges.end()) return found->second;
  throw ValueError("pad: the mode is 'constant', 'edge', 'wrap', 'reflect' or 'symmetric', not '" +
                   std::string(mode) + "'");
}

/// One value, one pair or a pair for each axis, as `2 * rank` values.
std::vector<Scalar> per_side(std::string_view name, nb::handle given, int rank) {
  const nb::object array = numpy().attr("asarray")(given, "object");
  const Shape shape = nb::cast<Shape>(array.attr("shape"));
  const auto suits = [&](int back, int extent) {
    return std::ssize(shape) < back || shape.end()[-back] == 1 || shape.end()[-back] == extent;
  };
  if (shape.size() > 2 || !suits(1, 2) || !suits(2, rank))
    throw ValueError("pad: " + std::string(name) + " must be one value, one pair, or a pair for each axis");
  std::vector<Scalar> values;
  const nb::object sides = numpy().attr("broadcast_to")(array, nb::make_tuple(rank, 2)).attr("flat");
  for (const nb::handle item : sides) values.push_back(scalar_from("pad", item));
  return values;
}

Tensor padded(const ArrayLike& data, const ArrayLike& pad_width, std::string_view mode,
              const ArrayLike& values) {
  Tensor x = tensor_from(data);
  const Edge edge = edge_of_mode(mode);
  const std::vector<Scalar> sizes = per_side("pad_width", pad_width, x.ndim());
  std::vector<PadWidth> widths(x.ndim());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto* size = std::get_if<std::int64_t>(&sizes[i]);
    if (size == nullptr) throw TypeError("pad: pad_width must hold integers");
    (i % 2 == 0 ? widths[i / 2].before : widths[i / 2].after) = *size;
  }
  const std::vector<Scalar> fills = per_side("constant_values", values, x.ndim());
  if (edge != Edge::constant || std::ranges::adjacent_find(fills, std::not_equal_to()) == fills.end())
    return pad(x, widths, edge, fills.empty() ? false : fills.front());
  for (std::size_t i = 0; i < fills.size(); ++i) {
    std::vector<PadWidth> side(widths.size());
    side[i / 2] =
        i % 2 == 0 ? PadWidth{.before = widths[i / 2].before} : PadWidth{.after = widths[i / 2].after};
    x = pad(x, side, edge, fills[i]);
  }
  return x;
}

Tensor repeated(const ArrayLike& data, const ArrayLike& repeats, std::optional<int> axis) {
  const Tensor x = tensor_from(data);
  if (PyLong_Check(repeats.ptr())) return repeat(x, nb::cast<std::int64_t>(repeats), axis);
  const Tensor counts = tensor_from(repeats, x.device());
  return without_gil([&] { return repeat(x, counts, axis); });
}

Tensor differences(const ArrayLike& data, int n, int axis, const std::optional<ArrayLike>& prepend,
                   const std::optional<ArrayLike>& append) {
  const Tensor x = tensor_from(data);
  return diff(x, n, axis, tensor_beside(x, prepend), tensor_beside(x, append));
}

}  // namespace

void bind_manipulation(nb::module_& m) {
  m.def(
      "concat",
      [](const Arrays& arrays, std::optional<int> axis) { return concat(tensors_from(arrays), axis); },
      "arrays"_a, "axis"_a.none() = 0, R"(Joins along an axis. With `axis=None`, each is flattened first.

>>> ts.concat([ts.asarray([1, 2]), [3]]).tolist()
[1, 2, 3])");
  m.def(
      "stack", [](const Arrays& arrays, int axis) { return stack(tensors_from(arrays), axis); }, "arrays"_a,
      "axis"_a = 0, R"(Joins tensors of one shape along a new axis.

>>> ts.stack([[1, 2], [3, 4]], axis=1).tolist()
[[1, 3], [2, 4]])");
  m.def(
      "pad", &padded, "x"_a, "pad_width"_a, "mode"_a = "constant", nb::kw_only(), "constant_values"_a = 0,
      R"(Extends each axis. The widths and the constants are one value, one (before, after), or one for each axis.

The modes are 'constant', 'edge', 'wrap', 'reflect' and 'symmetric', which repeats the last element.

>>> ts.pad([1, 2, 3], (2, 1), "reflect").tolist()
[3, 2, 1, 2, 3, 2])");
  m.def(
      "roll",
      [](const ArrayLike& x, const ShapeLike& shift, const std::optional<AxisList>& axis) {
        return roll(tensor_from(x), shape_from(shift), axis_list(axis));
      },
      "x"_a, "shift"_a, "axis"_a = nb::none(),
      R"(Shifts along the axes, or as if flattened. What leaves one end enters at the other.

>>> ts.roll([1, 2, 3], 1).tolist()
[3, 1, 2])");
  m.def(
      "tile",
      [](const ArrayLike& x, const ShapeLike& counts) { return tile(tensor_from(x), shape_from(counts)); },
      "x"_a, "repetitions"_a, R"(Repeats the whole of x along each axis.

>>> ts.tile([1, 2], (2, 2)).tolist()
[[1, 2, 1, 2], [1, 2, 1, 2]])");
  m.def("repeat", &repeated, "x"_a, "repeats"_a, "axis"_a = nb::none(),
        R"(Repeats each element along an axis, or of the flattened tensor. An array of counts is waited for.

>>> ts.repeat([4, 5], [1, 3]).tolist()
[4, 5, 5, 5])");
  m.def(
      "diagonal",
      [](const ArrayLike& x, std::int64_t offset, int rows, int columns) {
        return diagonal(tensor_from(x), offset, rows, columns);
      },
      "x"_a, "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1,
      R"(Replaces two axes with a last one along their diagonal.

>>> ts.diagonal([[1, 2], [3, 4]]).tolist()
[1, 4])");
  m.def("diff", &differences, "x"_a, "n"_a = 1, "axis"_a = -1, "prepend"_a = nb::none(),
        "append"_a = nb::none(),
        R"(Differences of neighbours, `n` times over, after joining `prepend` and `append` on.

>>> ts.diff([1, 4, 9], prepend=0).tolist()
[1, 3, 5])");
}

}  // namespace tensel::python
