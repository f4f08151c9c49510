// Checking, combining and printing shapes and axes.
#include "core/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "core/fail.h"

namespace tensel {

i64 element_count(std::span<const i64> shape) {
  return std::ranges::fold_left(shape, i64{1}, std::multiplies());
}

std::string format_list(std::span<const i64> values) { return fmt::format("[{}]", fmt::join(values, ", ")); }
std::string format_list(std::span<const int> values) { return fmt::format("[{}]", fmt::join(values, ", ")); }

void check_shape(std::string_view operation, const Shape& shape) {
  // Far past any memory, and low enough that bytes and padding cannot overflow.
  constexpr i64 most_elements = i64{1} << 48;
  if (length(shape) > max_rank) {
    fail<ValueError>("{}: rank {} is past the limit of {}", operation, shape.size(), max_rank);
  }
  i64 count = 1;
  for (const i64 extent : shape) {
    if (extent < 0) fail<ValueError>("{}: shape {} has a negative extent", operation, format_list(shape));
    if (extent > most_elements / count) {
      fail<ValueError>("{}: shape {} is past the limit of 2^48 elements", operation, format_list(shape));
    }
    count *= std::max<i64>(extent, 1);
  }
}

int normalize_axis(std::string_view operation, int axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail<ValueError>("{}: axis {} is out of range for a tensor of rank {}", operation, axis, rank);
  }
  return axis < 0 ? axis + rank : axis;
}

std::vector<bool> chosen_axes(std::string_view operation, const std::optional<std::vector<int>>& axes,
                              int rank) {
  std::vector<bool> chosen(rank, !axes);
  for (const int axis : axes.value_or(std::vector<int>())) {
    const int position = normalize_axis(operation, axis, rank);
    if (chosen[position]) fail<ValueError>("{}: axis {} is given twice", operation, axis);
    chosen[position] = true;
  }
  return chosen;
}

Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& other = a.size() >= b.size() ? b : a;
  for (std::size_t i = 0; i < other.size(); ++i) {
    i64& extent = result[result.size() - other.size() + i];
    if (extent == 1) extent = other[i];
    if (other[i] != 1 && other[i] != extent) {
      fail<ValueError>(
          "{}: shapes {} and {} do not broadcast; from the last axis, extents must be equal or 1", operation,
          format_list(a), format_list(b));
    }
  }
  check_shape(operation, result);
  return result;
}

}  // namespace tensel
