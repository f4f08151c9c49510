// Filters with given weights, gradients and summed-area tables.
#include "core/fail.h"
#include "ops/image/batch.h"
#include "tensel/elementwise.h"

namespace tensel::image {
namespace {

Tensor as_weights(std::string_view operation, const Tensor& weights, int rank) {
  if (weights.ndim() != rank || weights.size() == 0) {
    fail<ValueError>("{}: the weights have shape {}, but must be a {} that is not empty", operation,
                     format_list(weights.shape()), rank == 1 ? "vector" : "matrix");
  }
  return astype(weights, DType::float32);
}

}  // namespace

Tensor filter(const Tensor& image, const Tensor& weights, const FilterOptions& options) {
  constexpr std::string_view operation = "filter";
  const Tensor batch = as_batch(operation, image);
  Mixer mixer(operation, batch, mixing_for(operation, batch, options));
  mixer.slide_both(as_weights(operation, weights, 2));
  return shaped_like(image, mixer.finish());
}

Tensor separable_filter(const Tensor& image, const Tensor& vertical, const Tensor& horizontal,
                        const FilterOptions& options) {
  constexpr std::string_view operation = "separable_filter";
  const Tensor batch = as_batch(operation, image);
  Mixer mixer(operation, batch, mixing_for(operation, batch, options));
  mixer.slide(1, as_weights(operation, vertical, 1));
  mixer.slide(2, as_weights(operation, horizontal, 1));
  return shaped_like(image, mixer.finish());
}

/// Made of views and arithmetic, so that both gradients and what follows them are one kernel.
Tensor sobel(const Tensor& image, int axis, Edge edge) {
  const Tensor batch = as_batch("sobel", image);
  if (axis != 0 && axis != 1) fail<ValueError>("sobel: the axis is {}, not 0 for down or 1 for across", axis);
  const Tensor values = astype(batch, DType::float32);
  if (batch.size() == 0) return shaped_like(image, values);
  const auto shifted = [&](const Tensor& x, int along, i64 by) {
    return by == 0 ? x : extend(x, along, -by, by, edge);
  };
  const auto difference = [&](i64 aside) {
    const Tensor line = shifted(values, 2 - axis, aside);
    return shifted(line, 1 + axis, 1) - shifted(line, 1 + axis, -1);
  };
  return shaped_like(image, difference(-1) + difference(1) + difference(0) * 2);
}

Tensor summed_area_table(const Tensor& image, std::optional<DType> dtype) {
  const Tensor batch = as_batch("summed_area_table", image);
  const ScanOptions options{.dtype = !dtype && image.dtype() == DType::float16 ? DType::float32 : dtype};
  return shaped_like(image, cumsum(cumsum(batch, 2, options), 1, options));
}

}  // namespace tensel::image
