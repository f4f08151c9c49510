// Views in Python.
#include "arguments.h"

namespace tensel::python {
namespace {

using Axes = std::optional<AxisList>;

Tensor reshaped(const ArrayLike& data, const ShapeLike& shape, std::optional<bool> copies) {
  const Tensor x = tensor_from(data);
  const Tensor result = reshape(x, shape_from(shape));
  if (copies == false && !may_share_memory(x, result))
    throw ValueError("reshape: the elements are not evenly spaced in that order, so it takes a copy");
  return copies == true ? Tensor(result.node()) : result;
}

Tensor permuted(const ArrayLike& x, const Axes& axes) {
  return axes ? permute_dims(tensor_from(x), axis_list(*axes)) : transpose(tensor_from(x));
}

void bind_split(nb::module_& m, const char* name, decltype(split)* evenly, const char* doc) {
  m.def(
      name,
      [evenly](const ArrayLike& x, const ShapeLike& where, int axis) {
        const auto* count = std::get_if<std::int64_t>(&where);
        return count != nullptr ? evenly(tensor_from(x), *count, axis)
                                : split_at(tensor_from(x), std::get<Shape>(where), axis);
      },
      "x"_a, "indices_or_sections"_a, "axis"_a = 0, doc);
}

void bind_axis_order(nb::module_& m) {
  m.def("permute_dims", &permuted, "x"_a, "axes"_a = nb::none(),
        R"(Axis i of the result is axis `axes[i]` of x. Without axes, their order is reversed.

>>> ts.permute_dims(ts.zeros((2, 3, 4)), (2, 0, 1)).shape
(4, 2, 3))");
  m.def(
      "moveaxis",
      [](const ArrayLike& x, const AxisList& source, const AxisList& destination) {
        return moveaxis(tensor_from(x), axis_list(source), axis_list(destination));
      },
      "x"_a, "source"_a, "destination"_a, R"(Moves axes to new places. The others keep their order.

>>> ts.moveaxis(ts.zeros((2, 3, 4)), 0, -1).shape
(3, 4, 2))");
  m.def(
      "swapaxes",
      [](const ArrayLike& x, int first, int second) { return swapaxes(tensor_from(x), first, second); },
      "x"_a, "axis1"_a, "axis2"_a, R"(Exchanges two axes.

>>> ts.swapaxes(ts.zeros((2, 3, 4)), 0, 1).shape
(3, 2, 4))");
  m.def(
      "matrix_transpose", [](const ArrayLike& x) { return matrix_transpose(tensor_from(x)); }, "x"_a,
      R"(Exchanges the last two axes.

>>> ts.matrix_transpose(ts.zeros((2, 3, 4))).shape
(2, 4, 3))");
  m.def(
      "flip", [](const ArrayLike& x, const Axes& axis) { return flip(tensor_from(x), axis_list(axis)); },
      "x"_a, "axis"_a = nb::none(), R"(Reverses the given axes, or all of them.

>>> ts.flip(ts.asarray([[1, 2], [3, 4]]), axis=1).tolist()
[[2, 1], [4, 3]])");
  m.def(
      "rot90",
      [](const ArrayLike& x, int k, const std::vector<int>& axes) {
        if (axes.size() != 2) throw ValueError("rot90: it takes two axes");
        return rot90(tensor_from(x), k, axes[0], axes[1]);
      },
      "x"_a, "k"_a = 1, "axes"_a = nb::make_tuple(0, 1),
      R"(`k` quarter turns, from the first of the axes towards the second.

>>> ts.rot90([[1, 2], [3, 4]]).tolist()
[[2, 4], [1, 3]])");
}

void bind_broadcasts(nb::module_& m) {
  m.def(
      "broadcast_to",
      [](const ArrayLike& x, const ShapeLike& shape) {
        return broadcast_to(tensor_from(x), shape_from(shape));
      },
      "x"_a, "shape"_a, R"(Repeats x along new leading axes and along axes of extent 1. The view is read-only.

>>> ts.broadcast_to(ts.asarray([1, 2]), (2, 2)).tolist()
[[1, 2], [1, 2]])");
  m.def(
      "broadcast_arrays",
      [](const nb::args& arrays) { return tuple_of(broadcast_arrays(tensors_from(arrays))); },
      nb::sig("def broadcast_arrays(*arrays: numpy.typing.ArrayLike) -> tuple[Tensor, ...]"),
      R"(Views of the tensors, in the shape that they broadcast to.

>>> [x.shape for x in ts.broadcast_arrays(ts.zeros((2, 1)), ts.zeros(3))]
[(2, 3), (2, 3)])");
  m.def(
      "broadcast_shapes",
      [](const nb::args& given) {
        std::vector<Shape> shapes(given.size());
        for (std::size_t i = 0; i < shapes.size(); ++i) {
          ShapeLike shape;
          if (!nb::try_cast(given[i], shape))
            throw TypeError("broadcast_shapes: a shape is a tuple of integers");
          shapes[i] = shape_from(shape);
        }
        return nb::tuple(nb::cast(broadcast_shapes(shapes)));
      },
      nb::sig("def broadcast_shapes(*shapes: int | collections.abc.Sequence[int]) -> tuple[int, ...]"),
      R"(The shape that tensors of these shapes broadcast to.

>>> ts.broadcast_shapes((2, 1), (3,))
(2, 3))");
}

}  // namespace

void bind_views(nb::module_& m) {
  bind_axis_order(m);
  bind_broadcasts(m);
  m.def("reshape", &reshaped, "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none(),
        R"(The elements in row-major order, in a new shape. One extent may be -1.

It is a view wherever NumPy's would be. With `copy=True` it never is, and with `copy=False` it must be.

>>> ts.reshape(ts.zeros((2, 6)), (-1, 4)).shape
(3, 4))");
  m.def(
      "squeeze",
      [](const ArrayLike& x, const Axes& axis) { return squeeze(tensor_from(x), axis_list(axis)); }, "x"_a,
      "axis"_a = nb::none(), R"(Drops the given axes of extent 1, or all of them.

>>> ts.squeeze(ts.zeros((1, 3, 1)), axis=0).shape
(3, 1))");
  m.def(
      "expand_dims",
      [](const ArrayLike& x, const AxisList& axis) { return expand_axes(tensor_from(x), axis_list(axis)); },
      "x"_a, "axis"_a = 0, R"(Inserts axes of extent 1, which are numbered as in the result.

>>> ts.expand_dims(ts.zeros(3), axis=-1).shape
(3, 1))");
  m.def(
      "unstack", [](const ArrayLike& x, int axis) { return tuple_of(unstack(tensor_from(x), axis)); }, "x"_a,
      "axis"_a = 0, R"(A view for each position along the axis.

>>> [column.tolist() for column in ts.unstack([[1, 2], [3, 4]], axis=1)]
[[1, 3], [2, 4]])");
  bind_split(m, "split", &split,
             R"(Views of the pieces between positions, or of a number of pieces of one length.

>>> [piece.tolist() for piece in ts.split([1, 2, 3], [1])]
[[1], [2, 3]])");
  bind_split(m, "array_split", &array_split, R"(Like `split`, but the first pieces may be longer by 1.

>>> [piece.tolist() for piece in ts.array_split([1, 2, 3], 2)]
[[1, 2], [3]])");
  m.def("may_share_memory", &may_share_memory, "a"_a, "b"_a,
        R"(Whether both are one tensor or its views, so that an assignment to one may change the other.

>>> x = ts.zeros(4)
>>> ts.may_share_memory(x, x[1:]), ts.may_share_memory(x, x + 0)
(True, False))");
  tensor_class()
      .def_prop_ro("T", &transpose, "The axes in reverse order.")
      .def_prop_ro("mT", &matrix_transpose, "The last two axes exchanged.");
}

}  // namespace tensel::python
