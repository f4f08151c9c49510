// Reductions and normalisations in Python.
#include "arguments.h"

namespace tensel::python {
namespace {

using AxisArgument = std::optional<AxisList>;
using Reduction = decltype(sum)*;

std::string describe(const std::string& name, const std::string& summary, const std::string& example) {
  return summary + "\n\n>>> ts." + name + "(ts.asarray([[1, 3], [0, 2]]), axis=1).tolist()\n" + example;
}

void bind_plain(nb::module_& m, const char* name, Reduction reduce, const std::string& summary,
                const std::string& example) {
  m.def(
      name,
      [reduce](const ArrayLike& x, const AxisArgument& axis, bool keepdims) {
        return reduce(tensor_from(x), axis_list(axis), {keepdims});
      },
      "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false,
      describe(name, summary, example).c_str());
}

void bind_typed(nb::module_& m, const char* name, Reduction reduce, const std::string& summary,
                const std::string& example) {
  m.def(
      name,
      [reduce](const ArrayLike& x, const AxisArgument& axis, const std::optional<DTypeLike>& dtype,
               bool keepdims) {
        return reduce(tensor_from(x), axis_list(axis), {keepdims, optional_dtype_from(dtype)});
      },
      "x"_a, "axis"_a = nb::none(), "dtype"_a = nb::none(), nb::kw_only(), "keepdims"_a = false,
      describe(name, summary, example).c_str());
}

void bind_spread(nb::module_& m, const char* name, Reduction reduce, const std::string& summary) {
  m.def(
      name,
      [reduce, name](const ArrayLike& x, const AxisArgument& axis, const std::optional<DTypeLike>& dtype,
                     double correction, double ddof, bool keepdims) {
        if (correction != 0 && ddof != 0)
          throw ValueError(std::string(name) + ": give correction or ddof, not both");
        return reduce(tensor_from(x), axis_list(axis),
                      {keepdims, optional_dtype_from(dtype), correction + ddof});
      },
      "x"_a, "axis"_a = nb::none(), "dtype"_a = nb::none(), nb::kw_only(), "correction"_a = 0.0,
      "ddof"_a = 0.0, "keepdims"_a = false,
      describe(name, summary + " The divisor is the count less `correction`, which NumPy calls `ddof`.",
               "[1.0, 1.0]")
          .c_str());
}

}  // namespace

void bind_reductions(nb::module_& m) {
  bind_typed(m, "sum", &sum, "The sum. That of integers is 64-bit unless `dtype` says otherwise.", "[4, 2]");
  bind_typed(m, "prod", &prod, "The product. That of integers is 64-bit unless `dtype` says otherwise.",
             "[3, 0]");
  bind_typed(m, "mean", &mean, "The mean. That of integers is float32 unless `dtype` says otherwise.",
             "[2.0, 1.0]");
  bind_spread(m, "var", &var, "The variance.");
  bind_spread(m, "std", &stddev, "The standard deviation.");
  bind_plain(m, "max", &max, "The largest value; NaN if there is one.", "[3, 2]");
  bind_plain(m, "min", &min, "The smallest value; NaN if there is one.", "[1, 0]");
  bind_plain(m, "argmax", &argmax, "The position of the first largest value, or of the first NaN.", "[1, 1]");
  bind_plain(m, "argmin", &argmin, "The position of the first smallest value, or of the first NaN.",
             "[0, 0]");
  bind_plain(m, "any", &any, "Whether any value is true.", "[True, True]");
  bind_plain(m, "all", &all, "Whether every value is true.", "[True, False]");
  bind_plain(m, "count_nonzero", &count_nonzero, "How many values are not zero.", "[2, 1]");
  m.def(
      "sliding_window_view",
      [](const ArrayLike& x, const ShapeLike& window, const AxisArgument& axis) {
        return sliding_window_view(tensor_from(x), shape_from(window), axis_list(axis));
      },
      "x"_a, "window_shape"_a, "axis"_a = nb::none(),
      R"(Every window along the axes, with new last axes that run through each. Nothing is copied.

>>> ts.sum(ts.sliding_window_view([1, 2, 3, 4], 2), -1).tolist()
[3, 5, 7])");
  m.def(
      "logsumexp",
      [](const ArrayLike& x, const AxisArgument& axis, bool keepdims) {
        return logsumexp(tensor_from(x), axis_list(axis), {keepdims});
      },
      "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false,
      R"(log(sum(exp(x))), without overflow.

>>> ts.logsumexp([1000.0, 0.0]).item()
1000.0)");
  m.def(
      "softmax",
      [](const ArrayLike& x, const AxisArgument& axis) { return softmax(tensor_from(x), axis_list(axis)); },
      "x"_a, "axis"_a.none() = -1, R"(exp(x) / sum(exp(x)), without overflow.

>>> ts.softmax([1000.0, 1000.0]).tolist()
[0.5, 0.5])");
  m.def(
      "log_softmax",
      [](const ArrayLike& x, const AxisArgument& axis) {
        return log_softmax(tensor_from(x), axis_list(axis));
      },
      "x"_a, "axis"_a.none() = -1, R"(The logarithm of the softmax, without underflow.

>>> ts.log_softmax([1000.0, 0.0]).tolist()
[0.0, -1000.0])");
  m.def(
      "layer_norm",
      [](const ArrayLike& x, const std::optional<ArrayLike>& weight, const std::optional<ArrayLike>& bias,
         const AxisArgument& axis, double epsilon) {
        const Tensor input = tensor_from(x);
        return layer_norm(input, axis_list(axis),
                          {tensor_beside(input, weight), tensor_beside(input, bias), epsilon});
      },
      "x"_a, "weight"_a = nb::none(), "bias"_a = nb::none(), nb::kw_only(), "axis"_a.none() = -1,
      "epsilon"_a = 1e-5,
      R"((x - mean) / sqrt(variance + epsilon) * weight + bias.

>>> ts.layer_norm([1.0, 5.0], bias=[10.0, 20.0], epsilon=0).tolist()
[9.0, 21.0])");
}

}  // namespace tensel::python
