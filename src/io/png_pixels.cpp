// A PNG's pixels, compressed on all cores. Each band of rows is deflated alone and ends on a whole byte, so
// the bands in a row are one zlib stream.
#include <zlib.h>

#include <algorithm>

#include "core/parallel.h"
#include "io/picture.h"

namespace tensel::io {
namespace {

using Data = std::vector<Bytef>;

// Small enough to stay in a core's cache, and large enough that starting afresh costs little.
constexpr i64 band_bytes = i64{1} << 18;
// A chunk holds less than 2 GiB, and so does one call of zlib.
constexpr std::size_t most_piece_bytes = std::size_t{1} << 30;
constexpr Bytef difference_from_above = 2;

struct Band {
  /// Whole chunks.
  Data chunks;
  /// Of the filtered rows.
  uLong checksum = 1;
  i64 size = 0;
};

void append_number(Data& data, uLong number) {
  for (const int shift : {24, 16, 8, 0}) data.push_back(static_cast<Bytef>(number >> shift));
}

void append_chunk(Data& file, std::string_view type, std::span<const Bytef> data) {
  append_number(file, data.size());
  const std::size_t start = file.size();
  file.append_range(type);
  file.append_range(data);
  append_number(file, crc32_z(0, &file[start], file.size() - start));
}

Data filter_rows(const Picture& picture, i64 row_bytes, i64 first, i64 count) {
  Data filtered(count * (row_bytes + 1));
  const auto* row = reinterpret_cast<const Bytef*>(picture.pixels.span().data()) + first * row_bytes;
  for (i64 y = 0; y < count; ++y, row += row_bytes) {
    Bytef* out = &filtered[y * (row_bytes + 1)];
    *out++ = difference_from_above;
    if (first + y == 0) {
      std::copy_n(row, row_bytes, out);
    } else {
      std::transform(row, row + row_bytes, row - row_bytes, out, std::minus<Bytef>());
    }
    // PNG's samples have their high byte first.
    if (picture.dtype != DType::uint16 || std::endian::native == std::endian::big) continue;
    for (i64 i = 0; i < row_bytes; i += 2) std::swap(out[i], out[i + 1]);
  }
  return filtered;
}

Data deflate_piece(std::span<Bytef> bytes, bool is_last) {
  z_stream stream{};
  // A filtered photo has few repeats to find, so looking only for runs is faster and not much larger.
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, MAX_MEM_LEVEL, Z_RLE) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);
  // The bound leaves out the empty block with which a flush ends.
  Data packed(deflateBound(&stream, bytes.size()) + 16);
  stream.next_in = bytes.data();
  stream.avail_in = bytes.size();
  stream.next_out = packed.data();
  stream.avail_out = packed.size();
  const int status = deflate(&stream, is_last ? Z_FINISH : Z_SYNC_FLUSH);
  expect(status == (is_last ? Z_STREAM_END : Z_OK) && stream.avail_out > 0, "zlib keeps to its bound");
  packed.resize(stream.total_out);
  return packed;
}

Band compress_band(Data filtered, bool is_last) {
  Band band{{}, adler32_z(1, filtered.data(), filtered.size()), std::ssize(filtered)};
  for (std::span<Bytef> rest = filtered; !rest.empty();) {
    const std::span<Bytef> piece = rest.first(std::min(rest.size(), most_piece_bytes));
    rest = rest.subspan(piece.size());
    append_chunk(band.chunks, "IDAT", deflate_piece(piece, is_last && rest.empty()));
  }
  return band;
}

}  // namespace

void append_png_pixels(const Picture& picture, std::vector<std::byte>& file) {
  const i64 row_bytes = picture.width * picture.channels * size_of(picture.dtype);
  const i64 rows = ceil_div(band_bytes, row_bytes);
  std::vector<Band> bands(ceil_div(picture.height, rows));
  parallel_for(length(bands), [&](int i) {
    const i64 count = std::min(rows, picture.height - i * rows);
    bands[i] = compress_band(filter_rows(picture, row_bytes, i * rows, count), i + 1 == length(bands));
  });

  Data head;
  // Deflate with a window of 32 KiB, at the fastest level.
  append_chunk(head, "IDAT", Data{0x78, 0x01});
  uLong checksum = 1;
  std::size_t size = 0;
  for (const Band& band : bands) {
    checksum = adler32_combine(checksum, band.checksum, band.size);
    size += band.chunks.size();
  }
  Data trailer;
  append_number(trailer, checksum);
  Data tail;
  append_chunk(tail, "IDAT", trailer);
  append_chunk(tail, "IEND", {});

  file.reserve(file.size() + head.size() + size + tail.size());
  const auto append = [&](const Data& data) {
    const auto bytes = std::as_bytes(std::span(data));
    file.append_range(bytes);
  };
  append(head);
  for (const Band& band : bands) append(band.chunks);
  append(tail);
}

}  // namespace tensel::io
