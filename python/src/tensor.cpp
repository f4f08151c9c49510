// The Tensor class: its properties, and its data's way to the host.
#include "sizes.h"

namespace tensel::python {
namespace {

nb::object item(const Tensor& tensor) {
  return nb::cast(without_gil([&] { return tensor.item(); }));
}

nb::object as_index(const Tensor& tensor) {
  const DTypeKind kind = kind_of(tensor.dtype());
  if (tensor.ndim() != 0 || kind == DTypeKind::floating || kind == DTypeKind::boolean)
    throw TypeError("only a 0-d tensor of an integer type can stand for an integer");
  return item(tensor);
}

nb::bool_ holds_value(nb::handle_t<Tensor> self, const ArrayLike& value) {
  return nb::bool_(item(any(elementwise("equal", operands_from(std::array<nb::handle, 2>{self, value})))));
}

/// A scalar is a key by its value, so that `set(x)` and counting in a dict work.
Py_hash_t hash_of(nb::pointer_and_handle<Tensor> self) {
  return self.p->is_scalar() ? nb::hash(item(*self.p)) : PyBaseObject_Type.tp_hash(self.h.ptr());
}

nb::bytes storage_bytes(const Tensor& tensor) {
  without_gil([&] { eval(tensor); });
  nb::bytes bytes(nullptr, tensor.storage_size());
  const Bytes memory(bytes);
  without_gil([&] { tensor.read_storage(memory.span()); });
  return bytes;
}

std::int64_t first_extent(const Tensor& tensor) {
  if (tensor.ndim() == 0) throw TypeError("a 0-d tensor has no length; use item()");
  // Python makes a plain integer of a length.
  return nb::cast<std::int64_t>(shown_size(tensor.shape().front()).attr("__int__")());
}

nb::typed<nb::iterator, Tensor> rows(nb::pointer_and_handle<Tensor> self) {
  const nb::dict builtins = nb::builtins();
  return nb::iter(builtins["map"](self.h.attr("__getitem__"), builtins["range"](first_extent(*self.p))));
}

nb::typed<nb::tuple, int, nb::ellipsis> shape_of(const Tensor& tensor) {
  nb::list extents;
  for (const std::int64_t extent : tensor.shape()) extents.append(shown_size(extent));
  return nb::tuple(extents);
}

}  // namespace

void bind_tensor(nb::module_& m) {
  nb::class_<Tensor> tensor(m, "Tensor",
                            R"(A lazy value on a device. It is computed when it is read or passed to `eval`.

>>> np.asarray(ts.asarray([[1, 2], [3, 4]])[:, ::-1] * 10)
array([[20, 10],
       [40, 30]]))");
  tensor.def_prop_ro("shape", &shape_of)
      .def_prop_ro("ndim", &Tensor::ndim)
      .def_prop_ro(
          "size", [](const Tensor& self) { return shown_size(self.size()); }, "The number of elements.")
      .def_prop_ro("dtype", [](const Tensor& self) { return to_python(self.dtype()); })
      .def_prop_ro("itemsize", [](const Tensor& self) { return size_of(self.dtype()); })
      .def_prop_ro(
          "nbytes", [](const Tensor& self) { return shown_size(self.size() * size_of(self.dtype())); },
          "The bytes of the elements, without a layout's padding.")
      .def_prop_ro("layout", [](const Tensor& self) { return self.layout(); })
      .def_prop_ro("device", &Tensor::device)
      .def("item", &item, nb::sig("def item(self) -> typing.Any"), "The only element, as a Python number.")
      .def(
          "tolist", [](const Tensor& self) { return to_numpy(self).attr("tolist")(); },
          nb::sig("def tolist(self) -> typing.Any"), "The elements, as nested lists.")
      .def(
          "tobytes", [](const Tensor& self) { return nb::bytes(to_numpy(self).attr("tobytes")()); },
          "The elements in row-major order.")
      .def("storage_bytes", &storage_bytes, "The storage in this tensor's layout, with the padding as zeros.")
      .def("__bool__", [](const Tensor& self) { return nb::bool_(item(self)); })
      .def("__int__", [](const Tensor& self) { return nb::int_(item(self)); })
      .def("__float__", [](const Tensor& self) { return nb::float_(item(self)); })
      .def(
          "__complex__", [](const Tensor& self) { return nb::builtins()["complex"](item(self)); },
          nb::sig("def __complex__(self) -> complex"))
      .def(
          "__round__",
          [](const Tensor& self, std::optional<int> digits) {
            return nb::builtins()["round"](item(self), digits);
          },
          "ndigits"_a = nb::none(), nb::sig("def __round__(self, ndigits: int | None = None) -> typing.Any"))
      .def("__index__", &as_index, nb::sig("def __index__(self) -> int"))
      .def("__hash__", &hash_of)
      .def("__len__", &first_extent)
      .def("__iter__", &rows)
      .def("__contains__", &holds_value);
  m.attr("max_rank") = max_rank;

  const nb::class_<TracedNumber, Tensor> traced_number(
      m, "TracedNumber", "Stands for a Python number that was passed to a compiled function.");

  m.def(
      "eval",
      [](const nb::args& given) {
        Tensors tensors;
        if (!nb::try_cast(given, tensors)) throw TypeError("eval: every argument must be a tensor");
        without_gil([&] { eval(tensors); });
      },
      nb::sig("def eval(*tensors: Tensor) -> None"),
      R"(Evaluates each tensor into its layout on the device, without waiting.

>>> y = ts.ones(3) + 1
>>> ts.eval(y))");
}

}  // namespace tensel::python
