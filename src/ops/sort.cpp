// Sorting, and the first few of a sort.
#include "tensel/sort.h"

#include "core/fail.h"
#include "ops/axes.h"
#include "ops/lines.h"
#include "schedule/sort/routines.h"
#include "tensel/elementwise.h"
#include "tensel/reduce.h"
#include "tensor/varying.h"

namespace tensel {
namespace {

// In a line of fewer elements than this for each one wanted, choosing among chunks saves too little.
constexpr i64 least_surplus = 32;

Tensor first_places(const Tensor& lines, i64 count) { return slice(lines, {Slice{}, Slice{.stop = count}}); }

/// Integers that rise in the order of the sort.
Tensor rising_keys(const Tensor& x, bool descending) {
  if (!is_float(x.dtype())) return descending ? ~x : x;
  const DType dtype = make_dtype(DTypeKind::signed_integer, size_of(x.dtype()));
  const Tensor bits = bitcast(x, dtype);
  const Tensor size = bits & highest(dtype);
  return where(isnan(x), highest(dtype), where(descending ? bits >= 0 : bits < 0, -size, size));
}

/// The int32 places of the first k of a sort of [outer, places, inner]. They lie in the k chunks whose own
/// first elements come first, so one pass leaves only those to sort.
Tensor leading_places(const Tensor& x, i64 k, bool descending) {
  const i64 outer = x.shape()[0];
  const i64 places = x.shape()[1];
  const i64 inner = x.shape()[2];
  if (k == 0 || sizes_vary || places < least_surplus * k)
    return first_places(sorting_places(x, 1, descending), k);
  // This balances the number of chunks against that of the candidates.
  const i64 chunk = i64{1} << ceil_log2(places / k) / 2;
  const i64 chunks = ceil_div(places, chunk);
  const Tensor keys = rising_keys(x, descending);
  const Scalar last = highest(keys.dtype());
  const Tensor padded = extend(keys, 1, 0, chunks * chunk - places, Edge::constant, last);
  const Tensor leaders = min(reshape(padded, {outer, chunks, chunk, inner}), 2);
  // In their own order, so that ties go to the earliest, and never to the padding.
  const Tensor chosen = sort(leading_places(leaders, k, false), 1);
  const Tensor candidates =
      reshape(expand_dims(chosen, 2) * chunk + iota({chunk, 1}, 0, x.device()), {outer, k * chunk, inner});
  const Tensor rivals = where(candidates < places, rising_keys(gather(x, candidates, 1), descending), last);
  const Tensor best = first_places(sorting_places(rivals, 1), k);
  return gather(chosen, floor_divide(best, chunk), 1) * chunk + (best & (chunk - 1));
}

}  // namespace

Tensor sort(const Tensor& x, int axis, const SortOptions& options) {
  const Shape lines = shape_around(x.shape(), normalize_axis("sort", axis, x.ndim()));
  if (lines[1] <= 1) return to_layout(x, {});
  const Tensor sorted =
      routine(schedule::sort_routine(options.descending, false), {reshape(x, lines)}, x.dtype(), lines);
  return detached(reshape(sorted, x.shape()));
}

Tensor argsort(const Tensor& x, int axis, const SortOptions& options) {
  return astype(sorting_places(x, normalize_axis("argsort", axis, x.ndim()), options.descending),
                DType::int64);
}

TopK topk(const Tensor& x, std::int64_t k, int axis, bool largest) {
  axis = normalize_axis("topk", axis, x.ndim());
  Shape shape = x.shape();
  if (k < 0 || k > shape[axis])
    fail<ValueError>("topk: k is {}, but must be from 0 to the axis's extent, {}", k, shape[axis]);
  shape[axis] = k;
  const Tensor places = reshape(leading_places(reshape(x, shape_around(x.shape(), axis)), k, largest), shape);
  return {gather(x, places, axis), astype(places, DType::int64)};
}

}  // namespace tensel
