// Assignment to a whole tensor or view, with NumPy's casting and broadcasting.
#include <algorithm>

#include "core/fail.h"
#include "ops/indexing.h"
#include "tensel/indexing.h"
#include "tensor/assignment.h"

namespace tensel {
namespace {

/// NumPy's "same_kind" casting goes up this order.
int casting_rank(DType dtype) {
  constexpr std::array order{DTypeKind::boolean, DTypeKind::unsigned_integer, DTypeKind::signed_integer,
                             DTypeKind::floating};
  return static_cast<int>(std::ranges::find(order, kind_of(dtype)) - order.begin());
}

const Tensor& apply_in_place(std::string_view operation, const Tensor& x, const Operand& other) {
  update(operation, x, elementwise(operation, {x, other}));
  return x;  // NOLINT(bugprone-return-const-ref-from-parameter): as every compound assignment does
}

}  // namespace

Tensor value_for(const Tensor& target, const Operand& value) {
  check_writable("assign", target);
  const std::array<Operand, 2> both{target, value};
  common_device("assign", both);
  if (value.example) check_range("assign", *value.example, target.dtype());
  return tensor_of(value, target.dtype(), target.device());
}

Tensor fitted(Tensor value, const Shape& shape) {
  const Shape given = value.shape();
  while (value.ndim() > length(shape) && value.shape().front() == 1) value = slice(value, {0});
  const bool fits = value.ndim() <= length(shape) &&
                    std::equal(value.shape().rbegin(), value.shape().rend(), shape.rbegin(),
                               [](i64 have, i64 want) { return have == 1 || have == want; });
  if (!fits) {
    fail<ValueError>("assign: a value of shape {} does not broadcast to {}", format_list(given),
                     format_list(shape));
  }
  return broadcast_to(value, shape);
}

void assign(const Tensor& target, const Operand& value) {
  const Tensor cast = value_for(target, value);
  // Python ends `x[key] += y` by assigning the view to itself.
  const auto* given = std::get_if<Tensor>(&value.value);
  if (given == nullptr || !is_same_view(target, *given)) write(target, fitted(cast, target.shape()).node());
}

void update(std::string_view operation, const Tensor& target, const Tensor& result) {
  check_writable(operation, target);
  if (casting_rank(result.dtype()) > casting_rank(target.dtype())) {
    fail<TypeError>("{}: a {} result cannot be stored in place in {}; cast one of them, or make a new tensor",
                    operation, name_of(result.dtype()), name_of(target.dtype()));
  }
  if (result.shape() != target.shape()) {
    fail<ValueError>("{}: a result of shape {} cannot be stored in place in shape {}; make a new tensor",
                     operation, format_list(result.shape()), format_list(target.shape()));
  }
  write(target, result.dtype() == target.dtype() ? result.node() : astype(result, target.dtype()).node());
}

const Tensor& operator+=(const Tensor& x, const Operand& other) { return apply_in_place("add", x, other); }
const Tensor& operator-=(const Tensor& x, const Operand& other) {
  return apply_in_place("subtract", x, other);
}
const Tensor& operator*=(const Tensor& x, const Operand& other) {
  return apply_in_place("multiply", x, other);
}
const Tensor& operator/=(const Tensor& x, const Operand& other) { return apply_in_place("divide", x, other); }

}  // namespace tensel
