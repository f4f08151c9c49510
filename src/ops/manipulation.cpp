// Joining, padding and repeating.
#include "tensel/manipulation.h"

#include <algorithm>

#include "core/fail.h"
#include "core/target.h"
#include "ops/axes.h"
#include "ops/indexing.h"
#include "ops/operands.h"
#include "ops/primitives.h"
#include "tensel/elementwise.h"
#include "tensel/reduce.h"
#include "tensel/search.h"

namespace tensel {
namespace {

/// The parts that one kernel can read. More are joined as a tree, so that the data is copied a logarithmic
/// number of times.
constexpr std::size_t most_parts = 8;

Tensor join(std::span<const Tensor> parts, int axis) {
  if (parts.size() == 1) return parts.front();
  if (parts.size() > most_parts) {
    std::size_t group = most_parts;
    while (group * most_parts < parts.size()) group *= most_parts;
    std::vector<Tensor> groups;
    for (std::size_t i = 0; i < parts.size(); i += group)
      groups.push_back(join(parts.subspan(i, std::min(group, parts.size() - i)), axis));
    return join(groups, axis);
  }
  Shape shape = parts.front().shape();
  for (const Tensor& part : parts.subspan(1)) shape[axis] += part.shape()[axis];
  check_shape("concat", shape);
  Tensor whole = zeros(shape, parts.front().dtype(), parts.front().device());
  std::vector<index::View::Walk> walks(shape.size());
  for (int i = 0; i < length(shape); ++i) walks[i] = {i, 0, 1};
  for (const Tensor& part : parts) {
    whole = overlay(whole, part, index::View{shape, part.shape(), walks});
    walks[axis].start += part.shape()[axis];
  }
  return whole;
}

/// Repeats an axis as a whole, or each of its elements.
Tensor repeat_axis(std::string_view operation, const Tensor& x, int axis, i64 count, bool as_whole) {
  if (count < 0) fail<ValueError>("{}: the count {} is negative", operation, count);
  if (count == 1) return x;
  int added = as_whole ? axis : axis + 1;
  Tensor source = x;
  if (x.ndim() == max_rank) {
    // There is no room for another axis, so those on each side of it are joined.
    const auto middle = x.shape().begin() + added;
    source = reshape(
        x, {element_count(Shape(x.shape().begin(), middle)), element_count(Shape(middle, x.shape().end()))});
    added = 1;
  }
  Shape spread = source.shape();
  spread.insert(spread.begin() + added, count);
  check_shape(operation, spread);
  Shape joined = x.shape();
  joined[axis] *= count;
  return reshape(broadcast_to(expand_dims(source, added), spread), joined);
}

}  // namespace

Tensor concat(const std::vector<Tensor>& tensors, std::optional<int> axis) {
  if (tensors.empty()) throw ValueError("concat: there is nothing to join; give at least one tensor");
  std::vector<Tensor> parts = promoted("concat", tensors);
  if (!axis) std::ranges::transform(parts, parts.begin(), [](const Tensor& x) { return reshape(x, {-1}); });
  const Tensor first = parts.front();
  const int along = normalize_axis("concat", axis.value_or(0), first.ndim());
  for (const Tensor& part : parts) {
    Shape expected = first.shape();
    if (part.ndim() == first.ndim()) expected[along] = part.shape()[along];
    if (part.shape() != expected) {
      fail<ValueError>("concat: shapes {} and {} differ on more than axis {}", format_list(first.shape()),
                       format_list(part.shape()), along);
    }
  }
  std::erase_if(parts, [&](const Tensor& part) { return part.shape()[along] == 0; });
  return detached(parts.empty() ? first : join(parts, along));
}

Tensor stack(const std::vector<Tensor>& tensors, int axis) {
  if (tensors.empty()) throw ValueError("stack: there is nothing to join; give at least one tensor");
  axis = normalize_axis("stack", axis, tensors.front().ndim() + 1);
  std::vector<Tensor> parts;
  for (const Tensor& x : tensors) {
    if (x.shape() != tensors.front().shape()) {
      fail<ValueError>("stack: shapes {} and {} differ", format_list(tensors.front().shape()),
                       format_list(x.shape()));
    }
    parts.push_back(expand_dims(x, axis));
  }
  return concat(parts, axis);
}

Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, Edge edge, const Scalar& fill) {
  if (length(widths) != x.ndim())
    fail<ValueError>("pad: {} widths do not suit shape {}", widths.size(), format_list(x.shape()));
  Tensor padded = x;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto [before, after] = widths[axis];
    if (before < 0 || after < 0) fail<ValueError>("pad: widths ({}, {}) cannot be negative", before, after);
    check_shape("pad", {std::max(before, after)});
    if (before == 0 && after == 0) continue;
    if (x.shape()[axis] == 0 && edge != Edge::constant)
      fail<ValueError>("pad: axis {} is empty, so only a constant can extend it", axis);
    padded = extend(padded, axis, before, after, edge, fill);
  }
  return detached(padded);
}

Tensor roll(const Tensor& x, const std::vector<i64>& shifts, const std::optional<std::vector<int>>& axes) {
  if (!axes) return detached(reshape(roll(reshape(x, {-1}), shifts, std::vector{0}), x.shape()));
  if (shifts.size() != axes->size() && shifts.size() != 1 && axes->size() != 1)
    fail<ValueError>("roll: shifts {} do not suit axes {}", format_list(shifts), format_list(*axes));
  Tensor rolled = x;
  for (std::size_t i = 0; i < (shifts.size() == 1 ? axes->size() : shifts.size()); ++i) {
    const int axis = normalize_axis("roll", (*axes)[i % axes->size()], x.ndim());
    const i64 extent = x.shape()[axis];
    const i64 shift = floor_mod(shifts[i % shifts.size()], std::max<i64>(extent, 1));
    if (shift != 0) rolled = slice_axis(extend(rolled, axis, shift, 0, Edge::wrap, false), axis, {0, extent});
  }
  return detached(rolled);
}

Tensor tile(const Tensor& x, const Shape& counts) {
  Shape shape = x.shape();
  shape.insert(shape.begin(), std::max(length(counts) - x.ndim(), 0), 1);
  Tensor tiled = reshape(x, shape);
  for (int i = 0; i < length(counts); ++i)
    tiled = repeat_axis("tile", tiled, length(shape) - length(counts) + i, counts[i], true);
  return detached(tiled);
}

Tensor repeat(const Tensor& x, i64 count, std::optional<int> axis) {
  const Tensor source = flat_without_axis(x, axis);
  const int along = normalize_axis("repeat", axis.value_or(0), source.ndim());
  return detached(repeat_axis("repeat", source, along, count, false));
}

Tensor repeat(const Tensor& x, const Tensor& counts, std::optional<int> axis) {
  const Tensor source = flat_without_axis(x, axis);
  const int along = normalize_axis("repeat", axis.value_or(0), source.ndim());
  const i64 extent = source.shape()[along];
  if (is_float(counts.dtype()) && counts.size() > 0)
    fail<TypeError>("repeat: the counts must be integers, not {}", name_of(counts.dtype()));
  if (counts.ndim() > 1 || (counts.size() != 1 && counts.size() != extent))
    fail<ValueError>("repeat: counts of shape {} do not suit extent {}", format_list(counts.shape()), extent);
  const Tensor wide = astype(counts, DType::int64);
  if (counts.size() == 1) return repeat(source, std::get<i64>(wide.item()), along);
  if (extent == 0) return detached(source);
  // Counts past the search's limit are capped, so that their sum cannot wrap around.
  const Tensor ends = cumsum(minimum(wide, i64{1} << 31));
  const i64 total = std::get<i64>(where(any(wide < 0), -1, slice(ends, {-1})).item());
  if (total < 0) throw ValueError("repeat: a count is negative");
  if (total > most_narrow_elements)
    fail<MemoryError>("repeat: the counts add up to more than the limit of {}", most_narrow_elements);
  const Tensor owners = searchsorted(ends, iota({total}, 0, x.device()), Side::right);
  return take_resolved(source, astype(owners, DType::int32), along);
}

Tensor diagonal(const Tensor& x, i64 offset, int row_axis, int column_axis) {
  const std::vector<int> plane = normalize_axes("diagonal", {row_axis, column_axis}, x.ndim());
  const i64 rows = x.shape()[plane[0]];
  const i64 columns = x.shape()[plane[1]];
  offset = std::clamp(offset, -rows, columns);
  const i64 count = offset < 0 ? std::min(rows + offset, columns) : std::min(rows, columns - offset);
  const i64 start = offset < 0 ? -offset * columns : offset;
  const Tensor matrices = moveaxis(x, plane, {-2, -1});
  return detached(slice_axis(merge_axes(matrices, x.ndim() - 2, 2), -1,
                             {start, start + count * (columns + 1), columns + 1}));
}

Tensor diff(const Tensor& x, int order, int axis, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append) {
  axis = normalize_axis("diff", axis, x.ndim());
  if (order < 0) fail<ValueError>("diff: the order {} is negative", order);
  if (order == 0) return detached(x);
  Shape thin = x.shape();
  thin[axis] = 1;
  const auto as_end = [&](const Tensor& end) { return end.ndim() == 0 ? broadcast_to(end, thin) : end; };
  std::vector<Tensor> parts{x};
  if (prepend) parts.insert(parts.begin(), as_end(*prepend));
  if (append) parts.push_back(as_end(*append));
  Tensor result = concat(parts, axis);
  for (; order > 0 && result.shape()[axis] > 0; --order) {
    const Tensor later = slice_axis(result, axis, {.start = 1});
    const Tensor earlier = slice_axis(result, axis, {.stop = -1});
    result = result.dtype() == DType::bool_ ? later != earlier : later - earlier;
  }
  return result;
}

}  // namespace tensel
