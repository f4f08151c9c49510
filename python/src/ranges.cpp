// Ranges, triangles and grids in Python.
#include "arguments.h"

namespace tensel::python {
namespace {

using DTypeOrNone = std::optional<DTypeLike>;

Tensor range(const ArrayLike& start, const std::optional<ArrayLike>& stop, const ArrayLike& step,
             const DTypeOrNone& dtype, const DeviceLike& device) {
  const Scalar first = scalar_from("arange", start);
  return arange(stop ? first : std::int64_t{0}, stop ? scalar_from("arange", *stop) : first,
                scalar_from("arange", step), optional_dtype_from(dtype), device_from(device));
}

Tensor spaced(double start, double stop, std::int64_t num, bool endpoint, const DTypeOrNone& dtype,
              const DeviceLike& device) {
  return without_gil([&, type = dtype_or_float(dtype)] {
    return linspace(start, stop, num, endpoint, type, device_from(device));
  });
}

Tensor identity(std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k,
                const DTypeOrNone& dtype, const DeviceLike& device) {
  return eye(rows, columns.value_or(rows), k, dtype_or_float(dtype), device_from(device));
}

TensorTuple grids(const nb::args& arrays, std::string_view indexing) {
  if (indexing != "xy" && indexing != "ij")
    throw ValueError("meshgrid: indexing is 'xy' or 'ij', not '" + std::string(indexing) + "'");
  return tuple_of(meshgrid(tensors_from(arrays), indexing == "xy"));
}

void bind_by_diagonal(nb::module_& m, const char* name, decltype(tril)* function, const char* doc) {
  m.def(
      name, [function](const ArrayLike& x, std::int64_t k) { return function(tensor_from(x), k); }, "x"_a,
      "k"_a = 0, doc);
}

}  // namespace

void bind_ranges(nb::module_& m) {
  const auto dtype = "dtype"_a = nb::none();
  const auto device = "device"_a = nb::none();
  m.def("arange", &range, "start"_a, "stop"_a = nb::none(), "step"_a = 1, dtype, device,
        R"(From `start` up to but not including `stop`; with one number, from 0 up to that.

Without a dtype, integers give int64 and floats give float32.

>>> ts.arange(1, 8, 3).tolist()
[1, 4, 7])");
  m.def("linspace", &spaced, "start"_a, "stop"_a, "num"_a = 50, "endpoint"_a = true, nb::kw_only(), dtype,
        device,
        R"(`num` evenly spaced values, by default float32.

>>> ts.linspace(0, 1, 5).tolist()
[0.0, 0.25, 0.5, 0.75, 1.0])");
  m.def("eye", &identity, "n_rows"_a, "n_cols"_a = nb::none(), "k"_a = 0, dtype, device,
        R"(A matrix with ones on the diagonal that is `k` above the main one.

>>> ts.eye(2, 3, k=1).tolist()
[[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]])");
  bind_by_diagonal(m, "tril", &tril, R"(Each matrix in the last two axes, with zeros above diagonal `k`.

>>> ts.tril([[1, 2], [3, 4]]).tolist()
[[1, 0], [3, 4]])");
  bind_by_diagonal(m, "triu", &triu, R"(Each matrix in the last two axes, with zeros below diagonal `k`.

>>> ts.triu([[1, 2], [3, 4]], k=1).tolist()
[[0, 2], [0, 0]])");
  bind_by_diagonal(m, "diag", &diag,
                   R"(The matrix that has a vector on diagonal `k`, or that diagonal of a matrix.

>>> ts.diag([1, 2]).tolist()
[[1, 0], [0, 2]])");
  m.def(
      "meshgrid", &grids, "arrays"_a, "indexing"_a = "xy",
      nb::sig("def meshgrid(*arrays: numpy.typing.ArrayLike, indexing: str = 'xy') -> tuple[Tensor, ...]"),
      R"(Each vector along an axis of its own, repeated along the others. 'xy' exchanges the first two axes; 'ij' does not.

>>> [grid.tolist() for grid in ts.meshgrid([1, 2], [7])]
[[[1, 2]], [[7, 7]]])");
}

}  // namespace tensel::python
