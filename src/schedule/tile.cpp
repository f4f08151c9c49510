// Shapes of tiles, and walks over them.
#include "schedule/tile.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tensel::schedule {

Order completed(Order order, int rank) {
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (!std::ranges::contains(order, axis)) order.push_back(axis);
  }
  return order;
}

i64 run_length(const Shape& tile, const Shape& limits, const Order& order, int axes) {
  i64 run = 1;
  for (int i = 0; i < std::min(axes, length(order)); ++i) {
    run *= tile[order[i]];
    if (tile[order[i]] < limits[order[i]]) break;
  }
  return run;
}

bool grow(Shape& tile, const Shape& limits, const Order& order, i64 budget) {
  const auto axis = std::ranges::find_if(order, [&](int a) { return tile[a] < limits[a]; });
  if (axis == order.end()) return false;
  const i64 room = budget / (element_count(tile) / tile[*axis]);
  // An axis that is almost covered is taken whole, which lets the run go on into the next one.
  const bool whole = limits[*axis] <= std::min(3 * tile[*axis], room);
  const i64 extent = whole ? limits[*axis] : 2 * tile[*axis];
  if (extent > room) return false;
  tile[*axis] = extent;
  return true;
}

void grow_runs(Shape& tile, const Shape& limits, const std::vector<Order>& orders, i64 run, i64 budget) {
  std::vector<Order> open = orders;
  while (!open.empty()) {
    const auto covered = [&](const Order& order) { return run_length(tile, limits, order); };
    const auto shortest = std::ranges::min_element(open, {}, covered);
    if (covered(*shortest) >= run || !grow(tile, limits, *shortest, budget)) open.erase(shortest);
  }
}

void balance(Shape& tile, const std::vector<Expr>& extents) {
  for (int axis = 0; axis < length(tile); ++axis) {
    const auto extent = extents[axis].constant();
    // With many tiles the last hardly matters, and powers of two keep runs aligned.
    constexpr i64 many_tiles = 8;
    if (!extent || *extent > many_tiles * tile[axis]) continue;
    const i64 multiple = std::gcd(std::gcd(*extent, tile[axis]), i64{vector_bytes});
    tile[axis] = round_up(ceil_div(*extent, ceil_div(*extent, tile[axis])), multiple);
  }
}

Slide slide_for(const Access& access, const Shape& limits, i64 width) {
  const i64 shortest_row = (size_of(access.dtype) < 4 ? 16 : 64) * width;
  if (access.dense_axes == 0 || limits[access.order.front()] < shortest_row) return {};
  Coordinates at = index::coordinates_of(limits);
  const Expr along = std::exchange(at[access.order.front()], 0);
  return access.position == access.position.substitute(at) + along ? Slide{&access, width} : Slide{};
}

std::vector<Expr> tile_counts(const std::vector<Expr>& extents, const Shape& tile, const Slide& slide) {
  std::vector<Expr> counts;
  for (int axis = 0; axis < length(tile); ++axis) {
    const bool slides = slide.access != nullptr && slide.access->order.front() == axis;
    counts.push_back(ceil_div(extents[axis] + (slides ? slide.width - 1 : 0), tile[axis]));
  }
  return counts;
}

Expr product(const std::vector<Expr>& factors) {
  return std::accumulate(factors.begin(), factors.end(), Expr(1), std::multiplies());
}

Shape leading_block(const std::vector<Expr>& extents, const Order& order, i64 width) {
  Shape block(extents.size(), 1);
  for (const int axis : order) {
    const i64 missing = width / std::gcd(width, element_count(block));
    const auto extent = extents[axis].constant();
    const bool short_axis = extent && *extent <= 4 && *extent % missing != 0 && axis != order.back();
    block[axis] = short_axis && element_count(block) * *extent <= 6 ? *extent : missing;
    if (element_count(block) % width == 0) break;
  }
  return block;
}

Coordinates digits_within(const Shape& box, const Order& order, const Expr& flat) {
  Order axes = order;
  std::erase_if(axes, [&](int axis) { return box[axis] == 1; });
  std::vector<Expr> radices;
  for (const int axis : axes) radices.emplace_back(box[axis]);
  const std::vector<Expr> digits = split_digits(flat, radices);
  Coordinates coordinates(box.size());
  for (int i = 0; i < length(axes); ++i) coordinates[axes[i]] = digits[i];
  return coordinates;
}

Points enumerate(const Shape& box, const Order& order) {
  Points points;
  for (i64 flat = 0; flat < element_count(box); ++flat)
    points.push_back({digits_within(box, order, flat), {}});
  return points;
}

Sharing share_out(i64 threads, const Shape& tile, const Order& order, i64 lanes) {
  Shape slab(tile.size(), 1);
  Shape steps = tile;
  for (const int axis : order) {
    const i64 covered = element_count(slab);
    const i64 multiple = lanes / std::gcd(lanes, covered);
    const i64 room = threads * lanes / covered;
    if (tile[axis] == 1) continue;
    if (room < std::max<i64>(2, std::min(multiple, tile[axis]))) break;
    steps[axis] = room >= tile[axis] ? 1 : ceil_div(tile[axis], room / multiple * multiple);
    slab[axis] = steps[axis] == 1 ? tile[axis] : round_up(ceil_div(tile[axis], steps[axis]), multiple);
    if (steps[axis] > 1) break;
  }
  return {slab, steps};
}

Points walk(const Expr& thread, i64 threads, const Shape& tile, const Order& order, i64 lanes) {
  const auto [slab, steps] = share_out(threads, tile, order, lanes);
  if (element_count(slab) % lanes != 0) return {};
  std::vector<Coordinates> within;
  for (i64 lane = 0; lane < lanes; ++lane)
    within.push_back(digits_within(slab, order, thread * lanes + lane));
  Points points;
  for (const Point& step : enumerate(steps, order)) {
    for (const Coordinates& offset : within) {
      Point& point = points.emplace_back(step);
      point.valid.require_below(thread, element_count(slab) / lanes);
      for (int axis = 0; axis < length(tile); ++axis) {
        const i64 first = step.coordinates[axis].offset() * slab[axis];
        point.coordinates[axis] = offset[axis] + first;
        if (first + slab[axis] > tile[axis]) point.valid.require_below(point.coordinates[axis], tile[axis]);
      }
    }
  }
  return points;
}

Points widest_walk(const Expr& thread, i64 threads, const Shape& tile, const Order& order, i64 lanes,
                   const std::function<bool(const Points&)>& accepted) {
  for (;; lanes /= 2) {
    Points points = walk(thread, threads, tile, order, lanes);
    if (lanes == 1 || (!points.empty() && accepted({points.begin(), points.begin() + lanes}))) return points;
  }
}

Points coalesced_walk(const Writer& writer, const Shape& tile, const Shape& limits, const Access& access) {
  return widest_walk(writer.thread(), writer.threads(), tile, completed(access.order, length(tile)),
                     vector_bytes / size_of(access.dtype), [&](const Points& run) {
                       return fill_vectors(access, place_anywhere(run, tile, limits), length(run));
                     });
}

Points place(Points walk, const Coordinates& tile_numbers, const Shape& tile,
             const std::vector<Expr>& extents, const Slide& slide) {
  const int sliding = slide.access != nullptr ? slide.access->order.front() : -1;
  for (int axis = 0; axis < length(tile); ++axis) {
    const Expr origin = tile_numbers[axis] * tile[axis];
    const bool ragged = extents[axis] % tile[axis] != 0 && axis != sliding;
    for (Point& point : walk) {
      point.coordinates[axis] = point.coordinates[axis] + origin;
      if (ragged) point.valid.require_below(point.coordinates[axis], extents[axis]);
    }
  }
  if (slide.access == nullptr) return walk;
  for (Point& point : walk) {
    const Expr along = std::exchange(point.coordinates[sliding], 0);
    const Expr row = slide.access->position.substitute(point.coordinates);
    point.coordinates[sliding] = along + row / slide.width * slide.width - row;
    point.valid.require_non_negative(point.coordinates[sliding]);
    point.valid.require_below(point.coordinates[sliding], extents[sliding]);
  }
  return walk;
}

Points place_anywhere(Points walk, const Shape& tile, const Shape& limits) {
  for (int axis = 0; axis < length(tile); ++axis) {
    const Expr origin =
        Expr::coordinate(first_spare_id + axis, ceil_div(limits[axis], tile[axis])) * tile[axis];
    for (Point& point : walk) point.coordinates[axis] = point.coordinates[axis] + origin;
  }
  return walk;
}

Shape vector_block(const Problem& problem, const Access& access) {
  for (i64 width = vector_bytes / size_of(access.dtype); width > 1; width /= 2) {
    const Shape block = leading_block(problem.extents, access.order, width);
    const Points points =
        place_anywhere(enumerate(block, completed(access.order, problem.rank())), block, problem.limits());
    if (fill_vectors(access, points, width)) return block;
  }
  return Shape(problem.rank(), 1);
}

}  // namespace tensel::schedule
