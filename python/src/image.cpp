// Image operations in Python.
#include <nanobind/stl/array.h>

#include "bindings.h"

namespace tensel::python {
namespace {

using Alpha = std::optional<bool>;
using ImageSize = std::array<std::int64_t, 2>;
using Sigmas = std::array<double, 2>;

image::FilterOptions filter_options(Alpha alpha, std::string_view edge,
                                    const std::optional<DTypeLike>& dtype) {
  return {image::edge_named(edge), alpha, optional_dtype_from(dtype)};
}

/// Arrays become float32 on the host, since a device may have no float64.
Tensor floats_beside(const Tensor& image, const ArrayLike& numbers) {
  return tensor_from(numbers, image.device(), DType::float32);
}

Tensor box_blur(const ArrayLike& picture, const ArrayLike& radius, Alpha alpha, std::string_view edge) {
  const Tensor x = tensor_from(picture);
  const Operand reach = operand_beside(x, radius);
  return without_gil([&] { return image::box_blur(x, reach, alpha, image::edge_named(edge)); });
}

Tensor gaussian_blur(const ArrayLike& picture, const std::variant<double, Sigmas>& sigma, Alpha alpha,
                     std::string_view edge, const std::optional<DTypeLike>& dtype) {
  const Tensor x = tensor_from(picture);
  const image::FilterOptions options = filter_options(alpha, edge, dtype);
  const auto blur = [&](const auto& given) { return image::gaussian_blur(x, given, options); };
  return without_gil([&] { return std::visit(blur, sigma); });
}

Tensor filter(const ArrayLike& picture, const ArrayLike& weights, Alpha alpha, std::string_view edge,
              const std::optional<DTypeLike>& dtype) {
  const Tensor x = tensor_from(picture);
  const Tensor matrix = floats_beside(x, weights);
  const image::FilterOptions options = filter_options(alpha, edge, dtype);
  return without_gil([&] { return image::filter(x, matrix, options); });
}

Tensor separable_filter(const ArrayLike& picture, const ArrayLike& vertical, const ArrayLike& horizontal,
                        Alpha alpha, std::string_view edge, const std::optional<DTypeLike>& dtype) {
  const Tensor x = tensor_from(picture);
  const Tensor down = floats_beside(x, vertical);
  const Tensor across = floats_beside(x, horizontal);
  const image::FilterOptions options = filter_options(alpha, edge, dtype);
  return without_gil([&] { return image::separable_filter(x, down, across, options); });
}

Tensor sobel(const ArrayLike& picture, int axis, std::string_view edge) {
  const Tensor x = tensor_from(picture);
  return without_gil([&] { return image::sobel(x, axis, image::edge_named(edge)); });
}

Tensor summed_area_table(const ArrayLike& picture, const std::optional<DTypeLike>& dtype) {
  const Tensor x = tensor_from(picture);
  const std::optional<DType> type = optional_dtype_from(dtype);
  return without_gil([&] { return image::summed_area_table(x, type); });
}

Tensor resize(const ArrayLike& picture, ImageSize size, std::string_view method, bool antialias, Alpha alpha,
              const std::optional<DTypeLike>& dtype) {
  const Tensor x = tensor_from(picture);
  const image::ResizeOptions options{image::interpolation_named(method), antialias, alpha,
                                     optional_dtype_from(dtype)};
  return without_gil([&] { return image::resize(x, size[0], size[1], options); });
}

Tensor warp_affine(const ArrayLike& picture, const ArrayLike& matrix, std::optional<ImageSize> size,
                   std::string_view method, std::string_view edge, Alpha alpha) {
  const Tensor x = tensor_from(picture);
  const Tensor map = floats_beside(x, matrix);
  const image::WarpOptions options{size, image::interpolation_named(method), image::edge_named(edge), alpha};
  return without_gil([&] { return image::warp_affine(x, map, options); });
}

Tensor convert_color(const ArrayLike& picture, std::string_view source, std::string_view target) {
  const Tensor x = tensor_from(picture);
  return without_gil([&] {
    return image::convert_color(x, image::color_space_named(source), image::color_space_named(target));
  });
}

void bind_filters(nb::module_& m) {
  m.def("box_blur", &box_blur, "image"_a, "radius"_a, "alpha"_a = nb::none(), nb::kw_only(),
        "edge"_a = "clamp",
        R"(The mean over a square of 2 * radius + 1 pixels, rounded once.

Takes 1 to 4 channels of uint8, uint16, float16 or float32. With `alpha`, the last of 2 or 4 channels weights
the others. That is the default for integer images; for float ones with 2 or 4 channels the caller must say.
`edge` is "clamp", "constant" (zeros), "wrap", "reflect" or "symmetric". With the first two, a radius that is an
argument of a compiled function can change between calls.

>>> ts.image.box_blur(ts.asarray([[0, 90, 0, 0]], ts.uint8), radius=1).tolist()
[[30, 30, 30, 0]])");
  m.def("gaussian_blur", &gaussian_blur, "image"_a, "sigma"_a, "alpha"_a = nb::none(), nb::kw_only(),
        "edge"_a = "clamp", "dtype"_a = nb::none(),
        R"(A Gaussian blur with any sigma from 0 up, or with a pair of them: (down, across).

`alpha` and `edge` are as in `box_blur`. The result has the image's type unless `dtype` gives another.

>>> ts.image.gaussian_blur(ts.asarray([[0, 0, 250, 0, 0]], ts.uint8), sigma=1.0).tolist()
[[13, 60, 100, 60, 13]])");
  m.def(
      "filter", &filter, "image"_a, "weights"_a, "alpha"_a = nb::none(), nb::kw_only(), "edge"_a = "clamp",
      "dtype"_a = nb::none(),
      R"(Correlates each channel with a matrix, whose element [rows // 2, columns // 2] lies on the output pixel.

`alpha` and `edge` are as in `box_blur`. Integer results saturate; `dtype=ts.float32` keeps negative ones.

>>> ts.image.filter(ts.asarray([[1, 5, 2]], ts.uint8), [[-1, 0, 1]], dtype=ts.float32).tolist()
[[4.0, 1.0, -3.0]])");
  m.def("separable_filter", &separable_filter, "image"_a, "vertical"_a, "horizontal"_a,
        "alpha"_a = nb::none(), nb::kw_only(), "edge"_a = "clamp", "dtype"_a = nb::none(),
        R"(`filter` with the outer product of two vectors, in far less time.

>>> ts.image.separable_filter(ts.asarray([[0.0, 4.0, 0.0]]), [1], [0.25, 0.5, 0.25]).tolist()
[[1.0, 2.0, 1.0]])");
  m.def("sobel", &sobel, "image"_a, "axis"_a, nb::kw_only(), "edge"_a = "clamp",
        R"(Sobel's gradient of each channel as float32: down the image for axis 0, and across it for axis 1.

>>> ts.image.sobel(ts.asarray([[0, 1, 3]], ts.uint8), axis=1).tolist()
[[4.0, 12.0, 8.0]])");
  m.def("summed_area_table", &summed_area_table, "image"_a, "dtype"_a = nb::none(),
        R"(Each element is the sum of its channel over the pixels up to its row and its column.

Integers are summed in 64 bits and float16 in float32, unless `dtype` gives another type.

>>> ts.image.summed_area_table(ts.asarray([[1, 2], [3, 4]], ts.uint8)).tolist()
[[1, 3], [4, 10]])");
}

}  // namespace

void bind_image(nb::module_& m) {
  bind_filters(m);
  m.def("resize", &resize, "image"_a, "size"_a, "method"_a = "bilinear", nb::kw_only(), "antialias"_a = true,
        "alpha"_a = nb::none(), "dtype"_a = nb::none(),
        R"(Resizes to `size`, which is (height, width), with Pillow's pixel centres and filters.

`method` is "nearest", "bilinear", "bicubic" or "lanczos". With `antialias`, shrinking widens the filter so that
every pixel counts. `alpha` is as in `box_blur`.

>>> ts.image.resize(ts.asarray([[0, 100]], ts.uint8), (1, 4)).tolist()
[[0, 25, 75, 100]])");
  m.def("warp_affine", &warp_affine, "image"_a, "matrix"_a, "size"_a = nb::none(), "method"_a = "bilinear",
        nb::kw_only(), "edge"_a = "constant", "alpha"_a = nb::none(),
        R"(The pixel at (row, column) is the image's at `matrix @ (row, column, 1)`.

The matrix is [2, 3], or [images, 2, 3] for a batch. `size` is the result's (height, width), by default the
image's. `method` is "nearest", "bilinear" or "bicubic". `edge` and `alpha` are as in `box_blur`.

>>> ts.image.warp_affine(ts.asarray([[10, 20, 40]], ts.uint8), [[1, 0, 0], [0, 1, 0.5]]).tolist()
[[15, 30, 20]])");
  m.def("convert_color", &convert_color, "image"_a, "source"_a, "target"_a,
        R"(Converts among "gray", "rgb", "bgr", "linear_rgb", "ycbcr" and "hsv".

Integers use their whole range, and floats 0 to 1. A further channel is alpha, and stays as it is.

>>> ts.image.convert_color(ts.asarray([[[255, 0, 0]]], ts.uint8), "rgb", "gray").tolist()
[[[76]]])");
}

}  // namespace tensel::python
