// Scans in Python.
#include "bindings.h"

namespace tensel::python {
namespace {

void bind_scan(nb::module_& m, const char* name, decltype(cumsum)* scan, const std::string& summary,
               const std::string& example) {
  const std::string doc = summary + R"( along an axis, or over the flattened tensor.

With `exclusive`, each result leaves its own element out. `dtype` is the type to compute in; by default sums
and products of integers are 64-bit, as in NumPy.

>>> ts.)" + name + "(ts.asarray([2, 1, 3])).tolist()\n" +
                          example;
  m.def(
      name,
      [scan](const ArrayLike& x, std::optional<int> axis, bool exclusive, bool reverse,
             const std::optional<DTypeLike>& dtype) {
        return scan(tensor_from(x), axis, {exclusive, reverse, optional_dtype_from(dtype)});
      },
      "x"_a, "axis"_a = nb::none(), nb::kw_only(), "exclusive"_a = false, "reverse"_a = false,
      "dtype"_a = nb::none(), doc.c_str());
}

void bind_cumulative(nb::module_& m, const char* name, decltype(cumulative_sum)* scan, const char* doc) {
  m.def(
      name,
      [scan](const ArrayLike& x, std::optional<int> axis, const std::optional<DTypeLike>& dtype,
             bool initial) { return scan(tensor_from(x), axis, optional_dtype_from(dtype), initial); },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), "dtype"_a = nb::none(), "include_initial"_a = false, doc);
}

}  // namespace

void bind_scans(nb::module_& m) {
  bind_scan(m, "cumsum", &cumsum, "Running sums", "[2, 3, 6]");
  bind_scan(m, "cumprod", &cumprod, "Running products", "[2, 2, 6]");
  bind_scan(m, "cummax", &cummax, "Running maxima", "[2, 2, 3]");
  bind_scan(m, "cummin", &cummin, "Running minima", "[2, 1, 1]");
  bind_cumulative(m, "cumulative_sum", &cumulative_sum,
                  R"(Running sums along an axis, which a vector need not name.

>>> ts.cumulative_sum([2, 1, 3], include_initial=True).tolist()
[0, 2, 3, 6])");
  bind_cumulative(m, "cumulative_prod", &cumulative_prod,
                  R"(Running products along an axis, which a vector need not name.

>>> ts.cumulative_prod([2, 1, 3], include_initial=True).tolist()
[1, 2, 2, 6])");
}

}  // namespace tensel::python
