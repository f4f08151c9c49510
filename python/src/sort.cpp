// Sorting, scattering and searching in Python.
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <functional>

#include "arguments.h"
#include "sizes.h"

namespace tensel::python {
namespace {

/// An instance of a class in _results.py.
nb::object named_tuple(const char* name, const Tensors& fields) {
  return nb::module_::import_("tensel._results").attr(name)(*nb::cast(fields));
}

/// An empty list has no integers to take its type from.
Tensor indices_for(const Tensor& x, const ArrayLike& indices) {
  const Tensor given = tensor_from(indices, x.device());
  return given.size() == 0 ? astype(given, DType::int64) : given;
}

/// Python's own numbers go straight to the type of x.
Operand values_for(const Tensor& x, const ArrayLike& values) {
  if (const std::optional<Scalar> number = number_from(values)) return *number;
  return tensor_from(values, x.device(), x.dtype());
}

template <class Choice>
Choice choose(std::string_view keyword, std::string_view given,
              std::initializer_list<std::string_view> names) {
  const auto* const found = std::ranges::find(names, given);
  if (found != names.end()) return static_cast<Choice>(found - names.begin());
  std::string message = std::string(keyword) + " is '" + std::string(given) + "', but must be one of:";
  for (const std::string_view name : names) message.append(" '").append(name).append("'");
  throw ValueError(message);
}

Scatter scatter_from(std::string_view how) {
  return choose<Scatter>("scatter: how", how, {"put", "add", "multiply", "minimum", "maximum"});
}

Tensor scattered(const ArrayLike& x, const ArrayLike& indices, const ArrayLike& values,
                 std::optional<int> axis, std::string_view how) {
  const Tensor base = tensor_from(x);
  const Tensor places = indices_for(base, indices);
  return axis ? scatter(base, places, values_for(base, values), *axis, scatter_from(how))
              : scatter_flat(base, places, values_for(base, values), scatter_from(how));
}

void bind_sorts(nb::module_& m) {
  const auto bind = [&](const char* name, decltype(sort)* function, const char* doc) {
    m.def(
        name,
        [function](const ArrayLike& x, std::optional<int> axis, const std::optional<std::string>& /*kind*/,
                   bool descending, std::optional<bool> /*stable*/) {
          const Tensor given = tensor_from(x);
          return function(axis ? given : reshape(given, {given.size()}), axis.value_or(0), {descending});
        },
        "x"_a, "axis"_a.none() = -1, "kind"_a = nb::none(), nb::kw_only(), "descending"_a = false,
        "stable"_a.none() = true, doc);
  };
  bind("sort", &sort, R"(A sorted copy, along an axis or with None flattened. NaN is last in either direction.

Every sort is stable, whatever `kind` and `stable` say.

>>> ts.sort(ts.asarray([3, 1, 2]), descending=True).tolist()
[3, 2, 1])");
  bind("argsort", &argsort,
       R"(The positions that put x in the order of `sort`. Equal elements keep their order.

>>> ts.argsort(ts.asarray([3, 1, 3])).tolist()
[1, 0, 2])");
  m.def(
      "topk",
      [](const ArrayLike& x, std::int64_t k, int axis, bool largest) {
        const TopK top = topk(tensor_from(x), k, axis, largest);
        return named_tuple("TopKResult", {top.values, top.indices});
      },
      "x"_a, "k"_a, "axis"_a = -1, nb::kw_only(), "largest"_a = true,
      nb::sig("def topk(x: numpy.typing.ArrayLike, k: int, axis: int = -1, *, largest: bool = True) -> "
              "tensel._results.TopKResult"),
      R"(The k largest or smallest elements, in order, and their positions. Ties go to the earliest.

>>> [part.tolist() for part in ts.topk(ts.asarray([5, 9, 1, 7]), 2)]
[[9, 7], [1, 3]])");
}

void bind_scatters(nb::module_& m) {
  m.def("scatter", &scattered, "x"_a, "indices"_a, "values"_a, "axis"_a = nb::none(), nb::kw_only(),
        "how"_a = "put",
        R"(A copy of x with the values at the indices: along an axis, or at flat positions.

`how` is "put", where the last of equal indices wins, or "add", "multiply", "minimum" or "maximum".

>>> ts.scatter(ts.asarray([0, 0, 0]), [2, 0, 2], [5, 6, 7]).tolist()
[6, 0, 7])");
  m.def(
      "scatter_add",
      [](const ArrayLike& x, const ArrayLike& indices, const ArrayLike& values, std::optional<int> axis) {
        return scattered(x, indices, values, axis, "add");
      },
      "x"_a, "indices"_a, "values"_a, "axis"_a = nb::none(),
      R"(`scatter` with how="add". Every run gives the same bits.

>>> ts.scatter_add(ts.asarray([1, 1, 1]), [2, 0, 2], [5, 6, 7]).tolist()
[7, 1, 13])");
  m.def(
      "scatter_rows",
      [](const ArrayLike& x, const ArrayLike& indices, const ArrayLike& values, std::string_view how) {
        const Tensor base = tensor_from(x);
        return scatter_rows(base, indices_for(base, indices), values_for(base, values), scatter_from(how));
      },
      "x"_a, "indices"_a, "values"_a, nb::kw_only(), "how"_a = "put",
      R"(`scatter` of whole rows: a copy of x after `x[indices] = values`, or after `np.add.at(x, indices, values)`.

>>> ts.scatter_rows(ts.asarray([[0, 0], [1, 1]]), [1, 1], [[1, 2], [3, 4]], how="add").tolist()
[[0, 0], [5, 7]])");
  m.def(
      "put",
      [](const Tensor& x, const ArrayLike& indices, const ArrayLike& values) {
        without_gil(std::bind_front(&put, x, indices_for(x, indices), values_for(x, values)));
      },
      "x"_a, "indices"_a, "values"_a, R"(Assigns the values to x at flat positions.

>>> x = ts.asarray([0, 0, 0])
>>> ts.put(x, [2, 0], [5, 6])
>>> x.tolist()
[6, 0, 5])");
  m.def(
      "put_along_axis",
      [](const Tensor& x, const ArrayLike& indices, const ArrayLike& values, int axis) {
        without_gil(
            std::bind_front(&put_along_axis, x, indices_for(x, indices), values_for(x, values), axis));
      },
      "x"_a, "indices"_a, "values"_a, "axis"_a, R"(Assigns the values to x at positions along an axis.

>>> x = ts.asarray([[0, 0], [0, 0]])
>>> ts.put_along_axis(x, [[1], [0]], 7, 1)
>>> x.tolist()
[[0, 7], [7, 0]])");
}

void bind_searches(nb::module_& m) {
  m.def(
      "argwhere", [](const ArrayLike& x) { return without_gil(std::bind_front(&argwhere, tensor_from(x))); },
      "x"_a,
      R"(A row of coordinates for each element that is not zero. Waits for their number.

>>> ts.argwhere(ts.asarray([[0, 4], [5, 0]])).tolist()
[[0, 1], [1, 0]])");
  m.def(
      "nonzero",
      [](const ArrayLike& x) {
        const Tensor given = tensor_from(x);
        return tuple_of(without_gil([&] { return nonzero(given); }));
      },
      "x"_a, R"(For each axis, the coordinates of the elements that are not zero. Waits for their number.

>>> [axis.tolist() for axis in ts.nonzero(ts.asarray([[0, 4], [5, 0]]))]
[[0, 1], [1, 0]])");
  m.def(
      "flatnonzero",
      [](const ArrayLike& x) { return without_gil(std::bind_front(&flatnonzero, tensor_from(x))); }, "x"_a,
      R"(The flat positions of the elements that are not zero. Waits for their number.

>>> ts.flatnonzero(ts.asarray([[0, 4], [5, 0]])).tolist()
[1, 2])");
  m.def(
      "compress",
      [](const ArrayLike& condition, const ArrayLike& x, std::optional<int> axis) {
        const OptionalDevice device = device_among(std::array<nb::handle, 2>{x, condition});
        return without_gil(
            std::bind_front(&compress, tensor_from(condition, device), tensor_from(x, device), axis));
      },
      "condition"_a, "x"_a, "axis"_a = nb::none(),
      R"(The slices along an axis, or the elements, where a 1-d condition holds. Waits for their number.

>>> ts.compress([True, False, True], ts.asarray([4, 5, 6])).tolist()
[4, 6])");
  m.def(
      "searchsorted",
      [](const ArrayLike& x1, const ArrayLike& x2, std::string_view side, const OptionalArray& sorter) {
        const Tensor sorted = tensor_from(x1, device_among(std::array<nb::handle, 2>{x1, x2}));
        return searchsorted(sorted, operand_beside(sorted, x2),
                            choose<Side>("searchsorted: side", side, {"left", "right"}),
                            tensor_beside(sorted, sorter));
      },
      "x1"_a, "x2"_a, "side"_a = "left", "sorter"_a = nb::none(),
      R"(Where each of x2 would go in the sorted 1-d x1, on that side of its equals.

>>> ts.searchsorted(ts.asarray([1, 3, 3, 8]), [3, 5], side="right").tolist()
[3, 3])");
  m.def(
      "isin",
      [](const ArrayLike& x1, const ArrayLike& x2, bool invert) {
        const std::vector<Operand> operands = operands_from(std::array<nb::handle, 2>{x1, x2});
        const Tensor found = isin(operands[0], operands[1]);
        return invert ? ~found : found;
      },
      "x1"_a, "x2"_a, nb::kw_only(), "invert"_a = false, R"(Whether each of x1 equals any of x2.

>>> ts.isin(ts.asarray([1, 2, 3]), [3, 1]).tolist()
[True, False, True])");
}

nb::object unique(const ArrayLike& x, bool with_index, bool with_inverse, bool with_counts, bool equal_nan) {
  const Tensor given = tensor_from(x);
  const Tensors parts = without_gil([&] {
    if (!with_index && !with_inverse) {
      const auto [values, counts] = unique_counts(given, equal_nan);
      return with_counts ? Tensors{values, counts} : Tensors{values};
    }
    const Unique all = unique_all(given, equal_nan);
    Tensors chosen{all.values};
    if (with_index) chosen.push_back(all.indices);
    if (with_inverse) chosen.push_back(all.inverse_indices);
    if (with_counts) chosen.push_back(all.counts);
    return chosen;
  });
  return parts.size() == 1 ? nb::cast(parts[0]) : nb::tuple(nb::cast(parts));
}

void bind_sets(nb::module_& m) {
  m.def(
      "unique_values",
      [](const ArrayLike& x) { return without_gil(std::bind_front(&unique_values, tensor_from(x), false)); },
      "x"_a, R"(The different values of x, in rising order. Each NaN is a value of its own.

>>> ts.unique_values(ts.asarray([4, 2, 4])).tolist()
[2, 4])");
  m.def(
      "unique_counts",
      [](const ArrayLike& x) {
        const auto [values, counts] = without_gil(std::bind_front(&unique_counts, tensor_from(x), false));
        return named_tuple("UniqueCountsResult", {values, counts});
      },
      "x"_a, nb::sig("def unique_counts(x: numpy.typing.ArrayLike) -> tensel._results.UniqueCountsResult"),
      R"(The values of `unique_values`, and how often each occurs.

>>> ts.unique_counts(ts.asarray([4, 2, 4])).counts.tolist()
[1, 2])");
  m.def(
      "unique_inverse",
      [](const ArrayLike& x) {
        const auto [values, inverse] = without_gil(std::bind_front(&unique_inverse, tensor_from(x)));
        return named_tuple("UniqueInverseResult", {values, inverse});
      },
      "x"_a, nb::sig("def unique_inverse(x: numpy.typing.ArrayLike) -> tensel._results.UniqueInverseResult"),
      R"(The values of `unique_values`, and each element's position among them.

>>> ts.unique_inverse(ts.asarray([4, 2, 4])).inverse_indices.tolist()
[1, 0, 1])");
  m.def(
      "unique_all",
      [](const ArrayLike& x) {
        const Unique all = without_gil(std::bind_front(&unique_all, tensor_from(x), false));
        return named_tuple("UniqueAllResult", {all.values, all.indices, all.inverse_indices, all.counts});
      },
      "x"_a, nb::sig("def unique_all(x: numpy.typing.ArrayLike) -> tensel._results.UniqueAllResult"),
      R"(The values of `unique_values`, where each first occurs, the inverse indices and the counts.

>>> ts.unique_all(ts.asarray([4, 2, 4])).indices.tolist()
[1, 0])");
  m.def(
      "unique",
      [](const ArrayLike& x, bool with_index, bool with_inverse, bool with_counts,
         bool equal_nan) -> nb::typed<nb::object, nb::any> {
        return unique(x, with_index, with_inverse, with_counts, equal_nan);
      },
      "x"_a, "return_index"_a = false, "return_inverse"_a = false, "return_counts"_a = false, nb::kw_only(),
      "equal_nan"_a = true, R"(NumPy's `unique`, of the flattened tensor.

>>> [part.tolist() for part in ts.unique(ts.asarray([4, 2, 4]), return_counts=True)]
[[2, 4], [1, 2]])");
}

void bind_histograms(nb::module_& m) {
  m.def(
      "bincount",
      [](const ArrayLike& x, const OptionalArray& weights, std::int64_t minlength) {
        const Tensor given = tensor_from(x);
        return without_gil(std::bind_front(&bincount, given, tensor_beside(given, weights), minlength));
      },
      "x"_a, "weights"_a = nb::none(), "minlength"_a = 0,
      R"(How often each number from 0 up to the largest occurs, or the sum of its weights.

>>> ts.bincount(ts.asarray([1, 3, 1])).tolist()
[0, 2, 0, 1])");
  m.def(
      "histogram",
      [](const ArrayLike& x, const ArrayLike& bins, const std::optional<std::pair<double, double>>& range,
         bool density, const OptionalArray& weights) {
        const Tensor given = tensor_from(x);
        HistogramOptions options{{}, range, tensor_beside(given, weights), density};
        if (!nb::try_cast(argument_array(bins).attr("tolist")(), options.bins))
          throw TypeError("histogram: bins must be a whole number or a sequence of edges");
        const Histogram made = without_gil([&] { return histogram(given, options); });
        return std::pair(made.counts, made.edges);
      },
      "x"_a, "bins"_a = 10, "range"_a = nb::none(), "density"_a = false, "weights"_a = nb::none(),
      R"(The counts in a number of equal bins or between given edges, and the edges, as in NumPy.

>>> [part.tolist() for part in ts.histogram(ts.asarray([0.5, 1.0, 2.0]), 2, (0, 2))]
[[1, 2], [0.0, 1.0, 2.0]])");
}

}  // namespace

void bind_sort(nb::module_& m) {
  bind_sorts(m);
  bind_scatters(m);
  bind_searches(m);
  bind_sets(m);
  bind_histograms(m);
}

}  // namespace tensel::python
