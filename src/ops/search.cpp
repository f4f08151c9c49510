// Selecting by a mask, searching sorted tensors, and the set functions.
#include "tensel/search.h"

#include "core/fail.h"
#include "ops/axes.h"
#include "ops/lines.h"
#include "schedule/sort/routines.h"
#include "tensel/elementwise.h"
#include "tensel/manipulation.h"
#include "tensel/reduce.h"
#include "tensel/scatter.h"
#include "tensel/sort.h"

namespace tensel {
namespace {

using schedule::chunk_elements;

Tensor flattened(const Tensor& x) { return reshape(x, {x.size()}); }
Tensor as_int64(const Tensor& x) { return astype(x, DType::int64); }

/// A mask, packed and counted. Making one waits for the count.
class Compaction {
 public:
  Compaction(std::string_view operation, const Tensor& mask) : chunks_(mask), size_(mask.size()) {
    require_readable(operation, mask);
    if (size_ == 0) return;
    if (size_ > most_narrow_elements) {
      fail<MemoryError>("{}: a mask of {} elements is past the limit of {}; work on it in parts", operation,
                        size_, most_narrow_elements);
    }
    const Tensor padded = extend(astype(flattened(mask), DType::bool_), 0, 0,
                                 floor_mod(-size_, chunk_elements), Edge::constant, false);
    // One sum packs a chunk's bits into the low word and counts them in the high one.
    const u64 one = u64{1} << chunk_elements;
    const Tensor lanes = astype(iota({chunk_elements}, 0, mask.device()), DType::uint32);
    const Tensor weights = astype(bitwise_left_shift(1, lanes), DType::uint64) | one;
    const Tensor packed = sum(where(reshape(padded, {-1, chunk_elements}), weights, 0), 1);
    const Tensor ends = cumsum(bitwise_right_shift(packed, chunk_elements), 0, {.dtype = DType::uint32});
    chunks_ = bitwise_left_shift(astype(ends, DType::uint64), chunk_elements) | (packed & (one - 1));
    const Tensor last = slice(chunks_, {-1});
    eval(std::array{chunks_, last});
    count_ = static_cast<i64>(std::get<u64>(last.item()) >> chunk_elements);
  }

  /// Of a 1-d tensor of the mask's size.
  [[nodiscard]] Tensor kept(const Tensor& x) const {
    return routine(schedule::compact_routine(), {chunks_, x}, x.dtype(), {count_});
  }

  /// As int32.
  [[nodiscard]] Tensor places() const { return kept(iota({size_}, 0, chunks_.device())); }

 private:
  Tensor chunks_;
  i64 size_;
  i64 count_ = 0;
};

/// A type to compare in. A number that the tensor's type cannot hold widens it.
DType comparable_dtype(const Operand& a, const Operand& b) {
  DType dtype = common_dtype(std::array{a, b});
  for (const Operand* operand : {&a, &b}) {
    if (operand->example && !holds(dtype, *operand->example))
      dtype = result_type(dtype, default_dtype(*operand->example));
  }
  return dtype;
}

/// The runs of equal elements in a sorted 1-d tensor.
struct Runs {
  Runs(const Tensor& elements, bool equal_nan)
      : sorted(evaluated(elements)), begins(beginnings(sorted, equal_nan)), firsts("unique", begins) {}

  static Tensor evaluated(const Tensor& x) {
    require_readable("unique", x);
    eval(x);
    return x;
  }

  static Tensor beginnings(const Tensor& x, bool equal_nan) {
    if (x.size() == 0) return astype(x, DType::bool_);
    const Tensor earlier = slice(x, {Slice{.stop = -1}});
    const Tensor differs = slice(x, {Slice{.start = 1}}) != earlier;
    return extend(equal_nan ? differs & ~isnan(earlier) : differs, 0, 1, 0, Edge::constant, true);
  }

  [[nodiscard]] Tensor counts() const {
    const Tensor starts = firsts.places();
    if (starts.size() == 0) return as_int64(starts);
    return as_int64(extend(starts, 0, -1, 1, Edge::constant, sorted.size()) - starts);
  }

  Tensor sorted;
  Tensor begins;
  Compaction firsts;
};

}  // namespace

std::vector<Tensor> nonzero(const Tensor& x) {
  if (x.ndim() == 0) throw ValueError("nonzero: a 0-d tensor has no axes; reshape it to (1,)");
  const Tensor places = bitcast(Compaction("nonzero", x).places(), DType::uint32);
  if (x.ndim() == 1 || places.size() == 0) {
    std::vector<Tensor> coordinates;
    for (int axis = 0; axis < x.ndim(); ++axis) coordinates.push_back(as_int64(places));
    return coordinates;
  }
  // Each axis may be read apart from the others, and none should select again.
  eval(places);
  std::vector<Tensor> coordinates;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const Shape around = shape_around(x.shape(), axis);
    coordinates.push_back(as_int64(floor_divide(places, around[2]) % around[1]));
  }
  return coordinates;
}

Tensor argwhere(const Tensor& x) {
  return x.ndim() > 0 ? stack(nonzero(x), 1) : zeros({flatnonzero(x).size(), 0}, DType::int64, x.device());
}

Tensor flatnonzero(const Tensor& x) { return as_int64(Compaction("nonzero", x).places()); }

Tensor compress(const Tensor& condition, const Tensor& x, std::optional<int> axis) {
  if (condition.ndim() != 1)
    fail<ValueError>("compress: the condition must be 1-d, not of shape {}", format_list(condition.shape()));
  const Tensor source = axis ? x : flattened(x);
  const int along = normalize_axis("compress", axis.value_or(0), source.ndim());
  const i64 extent = source.shape()[along];
  const Compaction selection("compress", condition);
  if (source.shape() == condition.shape()) return selection.kept(source);
  const Tensor places = selection.places();
  return gather_slices(
      source, condition.size() > extent ? resolve_indices("compress", places, extent) : places, along);
}

Tensor searchsorted(const Tensor& sorted, const Operand& values, Side side,
                    const std::optional<Tensor>& sorter) {
  if (sorted.ndim() != 1)
    fail<ValueError>("searchsorted: the sorted tensor must be 1-d, not of shape {}",
                     format_list(sorted.shape()));
  if (sorter && sorter->shape() != sorted.shape()) {
    fail<ValueError>("searchsorted: the sorter has shape {}, but the tensor has {}",
                     format_list(sorter->shape()), format_list(sorted.shape()));
  }
  const DType dtype = comparable_dtype(sorted, values);
  const Tensor ordered =
      sorter ? gather(sorted, resolve_indices("searchsorted", *sorter, sorted.size()), 0) : sorted;
  return as_int64(
      count_below(astype(ordered, dtype), tensor_of(values, dtype, sorted.device()), side == Side::right));
}

Tensor isin(const Operand& elements, const Operand& candidates) {
  const auto* given = std::get_if<Tensor>(&elements.value);
  const auto* others = std::get_if<Tensor>(&candidates.value);
  if (others == nullptr) return elements == candidates;
  const DType dtype = comparable_dtype(elements, candidates);
  const Tensor x = tensor_of(elements, dtype, (given != nullptr ? given : others)->device());
  if (others->size() == 0) return zeros(x.shape(), DType::bool_, x.device());
  const Tensor sorted = sort(flattened(astype(*others, dtype)));
  return x == reshape(gather(sorted, count_below(sorted, flattened(x), false), 0), x.shape());
}

Unique unique_all(const Tensor& x, bool equal_nan) {
  const Tensor order = Runs::evaluated(sorting_places(flattened(x), 0));
  const Runs runs(gather(flattened(x), order, 0), equal_nan);
  const Tensor numbers = cumsum(runs.begins, 0, {.dtype = DType::int32}) - 1;
  const Tensor inverse = scatter_flat(zeros(x.shape(), DType::int32, x.device()), order, numbers);
  return {runs.firsts.kept(runs.sorted), as_int64(runs.firsts.kept(order)), as_int64(inverse), runs.counts()};
}

Tensor unique_values(const Tensor& x, bool equal_nan) { return unique_counts(x, equal_nan).first; }

std::pair<Tensor, Tensor> unique_counts(const Tensor& x, bool equal_nan) {
  const Runs runs(sort(flattened(x)), equal_nan);
  return {runs.firsts.kept(runs.sorted), runs.counts()};
}

std::pair<Tensor, Tensor> unique_inverse(const Tensor& x) {
  const Unique unique = unique_all(x);
  return {unique.values, unique.inverse_indices};
}

}  // namespace tensel
