// Tensors as text, in NumPy's format and under its print options.
#include "arguments.h"

namespace tensel::python {
namespace {

std::int64_t print_option(const char* name) {
  return nb::cast<std::int64_t>(numpy().attr("get_printoptions")()[name]);
}

bool is_summarized(const Tensor& x) {
  return nb::int_(x.size()) > numpy().attr("get_printoptions")()["threshold"];
}

/// Downloads only the elements that are shown. A lazy tensor stays lazy, so printing does not change what is
/// fused.
nb::str elements(const Tensor& x, std::string_view separator, std::string_view prefix) {
  Tensor shown = x;
  const bool summarized = is_summarized(x);
  const std::int64_t edge = print_option("edgeitems");
  std::vector<int> shortened;
  for (int axis = 0; summarized && axis < x.ndim(); ++axis) {
    if (x.shape()[axis] <= 2 * edge) continue;
    // Both ends, and one element between them for the dots to replace.
    shown = slice_axis(roll(shown, {edge}, std::vector{axis}), axis, {.stop = 2 * edge + 1});
    shortened.push_back(axis);
  }
  nb::object array = to_numpy(copy(shown));
  for (const int axis : shortened) array = numpy().attr("roll")(array, -edge, axis);
  if (x.ndim() == 0 && prefix.empty()) return nb::str(array);
  return nb::str(numpy().attr("array2string")(array, "separator"_a = separator, "prefix"_a = prefix,
                                              "threshold"_a = summarized ? 0 : x.size()));
}

nb::str describe(nb::pointer_and_handle<Tensor> self) {
  const Tensor& x = *self.p;
  bool shows_shape = x.size() == 0 || is_summarized(x);
  nb::str values;
  try {
    values = elements(x, ", ", "Tensor(");
  } catch (const Error& error) {
    // A debugger or a traced function may print what has no value.
    const std::string_view message = error.what();
    values = nb::str("<{}>").format(message.substr(0, message.find(';')));
    shows_shape = true;
  }
  const nb::str shape = nb::str(shows_shape ? ", shape={}" : "").format(self.h.attr("shape"));
  const std::string layout = x.layout() == Layout() ? "" : ", layout=" + to_string(x.layout());
  return nb::str("Tensor({}{}, dtype={}, device='{}'{})")
      .format(values, shape, name_of(x.dtype()), x.device().id(), layout);
}

nb::str plain(nb::pointer_and_handle<Tensor> self) {
  try {
    return elements(*self.p, " ", "");
  } catch (const ValueError&) {
    return describe(self);
  }
}

nb::str formatted(nb::pointer_and_handle<Tensor> self, const nb::str& specification) {
  if (nb::len(specification) == 0) return plain(self);
  return nb::str(nb::builtins()["format"](to_numpy(*self.p), specification));
}

}  // namespace

void bind_printing() {
  tensor_class().def("__repr__", &describe).def("__str__", &plain).def("__format__", &formatted);
}

}  // namespace tensel::python
