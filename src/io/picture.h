// Pictures on the host, and the codecs that make and take them. Codecs throw ValueError or TypeError with the
// cause alone; their callers name the file.
#pragma once

#include "io/file.h"
#include "tensel/files.h"

namespace tensel::io {

struct Picture {
  /// Checks the size against the limit before it allocates.
  Picture(i64 height, i64 width, int channels, DType dtype);
  static void check_size(i64 height, i64 width);

  i64 height;
  i64 width;
  int channels;
  DType dtype;
  /// Rows as they are stored, in the host's byte order.
  Bytes pixels;
  /// EXIF's code for how the stored rows are to be shown; 1 is upright.
  int orientation = 1;
};

Picture decode_png(std::span<const std::byte> file);
image::ColorProfile png_profile(std::span<const std::byte> file);
std::vector<std::byte> encode_png(const Picture& picture, const image::WriteOptions& options);
/// Ends a PNG: the chunks of pixels, and the closing one.
void append_png_pixels(const Picture& picture, std::vector<std::byte>& file);

Picture decode_jpeg(std::span<const std::byte> file);
image::ColorProfile jpeg_profile(std::span<const std::byte> file);
std::vector<std::byte> encode_jpeg(const Picture& picture, const image::WriteOptions& options);

/// What comes before EXIF's TIFF structure in a JPEG.
inline constexpr std::string_view exif_prefix{"Exif\0\0", 6};

/// Takes EXIF data with or without the prefix. As in viewers, a missing or invalid orientation means upright.
int exif_orientation(std::string_view data);

}  // namespace tensel::io
