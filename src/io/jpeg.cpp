// JPEG, through libjpeg-turbo.
#include <algorithm>
#include <cmath>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>

// It needs <cstdio> first.
#include <jpeglib.h>

#include <jerror.h>

#include "io/picture.h"

namespace tensel::io {
namespace {

// Each scan of a progressive file is a pass over the whole picture. Encoders write about ten.
constexpr int most_scans = 500;
// libjpeg's time to keep segments of metadata grows with the square of their number.
constexpr int most_segments = 10'000;
// A profile is split over at most 255 markers.
constexpr std::size_t most_icc_bytes = std::size_t{255} * 65519;
// From this quality up, halving the colours' resolution would be the larger loss.
constexpr int full_chroma_quality = 90;
constexpr int exif_marker = JPEG_APP0 + 1;
constexpr int icc_marker = JPEG_APP0 + 2;

/// Turns libjpeg's errors into exceptions, which must not pass through its C frames.
class Errors : public jpeg_error_mgr {
 public:
  Errors() {
    jpeg_std_error(this);
    error_exit = leave;
    emit_message = judge_warning;
  }

  /// An error leaves `calls` by longjmp, so it must make no object that has a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(exit_) == 0) return calls();
    if (msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (msg_code == JWRN_JPEG_EOF) throw ValueError("the JPEG is truncated");
    fail<ValueError>("invalid or unsupported JPEG data: {}", message_.data());
  }

 private:
  [[noreturn]] static void leave(j_common_ptr codec) {
    auto& self = *static_cast<Errors*>(codec->err);
    self.format_message(codec, self.message_.data());
    std::longjmp(self.exit_, 1);
  }

  /// After most warnings libjpeg would make pixels up. These three come from cameras, and lose nothing.
  static void judge_warning(j_common_ptr codec, int level) {
    const int code = codec->err->msg_code;
    const bool harmless =
        code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless) leave(codec);
  }

  std::jmp_buf exit_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

template <class State>
struct Codec : State {
  Codec() : State{} { this->err = &errors; }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<State*>(this))); }

  Errors errors;
};

using Decoder = Codec<jpeg_decompress_struct>;
using Encoder = Codec<jpeg_compress_struct>;

/// Goes through the segments before the first scan as libjpeg does, past any bytes between them.
void count_segments(std::span<const std::byte> file) {
  constexpr int start_of_image = 0xd8;
  constexpr int start_of_scan = 0xda;
  const auto byte = [&](std::size_t at) { return std::to_integer<int>(file[at]); };
  int segments = 0;
  for (std::size_t at = 0; at + 4 <= file.size();) {
    const int code = byte(at) == 0xff ? byte(at + 1) : 0;
    if (code == start_of_scan) return;
    const bool has_length = code > 1 && code < 0xff && (code < JPEG_RST0 || code > start_of_image);
    at += has_length ? 2 + std::max(byte(at + 2) << 8 | byte(at + 3), 2) : 1;
    if (has_length && ++segments > most_segments)
      fail<ValueError>("the JPEG is past the limit of {} segments of metadata", most_segments);
  }
}

void read_header(Decoder& jpeg, std::span<const std::byte> file) {
  count_segments(file);
  jpeg.errors.guard([&] {
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_save_markers(&jpeg, exif_marker, 0xffff);
    jpeg_save_markers(&jpeg, icc_marker, 0xffff);
    jpeg_read_header(&jpeg, TRUE);
    // Those between scans are not needed.
    jpeg_save_markers(&jpeg, exif_marker, 0);
    jpeg_save_markers(&jpeg, icc_marker, 0);
  });
}

/// Refuses a file that is too short for its pixels, before there is memory for them. A Huffman code takes at
/// least one bit for each block; arithmetic coding has no such bound.
void check_length(const Decoder& jpeg, i64 file_bytes) {
  Picture::check_size(jpeg.image_height, jpeg.image_width);
  i64 blocks = 0;
  for (const jpeg_component_info& component : std::span(jpeg.comp_info, jpeg.num_components))
    blocks += i64{component.width_in_blocks} * component.height_in_blocks;
  if (jpeg.arith_code == FALSE && blocks > 8 * file_bytes) {
    fail<ValueError>("the JPEG is truncated: {} bytes cannot hold {}x{} pixels", file_bytes, jpeg.image_width,
                     jpeg.image_height);
  }
}

int orientation_of(const Decoder& jpeg) {
  for (const jpeg_marker_struct* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (marker->marker == exif_marker && data.starts_with(exif_prefix)) return exif_orientation(data);
  }
  return 1;
}

/// Reads all the scans of a progressive file, so that its pixels are computed once.
void consume_scans(Decoder& jpeg) {
  while (jpeg_input_complete(&jpeg) == FALSE) {
    jpeg.errors.guard([&] { jpeg_consume_input(&jpeg); });
    if (jpeg.input_scan_number > most_scans) {
      fail<ValueError>("the JPEG is past the limit of {} scans", most_scans);
    }
  }
  jpeg.errors.guard([&] { jpeg_start_output(&jpeg, jpeg.input_scan_number); });
}

JSAMPROW row_of(const Picture& picture, i64 y) {
  return reinterpret_cast<JSAMPROW>(&picture.pixels.span()[y * picture.width * picture.channels]);
}

/// Whether a JPEG, which can hold only the ICC profile and is otherwise taken as sRGB, shows the same
/// colours.
bool fits_jpeg(const image::ColorProfile& profile) {
  constexpr std::array<std::uint8_t, 4> srgb_cicp{1, 13, 0, 1};
  constexpr std::array srgb_chromaticities{0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06};
  constexpr double srgb_gamma = 1 / 2.2;
  const auto near = [](double a, double b) { return std::abs(a - b) < 0.005; };
  // In PNG's order of precedence, except that an ICC profile beside cICP is there to stand in for it.
  if (!profile.icc.empty()) return true;
  if (profile.cicp) return *profile.cicp == srgb_cicp;
  if (profile.srgb_intent) return true;
  return near(profile.gamma.value_or(srgb_gamma), srgb_gamma) &&
         std::ranges::equal(profile.chromaticities.value_or(srgb_chromaticities), srgb_chromaticities, near);
}

Picture without_alpha(const Picture& picture) {
  Picture opaque(picture.height, picture.width, picture.channels - 1, picture.dtype);
  const std::span<const std::byte> from = picture.pixels.span();
  auto to = opaque.pixels.span().begin();
  for (auto pixel = from.begin(); pixel != from.end(); pixel += picture.channels) {
    if (pixel[opaque.channels] != std::byte{255}) {
      throw ValueError("the picture has transparency, which JPEG cannot hold; write a .png");
    }
    to = std::copy_n(pixel, opaque.channels, to);
  }
  return opaque;
}

/// Collects the encoder's output.
struct Destination : jpeg_destination_mgr {
  Destination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr jpeg) { grow(jpeg); };
    empty_output_buffer = grow;
    term_destination = [](j_compress_ptr jpeg) {
      auto& self = *static_cast<Destination*>(jpeg->dest);
      self.file.resize(self.file.size() - self.free_in_buffer);
    };
  }

  static boolean grow(j_compress_ptr jpeg) noexcept {
    auto& self = *static_cast<Destination*>(jpeg->dest);
    const std::size_t used = self.file.size();
    try {
      self.file.resize(2 * used + 4096);
    } catch (const std::bad_alloc&) {
      jpeg->err->msg_code = JERR_OUT_OF_MEMORY;
    }
    if (self.file.size() == used) jpeg->err->error_exit(reinterpret_cast<j_common_ptr>(jpeg));
    self.next_output_byte = reinterpret_cast<JOCTET*>(&self.file[used]);
    self.free_in_buffer = self.file.size() - used;
    return TRUE;
  }

  std::vector<std::byte> file;
};

}  // namespace

Picture decode_jpeg(std::span<const std::byte> file) {
  Decoder jpeg;
  read_header(jpeg, file);
  if (jpeg.out_color_space != JCS_GRAYSCALE && jpeg.out_color_space != JCS_RGB) {
    fail<ValueError>("the JPEG has {}, not RGB or grey; convert it to RGB first",
                     jpeg.out_color_space == JCS_CMYK ? "CMYK colours" : "an unknown colour space");
  }
  check_length(jpeg, std::ssize(file));
  Picture picture(jpeg.image_height, jpeg.image_width, jpeg.num_components, DType::uint8);
  picture.orientation = orientation_of(jpeg);
  jpeg.errors.guard([&] {
    jpeg.buffered_image = jpeg_has_multiple_scans(&jpeg);
    jpeg_start_decompress(&jpeg);
  });
  if (jpeg.buffered_image != FALSE) consume_scans(jpeg);
  jpeg.errors.guard([&] {
    while (jpeg.output_scanline < jpeg.output_height) {
      JSAMPROW row = row_of(picture, jpeg.output_scanline);
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
  });
  return picture;
}

image::ColorProfile jpeg_profile(std::span<const std::byte> file) {
  Decoder jpeg;
  read_header(jpeg, file);
  JOCTET* data = nullptr;
  unsigned size = 0;
  jpeg.errors.guard([&] { jpeg_read_icc_profile(&jpeg, &data, &size); });
  const std::unique_ptr<JOCTET, void (*)(void*)> owner(data, std::free);
  const auto icc = std::as_bytes(std::span(data, size));
  return {.icc = {icc.begin(), icc.end()}};
}

std::vector<std::byte> encode_jpeg(const Picture& picture, const image::WriteOptions& options) {
  const std::vector<std::byte>& icc = options.profile.icc;
  if (picture.dtype != DType::uint8) {
    throw TypeError("the picture has 16 bits a channel, and JPEG holds only 8; write a .png");
  }
  if (std::max(picture.height, picture.width) > JPEG_MAX_DIMENSION) {
    fail<ValueError>("a picture of {}x{} is past JPEG's limit of {} pixels a side; write a .png",
                     picture.width, picture.height, JPEG_MAX_DIMENSION);
  }
  if (!fits_jpeg(options.profile)) {
    throw ValueError(
        "the picture's gamma or primaries are not sRGB's, which JPEG cannot record; write a .png");
  }
  if (icc.size() > most_icc_bytes) {
    fail<ValueError>("the ICC profile is past JPEG's limit of {} bytes; write a .png", most_icc_bytes);
  }
  if (picture.channels % 2 == 0) return encode_jpeg(without_alpha(picture), options);

  Destination destination;
  Encoder jpeg;
  jpeg.errors.guard([&] {
    jpeg_create_compress(&jpeg);
    jpeg.dest = &destination;
    jpeg.image_width = picture.width;
    jpeg.image_height = picture.height;
    jpeg.input_components = picture.channels;
    jpeg.in_color_space = picture.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, options.quality, TRUE);
    if (options.quality >= full_chroma_quality)
      jpeg.comp_info->h_samp_factor = jpeg.comp_info->v_samp_factor = 1;
    jpeg_start_compress(&jpeg, TRUE);
    if (!icc.empty()) jpeg_write_icc_profile(&jpeg, reinterpret_cast<const JOCTET*>(icc.data()), icc.size());
    while (jpeg.next_scanline < jpeg.image_height) {
      JSAMPROW row = row_of(picture, jpeg.next_scanline);
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
  });
  return std::move(destination.file);
}

}  // namespace tensel::io
