// The functions that NumPy's arrays also have as methods.
#include "arguments.h"

namespace tensel::python {
namespace {

/// A method that passes the tensor, and whatever else it is given, to the module's function.
void forward(nb::module_& m, const std::string& name, const std::string& result = "Tensor") {
  const std::string signature =
      "def " + name + "(self, *args: typing.Any, **kwargs: typing.Any) -> " + result;
  // The module owns the function. A second owner here would make a cycle that the collector cannot see.
  const nb::handle function = m.attr(name.c_str()).ptr();
  tensor_class().def(
      name.c_str(),
      [function](nb::handle self, const nb::args& args, const nb::kwargs& kwargs) {
        // Unpacking with * and ** would copy both.
        PyObject* result = PyObject_Call(function.ptr(), (nb::make_tuple(self) + args).ptr(), kwargs.ptr());
        if (result == nullptr) throw nb::python_error();
        return nb::steal(result);
      },
      nb::sig(signature.c_str()), ("The same as `" + name + "(self, ...)`.").c_str());
}

/// For `x.reshape(2, 3)` beside `x.reshape((2, 3))`.
void forward_spread(nb::module_& m, const std::string& name, const char* function_name) {
  const std::string signature =
      "def " + name +
      "(self, *args: int | collections.abc.Sequence[int] | None, **kwargs: typing.Any) -> Tensor";
  const nb::handle function = m.attr(function_name).ptr();
  tensor_class().def(
      name.c_str(),
      [function](nb::handle self, const nb::args& args, const nb::kwargs& kwargs) {
        return args.size() > 1 ? function(self, args, **kwargs) : function(self, *args, **kwargs);
      },
      nb::sig(signature.c_str()),
      ("The same as `" + std::string(function_name) + "(self, ...)`. The numbers need not be in a tuple.")
          .c_str());
}

}  // namespace

void bind_methods(nb::module_& m) {
  for (const char* name :
       {"all",     "any",          "argmax",   "argmin", "argsort", "astype",   "clip", "conj",      "copy",
        "cumprod", "cumsum",       "diagonal", "dot",    "max",     "mean",     "min",  "prod",      "repeat",
        "round",   "searchsorted", "squeeze",  "std",    "sum",     "swapaxes", "take", "to_device", "var"}) {
    forward(m, name);
  }
  forward(m, "nonzero", "tuple[Tensor, ...]");
  forward_spread(m, "reshape", "reshape");
  forward_spread(m, "transpose", "permute_dims");
  tensor_class()
      .def(
          "ravel", [](const Tensor& self) { return ravel(self); },
          "The elements as a vector. It is a view where they lie in order with no gaps.")
      .def(
          "flatten", [](const Tensor& self) { return reshape(Tensor(self.node()), {self.size()}); },
          "The elements as a new vector.")
      .def(
          "fill", [](nb::handle self, const ArrayLike& value) { self[nb::ellipsis()] = value; }, "value"_a,
          "Assigns the value to every element.")
      .def(
          "sort", [](const Tensor& self, int axis) { assign(self, sort(self, axis)); }, "axis"_a = -1,
          "Sorts in place.")
      .def_prop_ro("real", [](const Tensor& self) { return self; })
      .def_prop_ro("imag", [](const Tensor& self) { return imag(self); });
}

}  // namespace tensel::python
