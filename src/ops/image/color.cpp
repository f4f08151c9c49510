// Colour conversion, by way of RGB.
#include "core/fail.h"
#include "ops/image/batch.h"
#include "tensel/elementwise.h"

namespace tensel::image {
namespace {

/// Each has the result's shape, so the conversion is elementwise work on a few views of the image.
using Planes = std::vector<Tensor>;

// The shares of red, green and blue in luma, from ITU-R BT.601.
constexpr double red_share = 0.299;
constexpr double green_share = 0.587;
constexpr double blue_share = 0.114;
// Chroma is a colour's difference from luma, over its range.
constexpr double blue_range = 2 * (1 - blue_share);
constexpr double red_range = 2 * (1 - red_share);

/// The values of full intensity and of no chroma.
struct Levels {
  double full = 1;
  double neutral = 0.5;
};

Tensor luma_of(const Planes& rgb) { return rgb[0] * red_share + rgb[1] * green_share + rgb[2] * blue_share; }

/// The sRGB transfer function of IEC 61966-2-1, and its inverse.
Tensor to_linear(const Tensor& x) { return where(x <= 0.04045, x / 12.92, pow((x + 0.055) / 1.055, 2.4)); }
Tensor from_linear(const Tensor& x) {
  return where(x <= 0.0031308, x * 12.92, pow(x, 1 / 2.4) * 1.055 - 0.055);
}

Planes hsv_of(const Planes& rgb, double full) {
  const Tensor value = maximum(maximum(rgb[0], rgb[1]), rgb[2]);
  const Tensor chroma = value - minimum(minimum(rgb[0], rgb[1]), rgb[2]);
  const Tensor sixths =
      where(value == rgb[0], rgb[1] - rgb[2],
            where(value == rgb[1], rgb[2] - rgb[0] + chroma * 2, rgb[0] - rgb[1] + chroma * 4));
  const Tensor turns = where(chroma == 0, 0, sixths / (chroma * 6));
  return {(turns - floor(turns)) * full, where(value == 0, 0, chroma / value) * full, value};
}

Planes from_hsv(const Planes& hsv, double full) {
  const Tensor turns = hsv[0] * (1 / full);
  const Tensor chroma = hsv[2] * hsv[1] * (1 / full);
  Planes rgb;
  // A colour is full within a sixth of a turn of its own hue, and gone past a third.
  for (const double own : {0.0, 1.0 / 3, 2.0 / 3}) {
    const Tensor away = turns - own;
    rgb.push_back(hsv[2] - chroma * clip(abs(away - round(away)) * 6 - 1, 0, 1));
  }
  return rgb;
}

Planes to_rgb(Planes x, ColorSpace space, const Levels& levels) {
  switch (space) {
    case ColorSpace::gray: return {x[0], x[0], x[0]};
    case ColorSpace::rgb: return x;
    case ColorSpace::bgr: return {x[2], x[1], x[0]};
    case ColorSpace::linear_rgb:
      for (Tensor& plane : x) plane = from_linear(plane / levels.full) * levels.full;
      return x;
    case ColorSpace::ycbcr: {
      const Tensor blue = (x[1] - levels.neutral) * blue_range;
      const Tensor red = (x[2] - levels.neutral) * red_range;
      return {x[0] + red, x[0] - red * (red_share / green_share) - blue * (blue_share / green_share),
              x[0] + blue};
    }
    case ColorSpace::hsv: return from_hsv(x, levels.full);
  }
  unreachable();
}

Planes from_rgb(Planes rgb, ColorSpace space, const Levels& levels) {
  switch (space) {
    case ColorSpace::gray: return {luma_of(rgb)};
    case ColorSpace::rgb: return rgb;
    case ColorSpace::bgr: return {rgb[2], rgb[1], rgb[0]};
    case ColorSpace::linear_rgb:
      for (Tensor& plane : rgb) plane = to_linear(plane / levels.full) * levels.full;
      return rgb;
    case ColorSpace::ycbcr: {
      const Tensor luma = luma_of(rgb);
      return {luma, (rgb[2] - luma) * (1 / blue_range) + levels.neutral,
              (rgb[0] - luma) * (1 / red_range) + levels.neutral};
    }
    case ColorSpace::hsv: return hsv_of(rgb, levels.full);
  }
  unreachable();
}

i64 colours_of(ColorSpace space) { return space == ColorSpace::gray ? 1 : 3; }

}  // namespace

Tensor convert_color(const Tensor& image, ColorSpace from, ColorSpace to) {
  constexpr std::string_view operation = "convert_color";
  const Tensor batch = as_batch(operation, image);
  const DType dtype = image.dtype();
  check_mixable(operation, "image", dtype);
  const i64 channels = batch.shape().back();
  const i64 alphas = channels - colours_of(from);
  if (alphas != 0 && alphas != 1) {
    fail<ValueError>("{}: the image has {} channels, but its colour space has {}, or one more with alpha",
                     operation, channels, colours_of(from));
  }
  if (from == to) return shaped_like(image, batch);

  Shape shape = batch.shape();
  shape.back() = colours_of(to) + alphas;
  const auto plane = [&](i64 i) {
    return astype(broadcast_to(slice(batch, {Ellipsis{}, Slice{i, i + 1}}), shape), DType::float32);
  };
  Planes planes;
  for (i64 i = 0; i < colours_of(from); ++i) planes.push_back(plane(i));
  const auto count = static_cast<double>(i64{1} << bits_of(dtype));
  const Levels levels = is_float(dtype) ? Levels{} : Levels{count - 1, count / 2};
  planes = from_rgb(to_rgb(planes, from, levels), to, levels);
  if (alphas > 0) planes.push_back(plane(channels - 1));

  const Tensor channel = iota(shape, 3, image.device());
  Tensor result = planes.back();
  for (int i = length(planes) - 2; i >= 0; --i) result = where(channel == i, planes[i], result);
  return shaped_like(image, astype(is_float(dtype) ? result : clip(round(result), 0, levels.full), dtype));
}

}  // namespace tensel::image
