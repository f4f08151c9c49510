// Shapes, types, alpha and names.
#include "ops/image/batch.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.h"

namespace tensel::image {
namespace {

/// `names` are in the enumerators' order.
template <class Enum>
Enum named(std::string_view what, std::string_view name, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end())
    fail<ValueError>("the {} '{}' is not one of {}", what, name, fmt::join(names, ", "));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

Tensor as_batch(std::string_view operation, const Tensor& image) {
  Shape shape = image.shape();
  if (shape.size() == 2) shape.push_back(1);
  if (shape.size() == 3) shape.insert(shape.begin(), 1);
  if (shape.size() != 4 || shape.back() < 1 || shape.back() > 4) {
    fail<ValueError>("{}: shape {} is not [height, width] or [height, width, channels] with 1 to 4 channels",
                     operation, format_list(image.shape()));
  }
  return reshape(image, shape);
}

Tensor shaped_like(const Tensor& image, const Tensor& batch) {
  Shape shape = batch.shape();
  if (image.ndim() < 4) shape.erase(shape.begin());
  if (image.ndim() < 3 && shape.back() == 1) shape.pop_back();
  return detached(reshape(batch, shape));
}

bool is_weighted(std::string_view operation, const Tensor& batch, std::optional<bool> alpha) {
  check_mixable(operation, "image", batch.dtype());
  const i64 channels = batch.shape().back();
  if (channels % 2 != 0) {
    if (alpha == true)
      fail<ValueError>("{}: alpha needs 2 or 4 channels, but the image has {}", operation, channels);
    return false;
  }
  if (!alpha && is_float(batch.dtype())) {
    fail<ValueError>(
        "{}: say whether the last of this {} image's {} channels is alpha, with alpha=True or alpha=False",
        operation, name_of(batch.dtype()), channels);
  }
  return alpha.value_or(true);
}

schedule::Mixing mixing_for(std::string_view operation, const Tensor& batch, const FilterOptions& options) {
  const bool weighted = is_weighted(operation, batch, options.alpha);
  const DType result = options.dtype.value_or(batch.dtype());
  check_mixable(operation, "result", result);
  return {.edge = options.edge, .weigh = weighted, .unweigh = weighted, .result = result};
}

Edge edge_named(std::string_view name) {
  return named<Edge>("edge rule", name, {"constant", "clamp", "wrap", "reflect", "symmetric"});
}

Interpolation interpolation_named(std::string_view name) {
  return named<Interpolation>("method", name, {"nearest", "bilinear", "bicubic", "lanczos"});
}

ColorSpace color_space_named(std::string_view name) {
  return named<ColorSpace>("colour space", name, {"gray", "rgb", "bgr", "linear_rgb", "ycbcr", "hsv"});
}

}  // namespace tensel::image
