// Resizing and affine warps.
#include "core/fail.h"
#include "ops/image/batch.h"

namespace tensel::image {
namespace {

// Twice a side is a term of its positions.
constexpr i64 longest_side = schedule::largest_sampling_term / 2;

Interpolant interpolant_of(Interpolation method) {
  switch (method) {
    case Interpolation::nearest: return Interpolant::nearest;
    case Interpolation::bilinear: return Interpolant::linear;
    case Interpolation::bicubic: return Interpolant::cubic;
    case Interpolation::lanczos: return Interpolant::lanczos;
  }
  unreachable();
}

void check_size(std::string_view operation, i64 height, i64 width) {
  if (std::min(height, width) < 0 || std::max(height, width) > longest_side) {
    fail<ValueError>("{}: a height of {} and a width of {} are not both from 0 to {}", operation, height,
                     width, longest_side);
  }
}

}  // namespace

Tensor resize(const Tensor& image, i64 height, i64 width, const ResizeOptions& options) {
  constexpr std::string_view operation = "resize";
  const Tensor batch = as_batch(operation, image);
  check_size(operation, batch.shape()[1], batch.shape()[2]);
  check_size(operation, height, width);
  const bool mixes = options.method != Interpolation::nearest;
  schedule::Mixing recipe{.result = batch.dtype()};
  if (mixes) recipe = mixing_for(operation, batch, {.alpha = options.alpha, .dtype = options.dtype});
  recipe.interpolant = interpolant_of(options.method);
  // Without antialiasing, the edge repeats as it does in PyTorch and OpenCV.
  if (options.antialias) recipe.edge.reset();

  Mixer mixer(operation, batch, recipe);
  for (int axis = 1; const i64 size : {height, width}) {
    // Output i has its centre at (i + 1/2) * extent / size - 1/2, and `nearest` rounds that half up.
    const i64 extent = batch.shape()[axis];
    AxisSampling sampling{axis++, size, 2 * extent, mixes ? extent - size : extent, 2 * size};
    if (size == 0) sampling = {.axis = sampling.axis, .size = 0};
    if (mixes && options.antialias) sampling.width = sampling.step;
    mixer.sample(sampling);
  }
  const Tensor result = mixer.finish();
  if (mixes || !options.dtype || options.dtype == result.dtype()) return shaped_like(image, result);
  // A window of one pixel converts as the other methods do.
  const Tensor one = ones({1, 1}, DType::float32, image.device());
  return shaped_like(image, is_float(*options.dtype)
                                ? astype(result, *options.dtype)
                                : filter(result, one, {.alpha = false, .dtype = options.dtype}));
}

Tensor warp_affine(const Tensor& image, const Tensor& matrix, const WarpOptions& options) {
  constexpr std::string_view operation = "warp_affine";
  const Tensor batch = as_batch(operation, image);
  Shape shape = batch.shape();
  const Shape matrices{shape[0], 2, 3};
  if (matrix.shape() != Shape{2, 3} && matrix.shape() != matrices) {
    fail<ValueError>("{}: the matrix has shape {}, not [2, 3] or {}", operation, format_list(matrix.shape()),
                     format_list(matrices));
  }
  if (options.method == Interpolation::lanczos)
    fail<ValueError>("{}: the method must be nearest, bilinear or bicubic", operation);
  if (options.size) std::ranges::copy(*options.size, shape.begin() + 1);
  check_size(operation, shape[1], shape[2]);
  if (batch.size() == 0 && element_count(shape) > 0)
    fail<ValueError>("{}: the image of shape {} has no pixels to sample", operation,
                     format_list(image.shape()));
  const bool mixes = options.method != Interpolation::nearest;
  const schedule::Warp warp{shape[3], interpolant_of(options.method), options.edge,
                            is_weighted(operation, batch, mixes ? options.alpha : false)};
  const Tensor each = broadcast_to(astype(matrix, DType::float32), matrices);
  return shaped_like(image, routine(warp_routine(warp), {batch, each}, batch.dtype(), shape));
}

}  // namespace tensel::image
