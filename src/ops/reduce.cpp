// Reductions and normalisations.
#include "tensel/reduce.h"

#include <cmath>
#include <utility>

#include "core/fail.h"
#include "ops/primitives.h"
#include "plan/rows.h"
#include "tensel/elementwise.h"

namespace tensel {
namespace {

using graph::Combine;

/// The rows that some axes make of a shape.
class Rows {
 public:
  Rows(std::string_view operation, const Tensor& x, const Axes& axes)
      : operation_(operation), kept_(x.shape()) {
    const std::vector<bool> chosen = chosen_axes(operation, axes.list, x.ndim());
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (chosen[axis]) {
        axes_.push_back(axis);
        length_ *= std::exchange(kept_[axis], 1);
      } else {
        squeezed_.push_back(kept_[axis]);
      }
    }
    fits_on_chip_ = axes_.empty() || plan::fits_on_chip(x.shape(), axes_);
  }

  [[nodiscard]] i64 length() const { return length_; }

  /// With the axes kept. `x` has the shape that the rows were made for.
  [[nodiscard]] Tensor fold(Combine combine, const Tensor& x) const {
    const bool finds = combine == Combine::argmax || combine == Combine::argmin;
    const DType element = combine >= Combine::moments ? DType::uint64 : x.dtype();
    const DType dtype = finds ? index_dtype(length_) : element;
    if (length_ == 0 && (finds || combine == Combine::maximum || combine == Combine::minimum))
      fail<ValueError>("{}: shape {} has no elements along axes {}", operation_, format_list(x.shape()),
                       format_list(axes_));
    if (x.size() == 0) return full(kept_, combine == Combine::product, dtype, x.device());
    if (length_ > 1) return make_tensor(x.device(), dtype, kept_, graph::Reduce{combine, axes_}, {x.node()});
    if (finds) return zeros(kept_, dtype, x.device());
    return to_layout(x, {});
  }

  [[nodiscard]] Tensor mean(const Tensor& x) const {
    return fold(Combine::sum, x) / static_cast<double>(length_);
  }

  /// x less each row's first element, so that a large mean costs a deviation no digits.
  [[nodiscard]] Tensor from_first(const Tensor& x) const {
    std::vector<Subscript> first(kept_.size(), Slice{});
    for (const int axis : axes_) first[axis] = Slice{.stop = 1};
    return x - slice(x, first);
  }

  /// Whether the rows must be read again after they are folded, and one of the paired folds saves a pass.
  [[nodiscard]] bool want_pair(const Tensor& x) const {
    return !fits_on_chip_ && x.dtype() == DType::float32 && x.size() > 0;
  }

  [[nodiscard]] std::pair<Tensor, Tensor> fold_pair(Combine combine, const Tensor& x) const {
    const Tensor pair = fold(combine, x);
    const auto half = [](const Tensor& bits) { return bitcast(astype(bits, DType::uint32), DType::float32); };
    return {half(pair), half(bitwise_right_shift(pair, 32))};
  }

  /// A tensor of its own, which is no view.
  [[nodiscard]] Tensor finish(const Tensor& folded, DType dtype, const ReduceOptions& options) const {
    graph::NodePtr node = (folded.dtype() == dtype ? folded : astype(folded, dtype)).node();
    if (options.keepdims || axes_.empty()) return Tensor(std::move(node));
    return make_tensor(folded.device(), dtype, squeezed_, graph::Reindex{{kept_, squeezed_, {}}},
                       {std::move(node)});
  }

 private:
  std::string_view operation_;
  Shape kept_;
  Shape squeezed_;
  std::vector<int> axes_;
  i64 length_ = 1;
  bool fits_on_chip_ = true;
};

Tensor as_floats(const Tensor& x) { return widened(astype(x, float_for(x.dtype()))); }

Tensor accumulate(std::string_view operation, Combine combine, const Tensor& x, const Axes& axes,
                  const ReduceOptions& options) {
  const Rows rows(operation, x, axes);
  const DType dtype = options.dtype.value_or(accumulator_dtype(x.dtype()));
  // Where 32 bits hold every sum, each addition is one instruction.
  const bool is_short = combine == Combine::sum && !is_float(x.dtype()) && is_integer(dtype) &&
                        size_of(dtype) == 8 && bits_of(x.dtype()) < 32 &&
                        rows.length() < (i64{1} << (31 - bits_of(x.dtype())));
  const DType narrow = is_short ? DType::int32 : dtype;
  return rows.finish(rows.fold(combine, widened(x.dtype() == narrow ? x : astype(x, narrow))), dtype,
                     options);
}

Tensor extreme(std::string_view operation, Combine combine, const Tensor& x, const Axes& axes,
               const ReduceOptions& options) {
  const Rows rows(operation, x, axes);
  const bool finds = combine == Combine::argmax || combine == Combine::argmin;
  return rows.finish(rows.fold(combine, x), finds ? DType::int64 : x.dtype(), options);
}

DType statistic_dtype(std::string_view operation, const Tensor& x, const ReduceOptions& options) {
  const DType dtype = options.dtype.value_or(float_for(x.dtype()));
  if (!is_float(dtype)) fail<TypeError>("{}: dtype must be a float type, not {}", operation, name_of(dtype));
  return dtype;
}

Tensor spread(std::string_view operation, const Tensor& x, const Axes& axes, const ReduceOptions& options,
              bool root) {
  const Rows rows(operation, x, axes);
  const DType dtype = statistic_dtype(operation, x, options);
  const Tensor values = astype(x, dtype == DType::float16 ? DType::float32 : dtype);
  const Tensor variance = rows.fold(Combine::deviation, rows.from_first(values)) /
                          std::max(static_cast<double>(rows.length()) - options.correction, 0.0);
  return rows.finish(root ? sqrt(variance) : variance, dtype, options);
}

/// What softmax and its relatives are made of, with the axes kept.
struct Exponentials {
  Tensor peak;
  /// x - peak, its exponentials, and their sum.
  Tensor shifted;
  Tensor terms;
  Tensor total;
};

Exponentials exponentials(const Rows& rows, const Tensor& x) {
  const auto pair =
      rows.want_pair(x) ? std::optional(rows.fold_pair(Combine::exponentials, x)) : std::nullopt;
  const Tensor peak = pair ? pair->first : rows.fold(Combine::maximum, x);
  const Tensor shifted = x - peak;
  const Tensor terms = exp(shifted);
  return {peak, shifted, terms, pair ? pair->second : rows.fold(Combine::sum, terms)};
}

/// x less the mean of its row, and the sum of the squares of that.
std::pair<Tensor, Tensor> centre(const Rows& rows, const Tensor& x) {
  if (rows.want_pair(x)) {
    const Tensor near = rows.from_first(x);
    const auto [middle, deviation] = rows.fold_pair(Combine::moments, near);
    return {near - middle, deviation};
  }
  const Tensor centred = x - rows.mean(x);
  return {centred, rows.fold(Combine::sum, square(centred))};
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return accumulate("sum", Combine::sum, x, axes, options);
}
Tensor prod(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return accumulate("prod", Combine::product, x, axes, options);
}

Tensor mean(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  const Rows rows("mean", x, axes);
  const DType dtype = statistic_dtype("mean", x, options);
  return rows.finish(rows.mean(astype(x, dtype == DType::float16 ? DType::float32 : dtype)), dtype, options);
}

Tensor var(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return spread("var", x, axes, options, false);
}
Tensor stddev(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return spread("std", x, axes, options, true);
}

Tensor max(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return extreme("max", Combine::maximum, x, axes, options);
}
Tensor min(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return extreme("min", Combine::minimum, x, axes, options);
}
Tensor argmax(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return extreme("argmax", Combine::argmax, x, axes, options);
}
Tensor argmin(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return extreme("argmin", Combine::argmin, x, axes, options);
}

// The sum of booleans is their `or`, and the product their `and`.
Tensor any(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return accumulate("any", Combine::sum, x, axes, {options.keepdims, DType::bool_});
}
Tensor all(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return accumulate("all", Combine::product, x, axes, {options.keepdims, DType::bool_});
}

Tensor count_nonzero(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  constexpr std::string_view operation = "count_nonzero";
  const DType dtype = index_dtype(Rows(operation, x, axes).length());
  const Tensor count =
      accumulate(operation, Combine::sum, astype(x, DType::bool_), axes, {options.keepdims, dtype});
  return astype(count, DType::int64);
}

Tensor sliding_window_view(const Tensor& x, const Shape& window, const Axes& axes) {
  constexpr std::string_view operation = "sliding_window_view";
  const int count = axes.list ? length(*axes.list) : x.ndim();
  if (length(window) != count)
    fail<ValueError>("{}: window {} must have one extent for each of {} axes", operation, format_list(window),
                     count);
  Tensor result(x.node());
  for (int i = 0; i < count; ++i) {
    const int axis = axes.list ? normalize_axis(operation, axes.list->at(i), x.ndim()) : i;
    if (window[i] < 1 || window[i] > result.shape()[axis])
      fail<ValueError>("{}: window {} does not fit in shape {}", operation, format_list(window),
                       format_list(x.shape()));
    result = windows(result, axis, window[i]);
  }
  return result;
}

Tensor logsumexp(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  const Rows rows("logsumexp", x, axes);
  const Tensor values = as_floats(x);
  if (rows.length() == 0)
    return rows.finish(log(rows.fold(Combine::sum, values)), float_for(x.dtype()), options);
  const Exponentials parts = exponentials(rows, values);
  return rows.finish(where(isfinite(parts.peak), parts.peak + log(parts.total), parts.peak),
                     float_for(x.dtype()), options);
}

Tensor softmax(const Tensor& x, const Axes& axes) {
  const Rows rows("softmax", x, axes);
  if (x.size() == 0) return astype(x, float_for(x.dtype()));
  const Exponentials parts = exponentials(rows, as_floats(x));
  return astype(parts.terms * (1 / parts.total), float_for(x.dtype()));
}

Tensor log_softmax(const Tensor& x, const Axes& axes) {
  const Rows rows("log_softmax", x, axes);
  if (x.size() == 0) return astype(x, float_for(x.dtype()));
  const Exponentials parts = exponentials(rows, as_floats(x));
  return astype(parts.shifted - log(parts.total), float_for(x.dtype()));
}

Tensor layer_norm(const Tensor& x, const Axes& axes, const LayerNormOptions& options) {
  const Rows rows("layer_norm", x, axes);
  const Tensor values = as_floats(x);
  const auto [centred, deviation] = centre(rows, values);
  Tensor result = centred * (1 / sqrt(deviation / static_cast<double>(rows.length()) + options.epsilon));
  const auto fitted = [&](const Tensor& factor) {
    return broadcast_to(astype(factor, values.dtype()), x.shape());
  };
  if (options.weight) result = result * fitted(*options.weight);
  if (options.bias) result = result + fitted(*options.bias);
  return astype(result, float_for(x.dtype()));
}

}  // namespace tensel
