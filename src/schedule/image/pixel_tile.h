// A few rows of pixels in workgroup memory.
#pragma once

#include "schedule/image/pixels.h"

namespace tensel::schedule {

/// A pixel of a tile.
struct Spot {
  Expr row;
  Expr column;
};

/// Each row starts one bank further on, so neither a walk along a row nor one down the rows conflicts.
class PixelTile {
 public:
  /// A read may lie up to `overrun` columns past the last, and then gives garbage.
  PixelTile(Writer& writer, i64 rows, i64 columns, i64 channels, i64 overrun);

  /// A float32 for each channel of each spot. The caller puts a barrier between the two.
  void put(const std::vector<Spot>& spots, const Values& sums);
  Values get(const std::vector<Spot>& spots);

  /// Hands finished pixels to the invocations that have them at `to`, in place of what the tile held.
  Tuples trade(DType dtype, const std::vector<Spot>& from, const Tuples& pixels, const std::vector<Spot>& to);

 private:
  Value position_of(const Spot& spot, i64 word);

  Writer& writer_;
  i64 rows_;
  i64 pitch_;
  i64 channels_;
  i64 base_;
};

}  // namespace tensel::schedule
