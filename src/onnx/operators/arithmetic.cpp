// Elementwise arithmetic, comparisons, logic and casts.
#include <cmath>

#include "onnx/call.h"
#include "ops/primitives.h"

namespace tensel::onnx {
namespace {

using enum Precision;

/// One row of the scalar table, on one input, or folded over several from the left.
Results row(Call& c, std::string_view name) {
  if (c.on_host() && c.input_count() <= 2) {
    if (auto folded = host::elementwise(name, c.host(0), c.host(c.input_count() - 1))) return *folded;
  }
  Tensor result = c[0];
  if (c.input_count() == 1) return elementwise(name, {result});
  for (int i = 1; i < c.input_count(); ++i) {
    if (c.dtype(i) != c.dtype(0))
      fail<TypeError>("its inputs are {} and {}, not of one type", name_of(c.dtype(0)), name_of(c.dtype(i)));
    const Tensor other = c[i];
    const bool truncates = name == "divide" && is_integer(c.dtype());
    result =
        truncates ? floor_divide(result - fmod(result, other), other) : elementwise(name, {result, other});
  }
  return result;
}

Results variadic(Call& c, std::string_view name) {
  return c.input_count() == 1 ? Results(Values{c.value(0)}) : row(c, name);
}

Results power(Call& c) {
  if (c.on_host()) {
    if (auto folded = host::elementwise("pow", c.host(0), c.host(1))) return *folded;
  }
  const Tensor x = c[0];
  const double known = c.rank(1) <= c.rank(0) ? c.known_number(1).value_or(0) : 0;
  if (known == 2) return x * x;
  if (known == 3) return x * x * x;
  const bool is_whole = is_integer(c.dtype(0)) && is_integer(c.dtype(1));
  return astype(pow(x, is_whole ? astype(c[1], x.dtype()) : c[1]), x.dtype());
}

Results average(Call& c) {
  Tensor total = c[0];
  for (int i = 1; i < c.input_count(); ++i) total = total + c[i];
  return total / c.input_count();
}

Results infinities(Call& c) {
  const Tensor x = c[0];
  return isinf(x) &
         (((x > 0) & c.flag("detect_positive", true)) | ((x < 0) & c.flag("detect_negative", true)));
}

Results choose(Call& c) {
  if (c.on_host() && c.dtype(1) == c.dtype(2)) {
    const Shape shape = broadcast_shapes({c.shape(0), c.shape(1), c.shape(2)});
    if (element_count(shape) <= host::most_elements) return host::where(c.host(0), c.host(1), c.host(2));
  }
  return where(c[0], c[1], c[2]);
}

Results cast(Call& c, DType dtype) {
  if (dtype == c.dtype()) return Values{c.value(0)};
  if (c.value(0).array && c.host(0).size() <= host::most_elements) {
    if (auto folded = host::astype(c.host(0), dtype)) return *folded;
  }
  return astype(c[0], dtype);
}

Results reinterpret(Call& c) {
  const DType to = c.type("to");
  if (size_of(to) != size_of(c.dtype()))
    fail<TypeError>("{} and {} are not of one size", name_of(c.dtype()), name_of(to));
  const auto as_number = [](DType dtype) { return dtype == DType::bool_ ? DType::uint8 : dtype; };
  return astype(bitcast(astype(c[0], as_number(c.dtype())), as_number(to)), to);
}

constexpr Operator table[] = {
    {"Abs", "X", declared, [](Call& c) { return row(c, "abs"); }},
    {"Acos", "X", declared, [](Call& c) { return row(c, "acos"); }},
    {"Acosh", "X", declared, [](Call& c) { return row(c, "acosh"); }},
    {"Asin", "X", declared, [](Call& c) { return row(c, "asin"); }},
    {"Asinh", "X", declared, [](Call& c) { return row(c, "asinh"); }},
    {"Atan", "X", declared, [](Call& c) { return row(c, "atan"); }},
    {"Atanh", "X", declared, [](Call& c) { return row(c, "atanh"); }},
    {"BitwiseNot", "X", declared, [](Call& c) { return row(c, "bitwise_invert"); }},
    {"Ceil", "X", declared, [](Call& c) { return row(c, "ceil"); }},
    {"Cos", "X", declared, [](Call& c) { return row(c, "cos"); }},
    {"Cosh", "X", declared, [](Call& c) { return row(c, "cosh"); }},
    {"Erf", "X", declared, [](Call& c) { return row(c, "erf"); }},
    {"Exp", "X", declared, [](Call& c) { return row(c, "exp"); }},
    {"Expm1", "X", declared, [](Call& c) { return row(c, "expm1"); }},
    {"Floor", "X", declared, [](Call& c) { return row(c, "floor"); }},
    {"IsNaN", "X", declared, [](Call& c) { return row(c, "isnan"); }},
    {"Log", "X", declared, [](Call& c) { return row(c, "log"); }},
    {"Log1p", "X", declared, [](Call& c) { return row(c, "log1p"); }},
    {"Neg", "X", declared, [](Call& c) { return row(c, "negative"); }},
    {"Not", "X", declared, [](Call& c) { return row(c, "logical_not"); }},
    {"Reciprocal", "X", declared, [](Call& c) { return row(c, "reciprocal"); }},
    {"Round", "X", declared, [](Call& c) { return row(c, "round"); }},
    {"Sigmoid", "X", declared, [](Call& c) { return row(c, "sigmoid"); }},
    {"Sign", "X", declared, [](Call& c) { return row(c, "sign"); }},
    {"Sin", "X", declared, [](Call& c) { return row(c, "sin"); }},
    {"Sinh", "X", declared, [](Call& c) { return row(c, "sinh"); }},
    {"Sqrt", "X", declared, [](Call& c) { return row(c, "sqrt"); }},
    {"Tan", "X", declared, [](Call& c) { return row(c, "tan"); }},
    {"Tanh", "X", declared, [](Call& c) { return row(c, "tanh"); }},
    {"IsInf", "X | detect_negative detect_positive", declared, infinities},

    {"Add", "A B", declared, [](Call& c) { return row(c, "add"); }},
    {"Sub", "A B", declared, [](Call& c) { return row(c, "subtract"); }},
    {"Mul", "A B", declared, [](Call& c) { return row(c, "multiply"); }},
    {"Div", "A B", declared, [](Call& c) { return row(c, "divide"); }},
    {"Mod", "A B | fmod=0,1", declared,
     [](Call& c) { return row(c, c.flag("fmod") ? "fmod" : "remainder"); }},
    {"Pow", "X Y", wide, power},
    {"Equal", "A B", declared, [](Call& c) { return row(c, "equal"); }},
    {"Greater", "A B", declared, [](Call& c) { return row(c, "greater"); }},
    {"GreaterOrEqual", "A B", declared, [](Call& c) { return row(c, "greater_equal"); }},
    {"Less", "A B", declared, [](Call& c) { return row(c, "less"); }},
    {"LessOrEqual", "A B", declared, [](Call& c) { return row(c, "less_equal"); }},
    {"And", "A B", declared, [](Call& c) { return row(c, "logical_and"); }},
    {"Or", "A B", declared, [](Call& c) { return row(c, "logical_or"); }},
    {"Xor", "A B", declared, [](Call& c) { return row(c, "logical_xor"); }},
    {"BitwiseAnd", "A B", declared, [](Call& c) { return row(c, "bitwise_and"); }},
    {"BitwiseOr", "A B", declared, [](Call& c) { return row(c, "bitwise_or"); }},
    {"BitwiseXor", "A B", declared, [](Call& c) { return row(c, "bitwise_xor"); }},
    {"BitShift", "X Y | direction=LEFT,RIGHT", declared,
     [](Call& c) {
       return row(c, c.text("direction") == "LEFT" ? "bitwise_left_shift" : "bitwise_right_shift");
     }},

    {"Max", "inputs*", declared, [](Call& c) { return variadic(c, "maximum"); }},
    {"Min", "inputs*", declared, [](Call& c) { return variadic(c, "minimum"); }},
    {"Sum", "inputs*", wide, [](Call& c) { return variadic(c, "add"); }},
    {"Mean", "inputs*", wide, average},
    {"Where", "condition X Y", declared, choose},

    // The other attributes are for 8-bit floats.
    {"Cast", "X | to=type saturate round_mode", declared, [](Call& c) { return cast(c, c.type("to")); }},
    {"CastLike", "X like | saturate round_mode", declared, [](Call& c) { return cast(c, c.dtype(1)); }},
    {"BitCast", "X | to=type", declared, reinterpret},
};

}  // namespace

Operators arithmetic_operators() { return table; }

}  // namespace tensel::onnx
