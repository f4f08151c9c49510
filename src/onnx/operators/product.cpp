// Matrix products.
#include "onnx/call.h"
#include "ops/operands.h"

namespace tensel::onnx {
namespace {

using enum Precision;

Results gemm(Call& c) {
  (void)c.shape(1, 2, 2);
  const auto matrix = [&](int input, std::string_view transposes) {
    return c.flag(transposes) && c.rank(input) > 1 ? matrix_transpose(c[input]) : c[input];
  };
  Tensor y = widened(matmul(matrix(0, "transA"), matrix(1, "transB")));
  const auto scaled = [&](const Tensor& x, std::string_view name) {
    return c.real(name, 1) == 1 ? x : x * c.real(name);
  };
  y = scaled(y, "alpha");
  if (c.has(2) && c.real("beta", 1) != 0) y = y + broadcast_to(scaled(c.wide(2), "beta"), y.shape());
  return is_float(c.dtype()) ? y : astype(y, c.dtype());
}

/// Each row with the matrices that it chooses.
Results grouped(Call& c) {
  const Shape& rows = c.shape(0, 2, 2);
  (void)c.shape(1, 3, 3);
  (void)c.shape(2, 2, 2);
  const Tensor chosen = take(c.wide(1), c[2], 0);
  const Tensor terms = c.flag("transB") ? chosen : matrix_transpose(chosen);
  const Tensor y = sum(terms * reshape(c.wide(0), {rows[0], 1, 1, rows[1]}), -1);
  return c.has(3) ? y + take(c.wide(3), c[2], 0) : y;
}

constexpr Operator table[] = {
    {"MatMul", "A B", product, [](Call& c) -> Results { return matmul(c[0], c[1]); }},
    {"Gemm", "A B C? | alpha beta transA transB", product, gemm},
    {"Einsum", "inputs* | equation", product,
     [](Call& c) -> Results { return einsum(c.text("equation"), c.tensors()); }},
    {"GroupedMatMul", "X weights groups bias? | transB", wide, grouped},
};

}  // namespace

Operators product_operators() { return table; }

}  // namespace tensel::onnx
