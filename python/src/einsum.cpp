// Matrix products and other contractions in Python.
#include <nanobind/stl/pair.h>

#include "arguments.h"

namespace tensel::python {
namespace {

Tensors pair_from(const ArrayLike& a, const ArrayLike& b) { return tensors_from(nb::make_tuple(a, b)); }

Tensor multiply_matrices(const ArrayLike& a, const ArrayLike& b) {
  const Tensors x = pair_from(a, b);
  return matmul(x[0], x[1]);
}

Tensor contracted(const ArrayLike& a, const ArrayLike& b,
                  const std::variant<int, std::pair<AxisList, AxisList>>& axes) {
  const Tensors x = pair_from(a, b);
  if (const int* count = std::get_if<int>(&axes)) return tensordot(x[0], x[1], *count);
  const auto& [first, second] = std::get<1>(axes);
  return tensordot(x[0], x[1], axis_list(first), axis_list(second));
}

void bind_product(nb::module_& m, const char* name, decltype(dot)* product, const char* doc) {
  m.def(
      name,
      [product](const ArrayLike& a, const ArrayLike& b) {
        const Tensors x = pair_from(a, b);
        return product(x[0], x[1]);
      },
      "x1"_a, "x2"_a, doc);
}

void bind_matmul(nb::module_& m) {
  m.def("matmul", &multiply_matrices, "x1"_a, "x2"_a,
        R"(The matrix product over the last two axes, also written `x1 @ x2`.

The other axes broadcast. A vector counts as a row on the left and as a column on the right. Integers wrap, and
float16 accumulates in float32.

>>> ts.matmul(ts.asarray([[1, 2], [3, 4]]), ts.asarray([10, 1])).tolist()
[12, 34])");
  tensor_class()
      .def("__matmul__", &multiply_matrices, nb::is_operator())
      .def(
          "__rmatmul__", [](const ArrayLike& b, const ArrayLike& a) { return multiply_matrices(a, b); },
          nb::is_operator());
}

}  // namespace

void bind_einsum(nb::module_& m) {
  bind_matmul(m);
  m.def(
      "einsum",
      [](std::string_view subscripts, const nb::args& operands, nb::handle /*optimize*/) {
        return einsum(subscripts, tensors_from(operands));
      },
      "subscripts"_a, "operands"_a, "optimize"_a.none() = true,
      nb::sig("def einsum(subscripts: str, *operands: numpy.typing.ArrayLike, optimize: object = True) -> "
              "Tensor"),
      R"(Sums of products in NumPy's notation, with ellipses, repeated letters and an implied result.

Operands are always contracted two at a time, the pair that shrinks the data most first, whatever `optimize` says.

>>> ts.einsum("ij,j->i", [[1, 2], [3, 4]], [10, 1]).tolist()
[12, 34])");
  m.def("tensordot", &contracted, "x1"_a, "x2"_a, "axes"_a = 2,
        R"(Contracts the last `axes` axes of x1 with the first of x2, or those in a pair of lists.

>>> ts.tensordot(ts.ones((2, 3, 4)), ts.ones((3, 5)), axes=([1], [0])).shape
(2, 4, 5))");
  m.def(
      "vecdot",
      [](const ArrayLike& a, const ArrayLike& b, int axis) {
        const Tensors x = pair_from(a, b);
        return vecdot(x[0], x[1], axis);
      },
      "x1"_a, "x2"_a, nb::kw_only(), "axis"_a = -1, R"(Dot products along an axis. The other axes broadcast.

>>> ts.vecdot([[1, 2], [3, 4]], [10, 1]).tolist()
[12, 34])");
  bind_product(m, "dot", &dot,
               R"(Contracts the last axis of x1 with the last but one of x2, or with its only one.

>>> ts.dot([1, 2], [3, 4]).item()
11)");
  bind_product(m, "outer", &outer, R"(Every product of an element of x1 and one of x2, as a matrix.

>>> ts.outer([1, 2], [3, 4]).tolist()
[[3, 4], [6, 8]])");
}

}  // namespace tensel::python
