// Comparisons of operands that no common type holds exactly, as comparisons within one type.
#include "ops/compare.h"

#include <algorithm>
#include <cmath>

#include "ops/operands.h"
#include "tensel/elementwise.h"

namespace tensel {
namespace {

/// A comparison, by its answer for each order of the operands.
struct Comparison {
  std::string_view name;
  bool if_less;
  bool if_greater;
  bool if_unordered;
  /// The same test with the operands exchanged.
  std::string_view mirror;

  Tensor operator()(const Operand& a, const Operand& b) const { return elementwise(name, {a, b}); }
};

constexpr std::array comparisons = std::to_array<Comparison>({
    {"equal", false, false, false, "equal"},
    {"not_equal", true, true, true, "not_equal"},
    {"less", true, false, false, "greater"},
    {"less_equal", true, false, false, "greater_equal"},
    {"greater", false, true, false, "less"},
    {"greater_equal", false, true, false, "less_equal"},
});

const Comparison* find(std::string_view name) {
  const auto* const row = std::ranges::find(comparisons, name, &Comparison::name);
  return row != comparisons.end() ? row : nullptr;
}

std::optional<Tensor> with_number(const Comparison& compare, const Tensor& x, const Scalar& number) {
  const double value = as_double(number);
  const bool is_real = std::holds_alternative<double>(number);
  const Scalar floor = is_real ? std::floor(value) : number;
  const DType dtype = x.dtype() == DType::bool_ ? DType::uint8 : x.dtype();
  const auto always = [&](bool answer) { return full(x.shape(), answer, DType::bool_, x.device()); };
  if (std::isnan(value)) return always(compare.if_unordered);
  if (!holds(dtype, floor)) return always(value > 0 ? compare.if_less : compare.if_greater);
  if (!is_real) return {};
  const Tensor whole = full({}, floor, dtype, x.device());
  return std::floor(value) == value ? compare(x, whole)
                                    : where(x <= whole, compare.if_less, compare.if_greater);
}

std::optional<Tensor> with_tensor(const Comparison& compare, const Tensor& x, const Tensor& other) {
  if (is_signed(x.dtype()) && other.dtype() == DType::uint64) {
    return where(x < 0, compare.if_less, compare(astype(x, DType::uint64), other));
  }
  if (size_of(x.dtype()) < 4 || !is_float(other.dtype()) || other.dtype() == DType::float64) return {};
  // Rounding keeps the order, so only a tie needs a second look, and then the float is a whole number.
  const Tensor rounded = astype(x, DType::float32);
  const DType wide = is_signed(x.dtype()) ? DType::int64 : DType::uint64;
  return where(rounded == other, compare(x, astype(other, wide)), compare(rounded, other));
}

/// Handles the cases where `a` is a tensor of integers or bool.
std::optional<Tensor> from_left(const Comparison& compare, const Operand& a, const Operand& b) {
  const auto* x = std::get_if<Tensor>(&a.value);
  if (x == nullptr || is_float(x->dtype())) return {};
  const auto* other = std::get_if<Tensor>(&b.value);
  if (other == nullptr) return with_number(compare, *x, std::get<Scalar>(b.value));
  // Beside a float tensor, a number takes that type. Beside integers, it keeps its whole range.
  if (a.is_number && is_float(other->dtype())) return {};
  return a.is_number || b.is_number ? compare(*x, *other) : with_tensor(compare, *x, *other);
}

}  // namespace

std::optional<Tensor> compare_mixed(std::string_view name, const Operand& a, const Operand& b) {
  const Comparison* compare = find(name);
  if (compare == nullptr) return {};
  const std::optional<Tensor> answer = from_left(*compare, a, b);
  return answer ? answer : from_left(*find(compare->mirror), b, a);
}

}  // namespace tensel
