// Picture files to and from tensors.
#include <algorithm>
#include <cctype>

#include "core/files.h"
#include "core/shape.h"
#include "io/picture.h"
#include "tensel/ops.h"

namespace tensel::image {
namespace {

namespace fs = std::filesystem;

// Twice the most pixels that a picture may have, at 8 bytes each and not compressed.
constexpr i64 most_file_bytes = 16 * max_pixels;

struct Format {
  std::string_view signature;
  decltype(&io::decode_png) decode;
  decltype(&io::png_profile) profile;
  decltype(&io::encode_png) encode;
};

constexpr Format png{"\x89PNG\r\n\x1a\n", io::decode_png, io::png_profile, io::encode_png};
constexpr Format jpeg{"\xff\xd8\xff", io::decode_jpeg, io::jpeg_profile, io::encode_jpeg};

const Format& format_by_content(const fs::path& path) {
  const io::FileStart start = io::read_start(path, length(png.signature));
  if (start.file_size > most_file_bytes)
    fail<ValueError>("its {} bytes are past the limit of {} GiB", start.file_size, most_file_bytes >> 30);
  if (start.text.starts_with(png.signature)) return png;
  if (start.text.starts_with(jpeg.signature)) return jpeg;
  throw ValueError(start.text.empty() ? "the file is empty" : "its content is neither PNG nor JPEG");
}

const Format& format_by_extension(const fs::path& path) {
  std::string extension = path.extension().string();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  if (extension == ".png") return png;
  if (extension == ".jpg" || extension == ".jpeg") return jpeg;
  throw ValueError("the name must end in .png, .jpg or .jpeg, which chooses the format");
}

/// Orientations 1 to 4 are: as stored, mirrored, turned half way, and flipped. 5 to 8 are the same after a
/// transpose.
Tensor upright(Tensor stored, int orientation) {
  if (orientation > 4) stored = permute_dims(stored, {1, 0, 2});
  const std::array<std::vector<int>, 4> reversed{{{}, {1}, {0, 1}, {0}}};
  const std::vector<int>& axes = reversed.at((orientation - 1) % 4);
  return axes.empty() ? stored : flip(stored, axes);
}

io::Picture blank_like(const Tensor& image) {
  const Shape& shape = image.shape();
  const i64 channels = shape.size() == 3 ? shape[2] : 1;
  if (shape.size() < 2 || shape.size() > 3 || channels < 1 || channels > 4) {
    fail<ValueError>("shape {} is not [height, width] or [height, width, channels] with 1 to 4 channels",
                     format_list(shape));
  }
  if (image.dtype() != DType::uint8 && image.dtype() != DType::uint16) {
    fail<TypeError>("the image is {}; scale it and cast it to uint8 or uint16", name_of(image.dtype()));
  }
  return {shape[0], shape[1], static_cast<int>(channels), image.dtype()};
}

}  // namespace

Tensor read(const fs::path& path, const OptionalDevice& device) {
  const io::Picture picture =
      io::naming_file("read", path, [&] { return format_by_content(path).decode(read_file(path)); });
  const Shape shape{picture.height, picture.width, picture.channels};
  return upright(from_storage(picture.pixels.span(), shape, picture.dtype, {}, device), picture.orientation);
}

ColorProfile read_profile(const fs::path& path) {
  return io::naming_file("read", path, [&] { return format_by_content(path).profile(read_file(path)); });
}

void write(const fs::path& path, const Tensor& image, const WriteOptions& options) {
  io::naming_file("write", path, [&] {
    const Format& format = format_by_extension(path);
    if (options.quality < 1 || options.quality > 100) {
      fail<ValueError>("the quality is {}, not from 1 to 100", options.quality);
    }
    const io::Picture picture = blank_like(image);
    image.read(picture.pixels.span());
    write_file(path, {format.encode(picture, options)});
  });
}

}  // namespace tensel::image
