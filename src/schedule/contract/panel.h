// Panels: tiles of a matrix in workgroup memory, and how they are filled from a tensor.
#pragma once

#include "schedule/contract/contraction.h"

namespace tensel::schedule::contract {

/// A factor of a product, seen as a matrix of `across` by `depth`.
struct Factor {
  const Problem& part;
  /// Where a point is not valid the element is zero.
  std::function<Point(const Expr& across, const Expr& depth)> locate;
  /// From here on across, elements may be anything: they only reach sums that are not stored.
  Expr extent;
  /// The axis of the part that `across` steps along first.
  int across_axis = 0;
};

/// How neighbouring invocations read a factor.
struct Reading {
  bool along_depth = true;
  /// The elements that one access brings.
  i64 run = 1;
};

/// Along the factor's memory, in the longest aligned runs that fit a vector of `staged`.
Reading choose_reading(const Factor& factor, DType staged);

inline constexpr int vector_words = vector_bytes / 4;

/// Lines of 16-byte vectors, whose words the driver can access at once. A line runs along the depth or across
/// it.
struct Panel {
  DType dtype = DType::float32;
  i64 across = 1;
  i64 depth = 1;
  Reading reading{};
  /// A vector is left free after this many lines, so that lines which are read together lie in different
  /// banks.
  i64 padded_every = 1;
  /// In vectors.
  Expr base{};

  [[nodiscard]] i64 lanes() const { return vector_bytes / size_of(dtype); }
  [[nodiscard]] i64 line_vectors() const { return (reading.along_depth ? depth : across) / lanes(); }
  [[nodiscard]] i64 vectors() const;
  /// The word that holds an element.
  [[nodiscard]] Expr word_at(const Expr& across_at, const Expr& depth_at) const;
  [[nodiscard]] Panel at(const Expr& new_base) const;

  /// The elements of one vector.
  Values get(Writer& writer, const Expr& across_at, const Expr& depth_at) const;
  void set(Writer& writer, const Expr& across_at, const Expr& depth_at, const Values& elements) const;

  /// Loads the invocation's share of the tile with that corner, as words. Work that comes before `put` hides
  /// the wait for them.
  Values fetch(Writer& writer, const Factor& factor, const Expr& first_across, const Expr& first_depth) const;
  void put(Writer& writer, const Values& words) const;
};

/// Reserves workgroup memory, and returns its first vector.
inline i64 allocate_vectors(Writer& writer, i64 count) {
  return writer.allocate_shared(vector_words * count) / vector_words;
}

}  // namespace tensel::schedule::contract
