// The checks and sizes of windows that slide over images, which convolutions and pools share.
#pragma once

#include "schedule/contract/contraction.h"
#include "tensel/nn.h"

namespace tensel::nn {

using schedule::contract::Window;

/// Throws ValueError unless `x` is [batch, channels, space...].
int spatial_axes(std::string_view operation, const Tensor& x);

/// A number for each of `axes` axes. Throws ValueError if one is below `least`, or too large for an index.
Shape per_axis(std::string_view operation, std::string_view name, const PerAxis& given, int axes, i64 usual,
               i64 least);

/// One for each extent of `size`. Padding may be negative.
std::vector<Window> make_windows(std::string_view operation, const Shape& size, const PerAxis& stride,
                                 const PerAxis& padding, const PerAxis& dilation);

/// The elements that a window reaches across.
inline i64 span_of(const Window& window) { return (window.size - 1) * window.dilation + 1; }

/// How many windows fit along an axis. Throws ValueError if none does.
i64 count_windows(std::string_view operation, const Window& window, i64 extent);

}  // namespace tensel::nn
