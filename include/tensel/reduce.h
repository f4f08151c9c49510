// Reductions, and the normalisations that are made of them. Those over the same rows share a kernel, with
// each other and with the elementwise work around them.
#pragma once

#include <initializer_list>

#include "tensel/ops.h"

namespace tensel {

/// One axis, several, or by default all. A negative one counts from the last.
struct Axes {
  // NOLINTBEGIN(google-explicit-constructor): axes are written as they are
  Axes() = default;
  Axes(int axis) : list(std::vector{axis}) {}
  Axes(std::initializer_list<int> axes) : list(axes) {}
  Axes(std::vector<int> axes) : list(std::move(axes)) {}
  Axes(std::optional<std::vector<int>> axes) : list(std::move(axes)) {}
  // NOLINTEND(google-explicit-constructor)

  std::optional<std::vector<int>> list;
};

struct ReduceOptions {
  /// The reduced axes stay, with an extent of 1.
  bool keepdims = false;
  /// For `sum`, `prod`, `mean`, `var` and `stddev`: the type to compute in. By default, sums and products of
  /// integers and bool are 64-bit, and their other statistics are float32.
  std::optional<DType> dtype{};
  /// For `var` and `stddev`: the divisor is the number of elements less this.
  double correction = 0;
};

Tensor sum(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});
Tensor prod(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});
Tensor mean(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});
Tensor var(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});
/// Python's `std`.
Tensor stddev(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});

/// NaN wins. These four throw ValueError for an empty axis.
Tensor max(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});
Tensor min(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});
/// The int64 position of the first extreme. Over several axes it counts in row-major order.
Tensor argmax(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});
Tensor argmin(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});

Tensor any(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});
Tensor all(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});
Tensor count_nonzero(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});

/// For rolling statistics: every window of these extents along the axes, which then count the windows. New
/// last axes run through each. Nothing is copied, and assignments to `x` do not show.
Tensor sliding_window_view(const Tensor& x, const Shape& window, const Axes& axes = {});

/// log(sum(exp(x))), without overflow.
Tensor logsumexp(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {});
Tensor softmax(const Tensor& x, const Axes& axes = -1);
Tensor log_softmax(const Tensor& x, const Axes& axes = -1);

struct LayerNormOptions {
  /// Each broadcasts to the result, which has the type that it would have without them.
  std::optional<Tensor> weight{};
  std::optional<Tensor> bias{};
  double epsilon = 1e-5;
};

/// (x - mean) / sqrt(variance + epsilon) * weight + bias.
Tensor layer_norm(const Tensor& x, const Axes& axes = -1, const LayerNormOptions& options = {});

}  // namespace tensel
