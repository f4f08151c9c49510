// The families that order, place and find elements.
#pragma once

#include "schedule/routine.h"

namespace tensel::schedule {

using RoutinePtr = std::shared_ptr<const Routine>;

/// Sorts [outer, places, inner] along its middle axis. With `gives_places`, the result is where each element
/// came from, as int32.
RoutinePtr sort_routine(bool descending, bool gives_places);

/// For sorted [n] and values [m] of one type: as int32, how many of the first are below each of the second,
/// or with `counts_equal` not above it.
RoutinePtr search_routine(bool counts_equal);

/// For int32 indices [outer, k, inner or 1] and values [outer, k, inner] of 32 or 64 bits: at [outer, i,
/// inner], the combination of the values whose index is i, or the identity. Indices past the result are
/// dropped.
RoutinePtr scatter_routine(graph::Combine combine);

/// The elements of a mask that one uint64 of `compact_routine` describes.
inline constexpr int chunk_elements = 32;
/// For chunks and values [n]: the values whose bit is set. A chunk has its bits in the low word, and in the
/// high one the number set in it and all before it.
RoutinePtr compact_routine();

}  // namespace tensel::schedule
