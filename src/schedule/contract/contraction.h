// Sums of products: the one kernel family behind matmul and every convolution.
//
//   left    [batch..., rows..., channels]
//   right   [batch..., columns, taps..., channels]
//   bias    [columns]
//   result  [batch..., rows..., columns]
//
// The last row axes may each have a window, whose taps slide over `left`. The taps and the channels together
// are the depth that is summed over, so a convolution is a matrix product that is never written out.
#pragma once

#include "schedule/hooks.h"

namespace tensel::schedule::contract {

/// Tap t of row r reads position r * stride + t * dilation - before, of an input that has spread - 1 zeros
/// between its elements and zeros beyond its ends.
struct Window {
  i64 size = 1;
  i64 stride = 1;
  i64 dilation = 1;
  i64 spread = 1;
  i64 before = 0;
  i64 after = 0;
};

/// Each run of `columns` columns reads its own run of `channels` channels of `left`.
struct Groups {
  i64 columns = 1;
  i64 channels = 1;
};

struct Contraction {
  int batch_axes = 0;
  std::vector<Window> windows;
  std::optional<Groups> groups;
};

Digester& operator<<(Digester& digester, const Contraction& contraction);

/// A contraction with its sizes and its hooks' problems.
struct Product {
  const Contraction& form;
  const Problem& whole;
  const Problem& left;
  const Problem& right;
  /// Null if there is none.
  const Problem* bias;

  /// The extents of the independent matrix products: the batch axes, then the groups.
  [[nodiscard]] std::vector<Expr> batches() const;
  [[nodiscard]] std::vector<Expr> rows() const;
  /// Of one group.
  [[nodiscard]] Expr columns() const;
  /// The taps, then one group's channels.
  [[nodiscard]] std::vector<Expr> depths() const;

  /// The result's coordinates, from those in `batches()`, a flat row and a column of the group.
  [[nodiscard]] Coordinates result_at(const Coordinates& batch, const Expr& row, const Expr& column) const;
  /// The factors of one term of a result. Where a point is not valid, the factor is zero.
  [[nodiscard]] Point left_at(const Coordinates& result, const Point& depth) const;
  [[nodiscard]] Point right_at(const Coordinates& result, const Point& depth) const;
  /// Adds the bias to the sums, and rounds them to the result's type.
  Values finish(Writer& writer, const Points& results, Values sums) const;
};

/// Row-major coordinates. The first is not reduced.
Coordinates unflatten(const Expr& flat, const std::vector<Expr>& extents);
inline i64 limit_of(const Expr& extent) { return extent.range().hi; }

/// The workgroup size of the kernels whose invocations share nothing.
inline i64 direct_threads(const Target& target) { return std::min<i64>(usual_threads(target), 128); }

/// What sums of a type are computed in: float32, float64, uint32 or uint64.
DType sum_type(DType dtype);
Value to_sum_type(DType dtype, Value element);
Value multiply_add(Value a, Value b, Value sum);

Schedule schedule_contraction(const Product& product, const Target& target);
/// Workgroups that share their factors in tiles.
Schedule schedule_tiled(const Product& product, const Target& target);
/// Each invocation reads all that its few results need.
Schedule schedule_direct(const Product& product, const Target& target);
Schedule gather_contraction(const Product& product, const Target& target);

}  // namespace tensel::schedule::contract
