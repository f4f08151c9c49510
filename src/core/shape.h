// Checking, combining and printing shapes and axes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/math.h"
#include "tensel/dtype.h"

namespace tensel {

i64 element_count(std::span<const i64> shape);

/// "[2, 3]".
std::string format_list(std::span<const i64> values);
std::string format_list(std::span<const int> values);

/// Throws ValueError for a negative extent, too high a rank, or a size that overflows.
void check_shape(std::string_view operation, const Shape& shape);

/// Resolves a negative axis. Throws ValueError if it is out of range.
int normalize_axis(std::string_view operation, int axis, int rank);

/// For each axis, whether it is among `axes`. Without axes, all are.
std::vector<bool> chosen_axes(std::string_view operation, const std::optional<std::vector<int>>& axes,
                              int rank);

/// NumPy's broadcasting. Throws ValueError if the shapes do not combine.
Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b);

}  // namespace tensel
