// Operations on tensors. All are lazy. Names and results follow the Python Array API and NumPy.
#pragma once

#include <optional>
#include <string_view>
#include <variant>

#include "tensel/tensor.h"

namespace tensel {

/// A tensor, or a number that takes its width from the tensors beside it.
struct Operand {
  // NOLINTBEGIN(google-explicit-constructor): operands are written as they are
  Operand(Tensor tensor) : value(std::move(tensor)) {}
  Operand(Scalar scalar) : value(scalar), is_number(true), example(scalar) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : Operand(scalar_of(number)) {}
  // NOLINTEND(google-explicit-constructor)

  std::variant<Tensor, Scalar> value;
  /// Set it on a tensor that stands for a number, such as an argument of a compiled function.
  bool is_number = false;
  /// The number, or one that the same integer types hold. A type that cannot hold it is refused.
  std::optional<Scalar> example;

 private:
  template <class T>
  static Scalar scalar_of(T number) {
    using Integer = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    using Number = std::conditional_t<std::is_floating_point_v<T>, double, Integer>;
    return static_cast<std::conditional_t<std::is_same_v<T, bool>, bool, Number>>(number);
  }
};

// Creation. Without a dtype, a value's kind chooses among bool, int64 and float32.

Tensor full(const Shape& shape, const Scalar& value, std::optional<DType> dtype = {},
            const OptionalDevice& device = {});
Tensor zeros(const Shape& shape, DType dtype = DType::float32, const OptionalDevice& device = {});
Tensor ones(const Shape& shape, DType dtype = DType::float32, const OptionalDevice& device = {});

// Conversion. Every other operation gives a row-major result.

/// A float that an integer type cannot hold saturates at 32 or 64 bits and then wraps; NaN gives 0.
Tensor astype(const Tensor& x, DType dtype);
/// Packs, unpacks or repacks.
Tensor to_layout(const Tensor& x, const Layout& layout);
/// The same elements in the same layout, in a buffer of their own once evaluated.
Tensor copy(const Tensor& x);
/// Goes through the host, so it evaluates.
Tensor to_device(const Tensor& x, const Device& device);

// Views. They copy nothing: they become part of the addressing of whatever reads them.

Tensor permute_dims(const Tensor& x, const std::vector<int>& axes);
/// One extent may be -1, for what is left. Where NumPy would copy, as in flattening a transposed matrix, the
/// result shares no assignments with x.
Tensor reshape(const Tensor& x, const Shape& shape);
/// The elements as a vector. As in NumPy, it is a view only where they lie in order with no gaps.
Tensor ravel(const Tensor& x);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// Without axes, drops every axis of extent 1.
Tensor squeeze(const Tensor& x, const std::optional<std::vector<int>>& axes = {});
Tensor expand_dims(const Tensor& x, int axis = 0);
/// Without axes, reverses them all.
Tensor flip(const Tensor& x, const std::optional<std::vector<int>>& axes = {});

/// Python's `start:stop:step`.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};
using Subscript = std::variant<std::int64_t, Slice, NewAxis, Ellipsis>;

/// NumPy's basic indexing: `slice(x, {0, Slice{.step = -1}})` is `x[0, ::-1]`.
Tensor slice(const Tensor& x, const std::vector<Subscript>& subscripts);

// Scans.

struct ScanOptions {
  /// Each result leaves its own element out, so the first is the operation's identity.
  bool exclusive = false;
  bool reverse = false;
  /// The type to compute in. By default sums and products of integers and bool are 64-bit, as in NumPy.
  std::optional<DType> dtype{};
};

/// Without an axis, these scan the flattened tensor.
Tensor cumsum(const Tensor& x, std::optional<int> axis = {}, const ScanOptions& options = {});
Tensor cumprod(const Tensor& x, std::optional<int> axis = {}, const ScanOptions& options = {});
Tensor cummax(const Tensor& x, std::optional<int> axis = {}, const ScanOptions& options = {});
Tensor cummin(const Tensor& x, std::optional<int> axis = {}, const ScanOptions& options = {});

/// The Array API's forms. The axis may be left out only for a vector, and `include_initial` puts the identity
/// first.
Tensor cumulative_sum(const Tensor& x, std::optional<int> axis = {}, std::optional<DType> dtype = {},
                      bool include_initial = false);
Tensor cumulative_prod(const Tensor& x, std::optional<int> axis = {}, std::optional<DType> dtype = {},
                       bool include_initial = false);

// Elementwise operations, which broadcast and promote.

struct ElementwiseOp {
  std::string_view name;
  int arity = 1;
  std::string_view summary;
};

std::vector<ElementwiseOp> elementwise_ops();
/// Applies one of `elementwise_ops()`.
Tensor elementwise(std::string_view name, const std::vector<Operand>& operands);

Tensor where(const Operand& condition, const Operand& a, const Operand& b);
Tensor clip(const Tensor& x, const std::optional<Operand>& min, const std::optional<Operand>& max);
Tensor relu(const Tensor& x);
/// Rounds to a number of decimal places, as NumPy does: it scales, rounds half to even and scales back.
Tensor round(const Tensor& x, int decimals);
/// Replaces NaN and the infinities, those by default with the largest finite values.
Tensor nan_to_num(const Tensor& x, double nan = 0, std::optional<double> positive = {},
                  std::optional<double> negative = {});

struct Tolerance {
  double relative = 1e-5;
  double absolute = 1e-8;
  bool equal_nan = false;
};
/// Whether `|a - b| <= absolute + relative * |b|`. An infinity is close only to itself.
Tensor isclose(const Operand& a, const Operand& b, const Tolerance& tolerance = {});

}  // namespace tensel
