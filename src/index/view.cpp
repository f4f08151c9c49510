// Views as rewrites of coordinates.
#include "index/view.h"

#include <algorithm>

namespace tensel::index {
namespace {

Coordinates reshape(const Coordinates& coordinates, const Shape& from, const Shape& to) {
  Expr flat = 0;
  for (int axis = 0; axis < length(from); ++axis) flat = flat * from[axis] + coordinates[axis];
  Coordinates result = split_digits(flat, std::vector<Expr>(to.rbegin(), to.rend()));
  std::reverse(result.begin(), result.end());
  for (int axis = 0; axis < length(to); ++axis) {
    if (to[axis] == 1) result[axis] = 0;
  }
  return result;
}

}  // namespace

Coordinates coordinates_of(const Shape& shape) {
  Coordinates result;
  for (int axis = 0; axis < length(shape); ++axis) result.push_back(Expr::coordinate(axis, shape[axis]));
  return result;
}

Expr fold_edge(const Expr& coordinate, const Expr& extent, Edge edge) {
  if (edge == Edge::constant) return coordinate;
  if (edge == Edge::clamp) return clamp(coordinate, 0, extent - 1);
  if (edge == Edge::wrap) return coordinate % extent;
  // The mirror image of c lies at `mirror - c`.
  const Expr mirror = extent * 2 - (edge == Edge::reflect ? 2 : 1);
  const Expr mirrored = (edge == Edge::reflect ? 0 : -1) - coordinate;
  // One bounce needs no remainder, and then folds away for the lanes that cannot be outside.
  if (coordinate.range().hi <= mirror.range().lo && mirrored.range().hi < extent.range().lo)
    return min(max(coordinate, mirrored), mirror - coordinate);
  const Expr phase = coordinate % (edge == Edge::reflect ? max(mirror, 1) : extent * 2);
  return min(phase, mirror - phase);
}

Coordinates View::source(const Coordinates& coordinates) const {
  if (!walks) return reshape(coordinates, shape, source_shape);
  Coordinates result;
  for (const Walk& walk : *walks) {
    Expr along = walk.step == 0 ? Expr(walk.start) : coordinates[walk.axis] * walk.step + walk.start;
    if (walk.window_step != 0) along = along + coordinates[walk.window_axis] * walk.window_step;
    result.push_back(fold_edge(along, source_shape[result.size()], walk.edge));
  }
  return result;
}

bool View::is_invertible() const {
  if (!walks) return true;
  Shape unwalked = shape;
  for (const Walk& walk : *walks) {
    if (walk.edge != Edge::constant) return false;
    if (walk.step != 0) unwalked[walk.axis] = 1;
  }
  return std::all_of(unwalked.begin(), unwalked.end(), [](i64 extent) { return extent == 1; });
}

Coordinates View::invert(const Coordinates& source, Predicate& seen) const {
  if (!walks) return reshape(source, source_shape, shape);
  Coordinates result(shape.size());
  for (int i = 0; i < length(*walks); ++i) {
    const Walk& walk = (*walks)[i];
    const i64 pace = std::max<i64>(std::abs(walk.step), 1);
    const i64 extent = walk.step == 0 ? 1 : shape[walk.axis];
    const Expr distance = (source[i] - walk.start) * (walk.step < 0 ? -1 : 1);
    seen.require_non_negative(distance);
    seen.require_below(distance, (extent - 1) * pace + 1);
    seen.require_below(distance % pace, 1);
    if (extent > 1) result[walk.axis] = distance / pace;
  }
  return result;
}

Digester& operator<<(Digester& digester, const View& view) {
  digester << view.source_shape << view.shape << view.walks.has_value();
  if (view.walks) {
    for (const View::Walk& walk : *view.walks)
      digester << walk.axis << walk.start << walk.step << walk.window_axis << walk.window_step << walk.edge;
  }
  return digester;
}

}  // namespace tensel::index
