// The inner products of tiled kernels.
#include "schedule/contract/multiplier.h"

#include <map>

namespace tensel::schedule::contract {
namespace {

using ir::Op;
using ir::Type;

/// Reads each vector of a panel when it is first needed, which keeps few of them in registers.
class Reader {
 public:
  Reader(Writer& writer, const Panel& panel, std::function<Expr(i64)> across, Expr depth)
      : writer_(writer), panel_(panel), across_(std::move(across)), depth_(std::move(depth)) {}

  Value operator()(i64 n, i64 k) {
    i64& along = panel_.reading.along_depth ? k : n;
    const i64 lane = along % panel_.lanes();
    along -= lane;
    Values& vector = vectors_[{n, k}];
    if (vector.empty()) vector = panel_.get(writer_, across_(n), depth_ + k);
    return vector[lane];
  }

 private:
  Writer& writer_;
  const Panel& panel_;
  std::function<Expr(i64)> across_;
  Expr depth_;
  std::map<std::pair<i64, i64>, Values> vectors_;
};

u64 layout_of(const Panel& panel, bool column_major) {
  return ir::MatrixLayout{(panel.line_vectors() + 1) * vector_words, column_major}.encode();
}

}  // namespace

Worker::Worker(const Target& target, DType dtype)
    : matrices(dtype == DType::float16 && target.matrix_size > 0),
      unit(matrices ? target.matrix_size : vector_bytes / size_of(sum_type(dtype))),
      threads(matrices ? target.subgroup_size : 1),
      staged(matrices ? dtype : sum_type(dtype)),
      summed(sum_type(dtype)) {}

Multiplier::Multiplier(Writer& writer, const Worker& worker, const Division& division)
    : writer_(writer), worker_(worker), division_(division) {
  const Expr number = worker.matrices ? writer.bind(writer.emit(Op::subgroup_id, Type::u32),
                                                    {0, writer.threads() / worker.threads - 1})
                                      : writer.thread();
  employed_.require_below(number, division.workers());
  const i64 down = division.rows / division.own_rows;
  // NVIDIA serves 16-byte reads twice as fast if each invocation shares its address with one of the next two.
  const i64 pair = down % 2 == 0 ? 2 : 1;
  const Coordinates digits =
      unflatten(number, {division.slices, down / pair, division.columns / division.own_columns, pair});
  slice_ = digits[0];
  row_ = digits[1] * pair + digits[3];
  column_ = digits[2];
  const Value zero = worker.matrices ? writer.emit(Op::matrix_zero, Type::sum_matrix)
                                     : ir::element_constant(writer, worker.summed, 0);
  const i64 count =
      division.own_rows * division.own_columns / (worker.matrices ? worker.unit * worker.unit : 1);
  for (i64 i = 0; i < count; ++i) sums_.emplace_back(zero);
}

Expr Multiplier::row_at(i64 n) const {
  return (row_ + n / worker_.unit * (division_.rows / division_.own_rows)) * worker_.unit + n % worker_.unit;
}

Expr Multiplier::column_at(i64 n) const {
  return (column_ + n / worker_.unit * (division_.columns / division_.own_columns)) * worker_.unit +
         n % worker_.unit;
}

void Multiplier::add_product(const Panel& left, const Panel& right) {
  writer_.when(writer_.holds(employed_), [&] {
    Values sums;
    for (const ir::Local& sum : sums_) sums.push_back(sum.get());
    const i64 own_depth = division_.depth / division_.slices;
    for (i64 k = 0; k < own_depth; k += worker_.unit) {
      if (worker_.matrices) {
        multiply_matrices(left, right, slice_ * own_depth + k, sums);
      } else {
        multiply_scalars(left, right, slice_ * own_depth + k, sums);
      }
    }
    for (int i = 0; i < length(sums); ++i) sums_[i].set(sums[i]);
  });
}

void Multiplier::multiply_matrices(const Panel& left, const Panel& right, const Expr& depth, Values& sums) {
  const auto load = [&](Type type, const Panel& panel, const Expr& across) {
    const bool column_major = panel.reading.along_depth == (type == Type::right_matrix);
    return writer_.emit(Op::matrix_load, type, {writer_.value(panel.word_at(across, depth))},
                        layout_of(panel, column_major));
  };
  Values lefts;
  for (i64 n = 0; n < division_.own_rows; n += worker_.unit)
    lefts.push_back(load(Type::left_matrix, left, row_at(n)));
  const i64 wide = division_.own_columns / worker_.unit;
  for (i64 j = 0; j < wide; ++j) {
    const Value b = load(Type::right_matrix, right, column_at(j * worker_.unit));
    for (i64 i = 0; i < length(lefts); ++i)
      sums[i * wide + j] =
          writer_.emit(Op::matrix_multiply_add, Type::sum_matrix, {lefts[i], b, sums[i * wide + j]});
  }
}

void Multiplier::multiply_scalars(const Panel& left, const Panel& right, const Expr& depth, Values& sums) {
  Reader a(writer_, left, [&](i64 n) { return row_at(n); }, depth);
  Reader b(writer_, right, [&](i64 n) { return column_at(n); }, depth);
  const i64 wide = division_.own_columns;
  // In the order that uses up each vector of the right panel at once.
  for (i64 step = 0; step < wide * worker_.unit; ++step) {
    const i64 j = right.reading.along_depth ? step / worker_.unit : step % wide;
    const i64 k = right.reading.along_depth ? step % worker_.unit : step / wide;
    const Value factor = b(j, k);
    for (i64 i = 0; i < division_.own_rows; ++i)
      sums[i * wide + j] = multiply_add(a(i, k), factor, sums[i * wide + j]);
  }
}

void Multiplier::spill(const Panel& sums, i64 band) {
  const i64 band_rows = sums.across / division_.slices;
  const i64 own = division_.own_rows * band_rows / division_.rows;
  const i64 side = worker_.matrices ? worker_.unit : 1;
  writer_.when(writer_.holds(employed_), [&] {
    for (i64 i = 0; i < own; i += side) {
      const Expr row = slice_ * band_rows + row_at(i);
      for (i64 j = 0; j < division_.own_columns; j += worker_.unit) {
        const i64 first = ((band * own + i) / side * division_.own_columns + j) / side;
        if (worker_.matrices) {
          writer_.emit(Op::matrix_store, Type::none,
                       {writer_.value(sums.word_at(row, column_at(j))), sums_[first].get()},
                       layout_of(sums, false));
          continue;
        }
        Values vector;
        for (i64 lane = 0; lane < worker_.unit; ++lane) vector.push_back(sums_[first + lane].get());
        sums.set(writer_, row, column_at(j), vector);
      }
    }
  });
}

Values Multiplier::total(const Panel& sums, const Expr& row, const Expr& column) {
  Values totals = sums.get(writer_, row, column);
  for (i64 slice = 1; slice < division_.slices; ++slice) {
    const Values more = sums.get(writer_, row + slice * (sums.across / division_.slices), column);
    for (int lane = 0; lane < length(totals); ++lane) totals[lane] = totals[lane] + more[lane];
  }
  return totals;
}

}  // namespace tensel::schedule::contract
