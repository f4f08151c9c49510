// Chooses how a matrix product is cut into tiles.
#pragma once

#include "schedule/contract/multiplier.h"

namespace tensel::schedule::contract {

/// The most that a product's extents can be, and how its factors are read.
struct Sizes {
  i64 batches = 1;
  i64 rows = 1;
  i64 columns = 1;
  i64 depth = 1;
  Reading left;
  Reading right;
};

struct Tiling {
  Division tile;
  /// Workgroups that share the depth of one tile. A second kernel adds their sums, in a fixed order.
  i64 splits = 1;
  /// The sums leave through workgroup memory in this many bands of rows.
  i64 bands = 1;
};

/// The one that a model of the device expects to be fastest.
Tiling choose_tiling(const Sizes& sizes, const Worker& worker, const Target& target);

}  // namespace tensel::schedule::contract
