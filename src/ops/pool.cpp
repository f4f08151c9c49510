// Pools, as reductions over windows.
#include "ops/pool.h"

#include <algorithm>

#include "core/fail.h"
#include "ops/axes.h"
#include "ops/primitives.h"
#include "ops/sliding.h"
#include "tensel/elementwise.h"
#include "tensel/reduce.h"

namespace tensel::nn {
namespace {

std::vector<Window> windows_for(std::string_view operation, const Tensor& x, const PerAxis& size,
                                const PoolOptions& options) {
  if (size.empty()) fail<ValueError>("{}: the window needs a size", operation);
  const Shape sizes = per_axis(operation, "size", size, spatial_axes(operation, x), 1, 1);
  if (std::ranges::any_of(options.padding, [](i64 pad) { return pad < 0; }))
    fail<ValueError>("{}: padding {} is negative", operation, format_list(options.padding));
  return make_windows(operation, sizes, options.stride.empty() ? sizes : options.stride, options.padding,
                      options.dilation);
}

i64 count_pooled(std::string_view operation, Window window, i64 extent, bool ceil_mode) {
  if (!ceil_mode) return count_windows(operation, window, extent);
  window.after += window.stride - 1;
  const i64 count = count_windows(operation, window, extent);
  return (count - 1) * window.stride >= extent + window.before ? count - 1 : count;
}

std::vector<int> window_axes(const Tensor& x) { return axes_between(x.ndim(), 2 * x.ndim() - 2); }

/// How many of each window's taps lie in [low, high), along an axis of `shape`.
Tensor count_taps(const Window& window, i64 low, i64 high, const Shape& shape, int axis,
                  const Device& device) {
  const Tensor start = iota(shape, axis, device) * window.stride - window.before;
  const auto taps_below = [&](i64 limit) {
    const Tensor room = maximum(limit - start, 0);
    return minimum(window.dilation == 1 ? room : floor_divide(room + (window.dilation - 1), window.dilation),
                   window.size);
  };
  return taps_below(high) - taps_below(low);
}

}  // namespace

Tensor pool_windows(std::string_view operation, const Tensor& x, const PerAxis& size,
                    const PoolOptions& options, const Scalar& fill) {
  const std::vector<Window> slides = windows_for(operation, x, size, options);
  Tensor result = x;
  for (int i = 0; i < length(slides); ++i) {
    const Window& window = slides[i];
    const i64 extent = x.shape()[2 + i];
    const i64 reach =
        (count_pooled(operation, window, extent, options.ceil_mode) - 1) * window.stride + span_of(window);
    result = extend(result, 2 + i, window.before, std::max<i64>(reach - window.before - extent, 0),
                    Edge::constant, fill);
  }
  for (int i = 0; i < length(slides); ++i)
    result = windows(result, 2 + i, slides[i].size, slides[i].stride, slides[i].dilation);
  return result;
}

Tensor max_pool(const Tensor& x, const PerAxis& size, const PoolOptions& options) {
  return max(pool_windows("max_pool", x, size, options, lowest(x.dtype())), window_axes(x));
}

Tensor avg_pool(const Tensor& x, const PerAxis& size, const PoolOptions& options, bool count_padding) {
  const DType dtype = float_for(x.dtype());
  const DType wide = result_type(dtype, DType::float32);
  const Tensor sums =
      sum(pool_windows("avg_pool", x, size, options, i64{0}), window_axes(x), {.dtype = wide});
  const std::vector<Window> slides = windows_for("avg_pool", x, size, options);
  Tensor divisor = ones({}, wide, x.device());
  double whole = 1;
  for (int i = 0; i < length(slides); ++i) {
    const Window& window = slides[i];
    const i64 low = count_padding ? -window.before : 0;
    const i64 high = x.shape()[2 + i] + (count_padding ? window.after : 0);
    if (low == -window.before &&
        (sums.shape()[2 + i] - 1) * window.stride + span_of(window) - window.before <= high) {
      whole *= static_cast<double>(window.size);
    } else {
      divisor = divisor * astype(count_taps(window, low, high, sums.shape(), 2 + i, x.device()), wide);
    }
  }
  return astype(sums / (divisor * whole), dtype);
}

}  // namespace tensel::nn
