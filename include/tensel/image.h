// Images: tensors of [height, width], [height, width, channels] or [images, height, width, channels], with 1
// to 4 channels of uint8, uint16, float16 or float32.
//
// Wherever pixels are mixed, `alpha` says whether the last of 2 or 4 channels weights the others, so that
// invisible colours do not bleed; a window with no alpha at all gives zeros. That is the default for integer
// images. Float tensors with 2 or 4 channels may be any data, so the caller must say.
#pragma once

#include <array>

#include "tensel/edge.h"
#include "tensel/ops.h"

namespace tensel::image {

// Filters. `Edge::constant` surrounds the image with zeros.

/// The mean over a square of 2 * radius + 1 pixels, rounded once.
///
/// The radius may be a 0-d integer tensor. In a compiled function, it can then change between calls, if the
/// edge is `clamp` or `constant`.
Tensor box_blur(const Tensor& image, const Operand& radius, std::optional<bool> alpha = {},
                Edge edge = Edge::clamp);

struct FilterOptions {
  Edge edge = Edge::clamp;
  std::optional<bool> alpha{};
  /// The result's type; by default the image's. Values are not scaled. Integers are rounded and saturate.
  std::optional<DType> dtype{};
};

/// Any sigma from 0 up, in pixels. Past 6 the time no longer grows with it.
Tensor gaussian_blur(const Tensor& image, double sigma, const FilterOptions& options = {});
/// With one sigma down the image and another across it.
Tensor gaussian_blur(const Tensor& image, std::array<double, 2> sigmas, const FilterOptions& options = {});

/// Correlates the image with a matrix, whose element [rows / 2, columns / 2] lies on the output pixel.
Tensor filter(const Tensor& image, const Tensor& weights, const FilterOptions& options = {});
/// The same with the outer product of two vectors, in far less time.
Tensor separable_filter(const Tensor& image, const Tensor& vertical, const Tensor& horizontal,
                        const FilterOptions& options = {});

/// Sobel's gradient of each channel as float32: down the image for axis 0, and across it for axis 1.
Tensor sobel(const Tensor& image, int axis, Edge edge = Edge::clamp);

/// Each element is the sum of its channel over the pixels up to its row and its column. The type is as for
/// `cumsum`, except that float16 gives float32.
Tensor summed_area_table(const Tensor& image, std::optional<DType> dtype = {});

// Geometry.

enum class Interpolation : std::uint8_t { nearest, bilinear, bicubic, lanczos };

struct ResizeOptions {
  Interpolation method = Interpolation::bilinear;
  /// When shrinking, widens the filter so that every pixel counts. It has no effect on `nearest`.
  bool antialias = true;
  std::optional<bool> alpha{};
  /// As for filters.
  std::optional<DType> dtype{};
};

/// With Pillow's pixel centres, filters and edges. `nearest` takes any type.
Tensor resize(const Tensor& image, std::int64_t height, std::int64_t width,
              const ResizeOptions& options = {});

struct WarpOptions {
  /// The result's height and width; by default the image's.
  std::optional<std::array<std::int64_t, 2>> size{};
  /// Any but `lanczos`.
  Interpolation method = Interpolation::bilinear;
  Edge edge = Edge::constant;
  std::optional<bool> alpha{};
};

/// The pixel at (row, column) is the image's at `matrix * (row, column, 1)`. The matrix is [2, 3], or
/// [images, 2, 3] to give each image of a batch its own.
Tensor warp_affine(const Tensor& image, const Tensor& matrix, const WarpOptions& options = {});

// Colour.

/// All but `gray` have three channels. `rgb` and `bgr` are sRGB, and `ycbcr` is JPEG's.
enum class ColorSpace : std::uint8_t { gray, rgb, bgr, linear_rgb, ycbcr, hsv };

/// Integers use their whole range, and floats 0 to 1. A further channel is alpha, and stays as it is.
Tensor convert_color(const Tensor& image, ColorSpace from, ColorSpace to);

// The enumerators by name. Each throws ValueError, with the choices, for any other.

Edge edge_named(std::string_view name);
Interpolation interpolation_named(std::string_view name);
ColorSpace color_space_named(std::string_view name);

}  // namespace tensel::image
