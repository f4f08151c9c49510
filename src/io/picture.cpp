// A picture's size limit and its orientation.
#include "io/picture.h"

#include <libexif/exif-data.h>

namespace tensel::io {

Picture::Picture(i64 height, i64 width, int channels, DType dtype)
    : height(height), width(width), channels(channels), dtype(dtype) {
  check_size(height, width);
  pixels = Bytes(height * width * channels * size_of(dtype));
}

void Picture::check_size(i64 height, i64 width) {
  if (height < 1 || width < 1) fail<ValueError>("a picture of {}x{} has no pixels", width, height);
  if (height > image::max_pixels / width) {
    fail<ValueError>("a picture of {}x{} is past the limit of {} pixels", width, height, image::max_pixels);
  }
}

int exif_orientation(std::string_view data) {
  const std::string block = std::string(data.starts_with(exif_prefix) ? "" : exif_prefix).append(data);
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()), length(block)),
      exif_data_unref);
  if (!exif) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

}  // namespace tensel::io
