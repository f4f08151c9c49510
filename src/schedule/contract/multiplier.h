// Multiplies panels into sums that stay in registers, with cooperative matrices or without.
#pragma once

#include "schedule/contract/panel.h"

namespace tensel::schedule::contract {

/// What multiplies: a subgroup on cooperative matrices, or one invocation on scalars.
struct Worker {
  Worker(const Target& target, DType dtype);

  bool matrices;
  /// The side of the square blocks that it multiplies.
  i64 unit;
  i64 threads;
  /// The types of its factors' panels, and of its sums.
  DType staged;
  DType summed;

  [[nodiscard]] Panel panel(i64 across, i64 depth, Reading reading) const {
    return {staged, across, depth, reading, matrices ? 1 : unit};
  }
};

/// How a workgroup's workers share a product of [rows, depth] and [columns, depth]. Each holds `own_rows` by
/// `own_columns` sums, in blocks that are dealt out in turn, over one of the slices of the depth.
struct Division {
  i64 rows = 1;
  i64 columns = 1;
  i64 depth = 1;
  i64 own_rows = 1;
  i64 own_columns = 1;
  i64 slices = 1;

  [[nodiscard]] i64 workers() const { return rows / own_rows * (columns / own_columns) * slices; }
  /// Holds one of `bands` equal bands of the rows, once for each slice. Its depth runs along the columns.
  [[nodiscard]] Panel sums_panel(const Worker& worker, i64 bands = 1) const {
    return {worker.summed, rows / bands * slices, columns};
  }
};

class Multiplier {
 public:
  /// The sums start at zero. The workgroup may have workers to spare.
  Multiplier(Writer& writer, const Worker& worker, const Division& division);

  void add_product(const Panel& left, const Panel& right);
  /// Writes one band of the sums into a `sums_panel`.
  void spill(const Panel& sums, i64 band = 0);
  /// After a barrier, a vector of the band's sums, added up over the slices.
  Values total(const Panel& sums, const Expr& row, const Expr& column);

 private:
  void multiply_matrices(const Panel& left, const Panel& right, const Expr& depth, Values& sums);
  void multiply_scalars(const Panel& left, const Panel& right, const Expr& depth, Values& sums);
  /// Where in the tile the worker's nth row or column lies.
  [[nodiscard]] Expr row_at(i64 n) const;
  [[nodiscard]] Expr column_at(i64 n) const;

  Writer& writer_;
  Worker worker_;
  Division division_;
  Predicate employed_;
  Expr row_;
  Expr column_;
  Expr slice_;
  /// Row-major: one for each block of a subgroup, or each sum of an invocation.
  std::vector<ir::Local> sums_;
};

}  // namespace tensel::schedule::contract
