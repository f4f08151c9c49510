// Finding, selecting and counting elements. Positions and counts are int64.
//
// Where the data decides a result's shape, the function waits for that one number, so it cannot be given a
// compiled function's tensors. The result itself is lazy.
#pragma once

#include <utility>

#include "tensel/ops.h"

namespace tensel {

/// The coordinates of the elements that are not zero, in row-major order: a tensor for each axis.
std::vector<Tensor> nonzero(const Tensor& x);
/// The same, as a row of coordinates for each element.
Tensor argwhere(const Tensor& x);
/// Their positions in the flattened tensor.
Tensor flatnonzero(const Tensor& x);
/// The slices along the axis, or the elements of the flattened tensor, where the 1-d condition holds.
Tensor compress(const Tensor& condition, const Tensor& x, std::optional<int> axis = {});

enum class Side : std::uint8_t { left, right };

/// Where each value would go in a 1-d tensor that is in the order of `sort`, or that `sorter` puts in it: on
/// that side of its equals.
Tensor searchsorted(const Tensor& sorted, const Operand& values, Side side = Side::left,
                    const std::optional<Tensor>& sorter = {});
/// Whether each element equals any of the candidates.
Tensor isin(const Operand& elements, const Operand& candidates);

struct Unique {
  /// In rising order.
  Tensor values;
  /// Where each first occurs in the flattened tensor.
  Tensor indices;
  /// In the shape of x, each element's position among the values.
  Tensor inverse_indices;
  Tensor counts;
};

/// Each NaN is a value of its own, unless `equal_nan` is set.
Unique unique_all(const Tensor& x, bool equal_nan = false);
Tensor unique_values(const Tensor& x, bool equal_nan = false);
/// The values, and their counts.
std::pair<Tensor, Tensor> unique_counts(const Tensor& x, bool equal_nan = false);
/// The values, and the inverse indices.
std::pair<Tensor, Tensor> unique_inverse(const Tensor& x);

/// How often each number from 0 up to the largest occurs in a 1-d tensor, or the float sum of its weights.
Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights = {}, std::int64_t minlength = 0);

struct HistogramOptions {
  /// A number of equal bins, or rising edges. A bin holds its lower edge, and the last its upper one too.
  std::variant<std::int64_t, std::vector<double>> bins = 10;
  /// Of equal bins. By default it is the data's, which the function then waits for.
  std::optional<std::pair<double, double>> range{};
  /// In the shape of x. Their sums replace the counts.
  std::optional<Tensor> weights{};
  /// Divides each bin by its width and by the total.
  bool density = false;
};

struct Histogram {
  Tensor counts;
  /// In the type of x if that is a float. Otherwise they are rounded to float32, after counting.
  Tensor edges;
};

Histogram histogram(const Tensor& x, const HistogramOptions& options = {});

}  // namespace tensel
