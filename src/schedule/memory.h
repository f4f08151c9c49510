// Loads and stores of many elements at once, merged into the widest accesses that their positions allow.
#pragma once

#include "schedule/writer.h"

namespace tensel::schedule {

inline constexpr int vector_bytes = 16;
/// The least that a GPU's cache moves at once.
inline constexpr i64 sector_bytes = 32;
/// Most GPUs serve this many invocations at once, from as many one-word banks of workgroup memory.
inline constexpr i64 banks = 32;

struct Lane {
  /// In elements. It may be anything where `valid` does not hold.
  Expr position;
  Predicate valid;
};

/// Never branches, so that all of an invocation's loads are in flight together. An invalid lane gives
/// garbage. May read up to the next multiple of 16 bytes, and for 8- and 16-bit types one word more.
Values load_lanes(Writer& writer, int buffer, DType dtype, const std::vector<Lane>& lanes);

/// Writes the valid lanes and nothing else.
void store_lanes(Writer& writer, int buffer, DType dtype, const std::vector<Lane>& lanes,
                 const Values& values);

/// The first `count` elements of words that `pack_elements` made.
Values unpack_elements(DType dtype, const Values& words, i64 count);

/// Whether the positions fill aligned vectors of `width` elements, whatever their variables are.
bool fill_vectors(const std::vector<Expr>& positions, i64 width);

}  // namespace tensel::schedule
