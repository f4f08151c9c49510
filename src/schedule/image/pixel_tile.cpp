// Pixels in workgroup memory, with a plane for each of their words.
#include "schedule/image/pixel_tile.h"

namespace tensel::schedule {

PixelTile::PixelTile(Writer& writer, i64 rows, i64 columns, i64 channels, i64 overrun)
    : writer_(writer),
      rows_(rows),
      pitch_(columns + 1),
      channels_(channels),
      base_(writer.allocate_shared(channels * rows * pitch_ + overrun)) {}

Value PixelTile::position_of(const Spot& spot, i64 word) {
  return writer_.value((spot.row + word * rows_) * pitch_ + spot.column + base_);
}

void PixelTile::put(const std::vector<Spot>& spots, const Values& sums) {
  for (int i = 0; i < length(sums); ++i)
    writer_.shared_store(position_of(spots[i / channels_], i % channels_), as_word(sums[i]));
}

Values PixelTile::get(const std::vector<Spot>& spots) {
  Values sums;
  for (const Spot& spot : spots) {
    for (i64 channel = 0; channel < channels_; ++channel)
      sums.push_back(as_real(writer_.shared_load(position_of(spot, channel))));
  }
  return sums;
}

Tuples PixelTile::trade(DType dtype, const std::vector<Spot>& from, const Tuples& pixels,
                        const std::vector<Spot>& to) {
  writer_.barrier();
  Values words;
  for (int i = 0; i < length(from); ++i) {
    words = pack_elements(dtype, pixels[i]);
    for (int word = 0; word < length(words); ++word)
      writer_.shared_store(position_of(from[i], word), words[word]);
  }
  writer_.barrier();
  Tuples traded;
  for (const Spot& spot : to) {
    for (int word = 0; word < length(words); ++word)
      words[word] = writer_.shared_load(position_of(spot, word));
    traded.push_back(unpack_elements(dtype, words, channels_));
  }
  return traded;
}

}  // namespace tensel::schedule
