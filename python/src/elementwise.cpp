// The elementwise operations in Python, as functions and as operators.
#include <algorithm>

#include "arguments.h"

namespace tensel::python {
namespace {

/// Python's operator, without its underscores, and the operation behind it.
struct Operator {
  std::string_view method;
  std::string_view operation;
  bool has_reflection = true;
};

constexpr std::array operators = std::to_array<Operator>({
    {"neg", "negative"},
    {"pos", "positive"},
    {"abs", "abs"},
    {"invert", "bitwise_invert"},
    {"add", "add"},
    {"sub", "subtract"},
    {"mul", "multiply"},
    {"truediv", "divide"},
    {"floordiv", "floor_divide"},
    {"mod", "remainder"},
    {"pow", "pow"},
    {"and", "bitwise_and"},
    {"or", "bitwise_or"},
    {"xor", "bitwise_xor"},
    {"lshift", "bitwise_left_shift"},
    {"rshift", "bitwise_right_shift"},
    {"eq", "equal", false},
    {"ne", "not_equal", false},
    {"lt", "less", false},
    {"le", "less_equal", false},
    {"gt", "greater", false},
    {"ge", "greater_equal", false},
});

using Result = nb::typed<nb::object, Tensor>;

Tensor apply(std::string_view name, std::initializer_list<nb::handle> objects) {
  return elementwise(name, operands_from(objects));
}

/// Among numbers, of which one is traced, an operator is Python's: it keeps their width and gives a number.
Result apply_operator(std::string_view name, std::initializer_list<nb::handle> objects) {
  std::vector<Operand> operands = operands_from(objects);
  if (!std::ranges::all_of(operands, &Operand::is_number)) return nb::cast(elementwise(name, operands));
  const OptionalDevice device = device_among(objects);
  for (Operand& operand : operands) {
    const auto* number = std::get_if<Scalar>(&operand.value);
    const Tensor value =
        number != nullptr ? run_time_number(*number, device) : std::get<Tensor>(operand.value);
    operand = name == "divide" ? astype(value, run_time_number(0.0, device).dtype()) : value;
  }
  return nb::cast(TracedNumber(elementwise(name, operands)));
}

/// A traced number is as immutable as the Python number that it stands for, and a scalar as NumPy's.
Result in_place(std::string_view name, nb::handle target, const Result& result) {
  if (nb::isinstance<TracedNumber>(target) || nb::cast<const Tensor&>(target).is_scalar()) return result;
  update(name, nb::cast<const Tensor&>(target), nb::cast<const Tensor&>(result));
  return nb::borrow(target);
}

void bind_function(nb::module_& m, const ElementwiseOp& op) {
  const std::string name(op.name);
  const std::string doc = std::string(op.summary) + "\n\n>>> y = ts." + name + "(ts.asarray([4, 9])" +
                          (op.arity == 1 ? ")" : ", 2)");
  if (op.arity == 1) {
    m.def(name.c_str(), [op](const ArrayLike& x) { return apply(op.name, {x}); }, "x"_a, doc.c_str());
  } else {
    m.def(
        name.c_str(), [op](const ArrayLike& a, const ArrayLike& b) { return apply(op.name, {a, b}); }, "x1"_a,
        "x2"_a, doc.c_str());
  }
}

void bind_operator(const Operator& entry, int arity) {
  using Self = nb::handle_t<Tensor>;
  const std::string_view name = entry.operation;
  const std::string method = std::string(entry.method) + "__";
  nb::class_<Tensor> tensor = tensor_class();
  if (arity == 1) {
    tensor.def(("__" + method).c_str(), [name](Self x) { return apply_operator(name, {x}); });
    return;
  }
  tensor.def(("__" + method).c_str(),
             [name](Self a, const ArrayLike& b) { return apply_operator(name, {a, b}); }, nb::is_operator());
  if (entry.has_reflection) {
    tensor.def(("__r" + method).c_str(),
               [name](Self b, const ArrayLike& a) { return apply_operator(name, {a, b}); },
               nb::is_operator());
    tensor.def(("__i" + method).c_str(),
               [name](Self a, const ArrayLike& b) { return in_place(name, a, apply_operator(name, {a, b})); },
               nb::is_operator());
  }
}

Tensor select(const ArrayLike& condition, const ArrayLike& a, const ArrayLike& b) {
  const std::vector<Operand> operands = operands_from(std::array<nb::handle, 3>{condition, a, b});
  return where(operands[0], operands[1], operands[2]);
}

Tensor clipped(const ArrayLike& data, const std::optional<ArrayLike>& min,
               const std::optional<ArrayLike>& max) {
  const std::array<nb::handle, 3> given{data, min ? *min : data, max ? *max : data};
  const Tensor x = tensor_from(data, device_among(given));
  const auto bound = [&](const std::optional<ArrayLike>& limit) -> std::optional<Operand> {
    if (!limit) return {};
    return operand_beside(x, *limit);
  };
  return clip(x, bound(min), bound(max));
}

}  // namespace

void bind_elementwise(nb::module_& m) {
  for (const ElementwiseOp& op : elementwise_ops()) {
    bind_function(m, op);
    const auto* const entry = std::ranges::find(operators, op.name, &Operator::operation);
    if (entry != operators.end()) bind_operator(*entry, op.arity);
  }
  m.def("where", &select, "condition"_a, "x1"_a, "x2"_a, R"(x1 where the condition holds, and x2 elsewhere.

>>> ts.where(ts.asarray([True, False]), 1, ts.asarray([5, 6])).tolist()
[1, 6])");
  m.def(
      "where",
      [](const ArrayLike& condition) {
        const Tensor mask = tensor_from(condition);
        return tuple_of(without_gil([&] { return nonzero(mask); }));
      },
      "condition"_a, "With only a condition, the same as `nonzero`.");
  m.def("clip", &clipped, "x"_a, "min"_a = nb::none(), "max"_a = nb::none(),
        R"(Keeps x within the bounds. NaN stays NaN.

>>> ts.clip(ts.asarray([-1, 2, 9]), 0, 5).tolist()
[0, 2, 5])");
  m.def("relu", [](const ArrayLike& x) { return relu(tensor_from(x)); }, "x"_a, R"(The larger of x and 0.

>>> ts.relu(ts.asarray([-1.0, 2.0])).tolist()
[0.0, 2.0])");
  m.def(
      "nan_to_num",
      [](const ArrayLike& x, double nan, std::optional<double> positive, std::optional<double> negative) {
        return nan_to_num(tensor_from(x), nan, positive, negative);
      },
      "x"_a, nb::kw_only(), "nan"_a = 0.0, "posinf"_a = nb::none(), "neginf"_a = nb::none(),
      R"(Replaces NaN and the infinities, those by default with the largest finite values.

>>> ts.nan_to_num([ts.nan, ts.inf, 1.0], posinf=9).tolist()
[0.0, 9.0, 1.0])");
  m.def(
      "isclose",
      [](const ArrayLike& a, const ArrayLike& b, double rtol, double atol, bool equal_nan) {
        const std::vector<Operand> operands = operands_from(std::array<nb::handle, 2>{a, b});
        return isclose(operands[0], operands[1], {rtol, atol, equal_nan});
      },
      "a"_a, "b"_a, "rtol"_a = Tolerance().relative, "atol"_a = Tolerance().absolute, "equal_nan"_a = false,
      R"(Where `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself.

>>> ts.isclose([1.0, 2.0], [1.000001, 2.1]).tolist()
[True, False])");
  m.def(
      "round", [](const ArrayLike& x, int decimals) { return round(tensor_from(x), decimals); }, "x"_a,
      "decimals"_a, "With `decimals`, rounds to that many places.");
  using Self = nb::handle_t<Tensor>;
  tensor_class()
      .def(
          "__imatmul__",
          [](Self a, const ArrayLike& b) { return in_place("matmul", a, a.attr("__matmul__")(b)); },
          nb::is_operator())
      .def(
          "__divmod__",
          [](Self a, const ArrayLike& b) {
            return tuple_of({apply("floor_divide", {a, b}), apply("remainder", {a, b})});
          },
          nb::is_operator());
}

}  // namespace tensel::python
