// A tile in workgroup memory, through which invocations trade elements between two walks.
#pragma once

#include "schedule/tile.h"

namespace tensel::schedule {

/// For each point of a walk, one or more values.
using Tuples = std::vector<Values>;

Tuples as_tuples(const Values& values);
Values nth_of_each(const Tuples& tuples, int n = 0);

std::vector<ir::Type> types_of(const Values& values);

/// Hands each element of a tile from the invocation that has it in one walk to the one that has it in
/// another.
Tuples trade(Writer& writer, const Shape& tile, const std::vector<Order>& orders, const Points& from,
             const Tuples& tuples, const Points& to);

class SharedTile {
 public:
  /// Each element holds values of `types`. Of the arrangements that follow one of `orders`, takes the one
  /// where `walks` meet the fewest bank conflicts.
  SharedTile(Writer& writer, const Shape& tile, std::vector<ir::Type> types, const std::vector<Order>& orders,
             const std::vector<const Points*>& walks);

  /// The caller puts barriers between a `put` and another invocation's `get`.
  void put(const Points& walk, const Tuples& tuples);
  Tuples get(const Points& walk);

 private:
  Writer& writer_;
  std::vector<ir::Type> types_;
  /// Over the tile's coordinates.
  Expr position_;
  i64 plane_words_ = 0;
};

}  // namespace tensel::schedule
