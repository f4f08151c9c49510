// Checks of sliding windows.
#include "ops/sliding.h"

#include "core/fail.h"

namespace tensel::nn {

int spatial_axes(std::string_view operation, const Tensor& x) {
  if (x.ndim() < 3 || x.ndim() > 5) {
    fail<ValueError>("{}: shape {} is not [batch, channels, space...] with 1 to 3 spatial axes", operation,
                     format_list(x.shape()));
  }
  return x.ndim() - 2;
}

Shape per_axis(std::string_view operation, std::string_view name, const PerAxis& given, int axes, i64 usual,
               i64 least) {
  if (given.size() > 1 && length(given) != axes)
    fail<ValueError>("{}: {} {} does not suit {} spatial axes", operation, name, format_list(given), axes);
  for (const i64 number : given) {
    if (number < least || number > INT32_MAX)
      fail<ValueError>("{}: {} {} must be from {} to {}", operation, name, format_list(given), least,
                       INT32_MAX);
  }
  return length(given) == axes ? given : Shape(axes, given.empty() ? usual : given.front());
}

std::vector<Window> make_windows(std::string_view operation, const Shape& size, const PerAxis& stride,
                                 const PerAxis& padding, const PerAxis& dilation) {
  const int axes = length(size);
  const Shape sizes = per_axis(operation, "the window's size", size, axes, 1, 1);
  const Shape strides = per_axis(operation, "stride", stride, axes, 1, 1);
  const Shape dilations = per_axis(operation, "dilation", dilation, axes, 1, 1);
  const Shape pads =
      per_axis(operation, "padding", padding, length(padding) == 2 * axes ? 2 * axes : axes, 0, -INT32_MAX);
  std::vector<Window> windows;
  for (int i = 0; i < axes; ++i)
    windows.push_back({sizes[i], strides[i], dilations[i], 1, pads[i], pads[length(pads) - axes + i]});
  return windows;
}

i64 count_windows(std::string_view operation, const Window& window, i64 extent) {
  const i64 spread = extent == 0 ? 0 : (extent - 1) * window.spread + 1;
  const i64 padded = spread + window.before + window.after;
  if (padded < span_of(window)) {
    fail<ValueError>("{}: a window that spans {} does not fit an axis of {}, which is {} with its padding",
                     operation, span_of(window), extent, padded);
  }
  if (spread + std::abs(window.before) + std::abs(window.after) > INT32_MAX)
    fail<ValueError>("{}: an axis of {} with its padding is past the limit of {}", operation, extent,
                     INT32_MAX);
  return (padded - span_of(window)) / window.stride + 1;
}

}  // namespace tensel::nn
