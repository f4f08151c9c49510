// PNG, through libspng. It compresses on one core, so it writes only the chunks before the pixels.
#include <spng.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "io/picture.h"

namespace tensel::io {
namespace {

using Context = std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)>;

// Bounds what compressed text and profiles may expand to.
constexpr std::size_t most_metadata_bytes = std::size_t{64} << 20;
// gAMA and cHRM hold numbers times this.
constexpr double fixed_point = 100000;

void check(int status) {
  if (status == SPNG_EMEM) throw std::bad_alloc();
  if (status == SPNG_IO_EOF || status == SPNG_EOF) throw ValueError("the PNG is truncated");
  if (status == SPNG_ECHUNK_LIMITS) {
    fail<ValueError>("the PNG's metadata is past the limit of {} MiB or 1000 chunks",
                     most_metadata_bytes >> 20);
  }
  if (status != SPNG_OK) fail<ValueError>("invalid PNG data: {}", spng_strerror(status));
}

/// Takes the status of a request for an optional chunk.
bool found(int status) {
  if (status == SPNG_ECHUNKAVAIL) return false;
  check(status);
  return true;
}

Context make_context(int flags) {
  Context context(spng_ctx_new(flags), spng_ctx_free);
  if (!context) throw std::bad_alloc();
  return context;
}

Context open(std::span<const std::byte> file) {
  Context png = make_context(0);
  // By default a damaged tRNS or iCCP would be skipped, which changes the picture.
  check(spng_set_crc_action(png.get(), SPNG_CRC_ERROR, SPNG_CRC_ERROR));
  check(spng_set_chunk_limits(png.get(), most_metadata_bytes, most_metadata_bytes));
  check(spng_set_png_buffer(png.get(), file.data(), file.size()));
  return png;
}

/// The data of the first chunk of a type. libspng does not know the newer types, and silently skips a chunk
/// that breaks a formal rule, such as a profile whose name ends in a space.
std::optional<std::string_view> find_chunk(std::span<const std::byte> file, std::string_view type) {
  constexpr std::size_t signature = 8;
  // A size and a type come before the data, and a checksum after it.
  constexpr std::size_t frame = 12;
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  for (std::size_t at = signature; at + frame <= text.size() && text.substr(at + 4, 4) != "IEND";) {
    std::size_t size = 0;
    for (const std::byte digit : file.subspan(at, 4)) size = size << 8 | std::to_integer<std::size_t>(digit);
    if (text.substr(at + 4, 4) == type) return text.substr(at + 8, size);
    at += frame + size;
  }
  return {};
}

/// An iCCP chunk holds a name, a zero, a compression method and the compressed profile.
std::vector<std::byte> inflate_icc(std::string_view chunk) {
  chunk.remove_prefix(std::min(chunk.find('\0') + 2, chunk.size()));
  const Bytes room(most_metadata_bytes);
  uLongf size = most_metadata_bytes;
  if (uncompress(reinterpret_cast<Bytef*>(room.span().data()), &size,
                 reinterpret_cast<const Bytef*>(chunk.data()), chunk.size()) != Z_OK) {
    fail<ValueError>("the PNG's ICC profile is damaged, or past the limit of {} MiB",
                     most_metadata_bytes >> 20);
  }
  return {room.span().data(), room.span().data() + size};
}

struct Format {
  spng_format code;
  int channels;
};

/// The narrowest format that has whole bytes for each channel and holds all that the file does.
Format decoded_format(const spng_ihdr& header, bool has_transparent_colors) {
  const bool deep = header.bit_depth == 16;
  if (header.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA) return {SPNG_FMT_PNG, 2};
  if (header.color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA) return {SPNG_FMT_PNG, 4};
  const bool grey = header.color_type == SPNG_COLOR_TYPE_GRAYSCALE;
  if (has_transparent_colors) {
    return grey ? Format{deep ? SPNG_FMT_GA16 : SPNG_FMT_GA8, 2}
                : Format{deep ? SPNG_FMT_RGBA16 : SPNG_FMT_RGBA8, 4};
  }
  return grey ? Format{deep ? SPNG_FMT_PNG : SPNG_FMT_G8, 1} : Format{deep ? SPNG_FMT_PNG : SPNG_FMT_RGB8, 3};
}

/// Refuses a file that is too short for its pixels, before there is memory for them.
void check_length(const spng_ihdr& header, i64 file_bytes) {
  // Deflate takes at least two bits for 258 bytes.
  constexpr i64 best_ratio = 1032;
  constexpr std::array samples_by_color_type{1, 0, 3, 1, 2, 0, 4};
  Picture::check_size(header.height, header.width);
  const i64 samples = i64{header.height} * header.width * samples_by_color_type.at(header.color_type);
  if (samples * header.bit_depth / 8 > best_ratio * file_bytes) {
    fail<ValueError>("the PNG is truncated: {} bytes cannot hold {}x{} pixels", file_bytes, header.width,
                     header.height);
  }
}

u32 to_fixed_point(double value) {
  if (!(value >= 0 && value * fixed_point <= INT32_MAX)) {
    fail<ValueError>("the profile's gamma or chromaticity {} is out of range", value);
  }
  return static_cast<u32>(std::lround(value * fixed_point));
}

/// libspng only reads the data, but keeps pointers to it and to `cicp` until the picture is encoded.
void set_profile(spng_ctx* png, const image::ColorProfile& profile, spng_unknown_chunk& cicp) {
  if (!profile.icc.empty()) {
    spng_iccp icc{"ICC profile", profile.icc.size(),
                  reinterpret_cast<char*>(const_cast<std::byte*>(profile.icc.data()))};
    check(spng_set_iccp(png, &icc));
  }
  if (const auto intent = profile.srgb_intent) {
    if (*intent < 0 || *intent > 3) fail<ValueError>("the sRGB intent is {}, not from 0 to 3", *intent);
    check(spng_set_srgb(png, *intent));
  }
  if (profile.gamma) check(spng_set_gama_int(png, to_fixed_point(*profile.gamma)));
  if (profile.chromaticities) {
    std::array<u32, 8> values{};
    std::ranges::transform(*profile.chromaticities, values.begin(), to_fixed_point);
    auto chunk = std::bit_cast<spng_chrm_int>(values);
    check(spng_set_chrm_int(png, &chunk));
  }
  if (profile.cicp) {
    cicp = {{'c', 'I', 'C', 'P'}, 4, const_cast<std::uint8_t*>(profile.cicp->data()), SPNG_AFTER_IHDR};
    check(spng_set_unknown_chunks(png, &cicp, 1));
  }
}

int append(spng_ctx* /*png*/, void* file, void* data, std::size_t size) noexcept {
  auto& bytes = *static_cast<std::vector<std::byte>*>(file);
  try {
    bytes.insert(bytes.end(), static_cast<std::byte*>(data), static_cast<std::byte*>(data) + size);
  } catch (const std::bad_alloc&) {
    return SPNG_IO_ERROR;
  }
  return SPNG_OK;
}

}  // namespace

Picture decode_png(std::span<const std::byte> file) {
  const Context png = open(file);
  spng_ihdr header{};
  check(spng_get_ihdr(png.get(), &header));
  spng_trns transparent{};
  const Format format = decoded_format(header, found(spng_get_trns(png.get(), &transparent)));
  if (format.channels % 2 != 0 && find_chunk(file, "tRNS")) {
    throw ValueError("the PNG's transparency, in its tRNS chunk, is invalid or misplaced");
  }
  if (find_chunk(file, "acTL")) {
    throw ValueError("it is an animated PNG; save the frame that you want as a still picture");
  }
  check_length(header, std::ssize(file));
  Picture picture(header.height, header.width, format.channels,
                  header.bit_depth == 16 ? DType::uint16 : DType::uint8);
  const std::span<std::byte> pixels = picture.pixels.span();
  check(spng_decode_image(png.get(), pixels.data(), pixels.size(), format.code, SPNG_DECODE_TRNS));
  check(spng_decode_chunks(png.get()));
  if (const auto exif = find_chunk(file, "eXIf")) picture.orientation = exif_orientation(*exif);
  return picture;
}

image::ColorProfile png_profile(std::span<const std::byte> file) {
  const Context png = open(file);
  image::ColorProfile profile;
  if (std::uint8_t intent = 0; found(spng_get_srgb(png.get(), &intent))) profile.srgb_intent = intent;
  if (u32 gamma = 0; found(spng_get_gama_int(png.get(), &gamma))) profile.gamma = gamma / fixed_point;
  if (spng_chrm_int chunk{}; found(spng_get_chrm_int(png.get(), &chunk))) {
    std::ranges::transform(std::bit_cast<std::array<u32, 8>>(chunk), profile.chromaticities.emplace().begin(),
                           [](u32 value) { return value / fixed_point; });
  }
  if (const auto icc = find_chunk(file, "iCCP")) profile.icc = inflate_icc(*icc);
  if (const auto cicp = find_chunk(file, "cICP"); cicp && cicp->size() == 4) {
    std::ranges::copy(*cicp, profile.cicp.emplace().begin());
  }
  return profile;
}

std::vector<std::byte> encode_png(const Picture& picture, const image::WriteOptions& options) {
  constexpr std::array<std::uint8_t, 4> color_types{
      SPNG_COLOR_TYPE_GRAYSCALE, SPNG_COLOR_TYPE_GRAYSCALE_ALPHA, SPNG_COLOR_TYPE_TRUECOLOR,
      SPNG_COLOR_TYPE_TRUECOLOR_ALPHA};
  const Context png = make_context(SPNG_CTX_ENCODER);
  std::vector<std::byte> file;
  check(spng_set_png_stream(png.get(), append, &file));
  spng_ihdr header{static_cast<u32>(picture.width), static_cast<u32>(picture.height),
                   static_cast<std::uint8_t>(8 * size_of(picture.dtype)),
                   color_types.at(picture.channels - 1)};
  check(spng_set_ihdr(png.get(), &header));
  spng_unknown_chunk cicp{.location = SPNG_AFTER_IHDR};
  set_profile(png.get(), options.profile, cicp);
  check(spng_encode_chunks(png.get()));
  append_png_pixels(picture, file);
  return file;
}

}  // namespace tensel::io
