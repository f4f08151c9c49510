// Files: PNG and JPEG pictures, and NumPy's .npy arrays.
//
// A file that cannot be opened throws OSError, one whose content is unacceptable throws ValueError, and an
// unsuitable element type throws TypeError. A failed write leaves an existing file as it was.
#pragma once

#include <array>
#include <filesystem>
#include <optional>

#include "tensel/tensor.h"

namespace tensel {

/// Reads format versions 1 to 3, in either byte order. An array in Fortran order becomes a lazy view.
Tensor load_npy(const std::filesystem::path& path, const OptionalDevice& device = {});
/// Writes in C order and the host's byte order, whatever the tensor's layout.
void save_npy(const std::filesystem::path& path, const Tensor& tensor);

namespace image {

/// What a picture's values mean as colours. Tensel never applies it: it carries this from one file to
/// the next. With nothing set, viewers assume sRGB.
struct ColorProfile {
  /// An ICC profile, or empty.
  std::vector<std::byte> icc{};
  /// PNG's sRGB chunk: the rendering intent, from 0 to 3.
  std::optional<int> srgb_intent{};
  /// PNG's gAMA chunk, such as 0.45455.
  std::optional<double> gamma{};
  /// PNG's cHRM chunk: x and y of white, red, green and blue.
  std::optional<std::array<double, 8>> chromaticities{};
  /// PNG's cICP chunk: the codes of the primaries, the transfer function, the matrix and the range.
  std::optional<std::array<std::uint8_t, 4>> cicp{};

  bool operator==(const ColorProfile&) const = default;
};

/// The most pixels that a picture may have when it is read or written.
inline constexpr std::int64_t max_pixels = std::int64_t{1} << 28;

/// A PNG or JPEG, whatever its name, as upright [height, width, channels] of uint8, or of uint16 for a 16-bit
/// PNG. The channels are grey, grey and alpha, RGB, or RGBA.
Tensor read(const std::filesystem::path& path, const OptionalDevice& device = {});
/// Decodes no pixels and needs no device.
ColorProfile read_profile(const std::filesystem::path& path);

struct WriteOptions {
  ColorProfile profile{};
  /// For JPEG, from 1 to 100.
  int quality = 95;
};

/// Writes [height, width] or [height, width, channels] of uint8 or uint16 in the format that the extension
/// names: .png, .jpg or .jpeg. Throws rather than lose depth, transparency or the profile in a JPEG.
void write(const std::filesystem::path& path, const Tensor& image, const WriteOptions& options = {});

}  // namespace image
}  // namespace tensel
