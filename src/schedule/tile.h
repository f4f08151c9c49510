// Tiles: boxes of the domain that one workgroup handles, and the ways that its invocations share one out.
#pragma once

#include "schedule/hooks.h"

namespace tensel::schedule {

/// `order`, followed by the axes that it lacks.
Order completed(Order order, int rank);

/// The elements that a tile covers along `order` before it leaves a gap, looking at the first `axes` axes.
i64 run_length(const Shape& tile, const Shape& limits, const Order& order, int axes = max_rank * 4);

/// Doubles the first axis of `order` that the tile does not span, if it stays within `budget` elements.
bool grow(Shape& tile, const Shape& limits, const Order& order, i64 budget);

/// Grows whichever of the orders has the shortest run, until all reach `run` elements or none can grow.
void grow_runs(Shape& tile, const Shape& limits, const std::vector<Order>& orders, i64 run, i64 budget);

/// Shrinks the tile as far as it can without needing more tiles, so that the last one is not mostly empty.
void balance(Shape& tile, const std::vector<Expr>& extents);

/// Rows that start anywhere in a vector still get aligned accesses if each row's tiles start a little early.
struct Slide {
  /// Along whose fastest axis the tiles slide, to a multiple of `width` in its memory. Null for no slide.
  const Access* access = nullptr;
  i64 width = 1;
};

/// A slide, if the access's rows are contiguous and long enough to make up for their ragged ends.
Slide slide_for(const Access& access, const Shape& limits, i64 width);

std::vector<Expr> tile_counts(const std::vector<Expr>& extents, const Shape& tile, const Slide& slide = {});
Expr product(const std::vector<Expr>& factors);

/// The smallest box at the front of `order` that holds a multiple of `width` elements. It spans short axes.
Shape leading_block(const std::vector<Expr>& extents, const Order& order, i64 width);

/// The coordinates of the element that is number `flat` in a box, counting along `order`.
Coordinates digits_within(const Shape& box, const Order& order, const Expr& flat);

/// The reverse: the number of an element.
template <class Extent>
Expr flatten(const Coordinates& at, const std::vector<Extent>& box, const Order& order) {
  Expr flat = 0;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) flat = flat * box[*axis] + at[*axis];
  return flat;
}

/// Every element of a small box in turn, as constant coordinates.
Points enumerate(const Shape& box, const Order& order);

/// The invocations cover a slab at the front of an order, and step it through the tile by constants, so that
/// each takes its number apart only once.
struct Sharing {
  Shape slab;
  Shape steps;
};
Sharing share_out(i64 threads, const Shape& tile, const Order& order, i64 lanes);

/// One invocation's share of a tile, in the tile's coordinates. Neighbouring invocations take neighbouring
/// runs of `lanes` elements along `order`. Empty if the tile does not divide into such runs.
Points walk(const Expr& thread, i64 threads, const Shape& tile, const Order& order, i64 lanes);

/// The walk with the most lanes, from `lanes` down by halves, whose first run is `accepted`.
Points widest_walk(const Expr& thread, i64 threads, const Shape& tile, const Order& order, i64 lanes,
                   const std::function<bool(const Points&)>& accepted);

/// The walk in the order of `access`, with the widest lanes that are aligned vectors there.
Points coalesced_walk(const Writer& writer, const Shape& tile, const Shape& limits, const Access& access);

/// Moves a walk to the tile with the given number along each axis, and bounds it by the domain.
Points place(Points walk, const Coordinates& tile_numbers, const Shape& tile,
             const std::vector<Expr>& extents, const Slide& slide = {});

/// The same, for the tile with unknown numbers. Good for asking what holds of every tile.
Points place_anywhere(Points walk, const Shape& tile, const Shape& limits);

/// The smallest block at the front of the access's order that fills aligned vectors of it, else one element.
Shape vector_block(const Problem& problem, const Access& access);

}  // namespace tensel::schedule
