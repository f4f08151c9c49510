// Splitting and joining of a domain's axes.
#include "plan/domain.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tensel::plan {
namespace {

using index::Atom;
using index::Coordinates;
using index::Expr;
using schedule::Access;
using schedule::Order;
using schedule::Problem;

// An axis is split by a divisor that does not divide it only if that is small, as a layout's blocks are.
constexpr i64 largest_ragged_divisor = 4;

Order* scanned_axes(Problem& problem) {
  auto* scan = std::get_if<schedule::ScanFamily>(&problem.family);
  return scan != nullptr ? &scan->axes : nullptr;
}

Order* reduced_axes(Problem& problem) {
  auto* reduce = std::get_if<schedule::ReduceFamily>(&problem.family);
  return reduce != nullptr ? &reduce->axes : nullptr;
}

/// The digits of the axes that the family works along.
Order* working_axes(Problem& problem) {
  Order* scanned = scanned_axes(problem);
  return scanned != nullptr ? scanned : reduced_axes(problem);
}

/// Gives the problem the domain `shape`, over which its old coordinates are `old`.
void rewrite(Problem& problem, const Shape& shape, const Coordinates& old) {
  problem.extents.assign(shape.begin(), shape.end());
  problem.transform([&](const Expr& expr) { return expr.substitute(old); });
}

/// How far the position moves for a step along each axis. At an edge that clamps or wraps, the first step is
/// not typical, so one in the middle is tried too.
Shape strides_of(const Expr& position, const Shape& shape) {
  Shape at(shape.size());
  Shape strides(shape.size());
  for (int axis = 0; axis < length(shape); ++axis) {
    for (const i64 start : {i64{0}, shape[axis] / 2}) {
      if (start + 1 >= shape[axis]) continue;
      at[axis] = start + 1;
      const i64 next = position.evaluate(at);
      at[axis] = start;
      const i64 step = next - position.evaluate(at);
      if (strides[axis] == 0 || (step != 0 && std::abs(step) < std::abs(strides[axis]))) strides[axis] = step;
    }
    at[axis] = 0;
  }
  return strides;
}

struct Split {
  int axis = 0;
  i64 inner = 1;
};

std::optional<Split> find_split(const Expr& expr, const Shape& shape) {
  for (const index::Term& term : expr.terms()) {
    const Atom& atom = *term.factors.front();
    if (atom.kind != Atom::Kind::div && atom.kind != Atom::Kind::mod) continue;
    if (const auto nested = find_split(atom.a, shape)) return nested;
    for (const index::Term& part : atom.a.terms()) {
      const Atom& variable = *part.factors.front();
      if (variable.kind != Atom::Kind::variable) continue;
      const i64 period = atom.b.offset() / std::gcd(atom.b.offset(), part.coefficient);
      const i64 extent = shape[variable.id];
      const bool ragged = period <= largest_ragged_divisor && atom.a.atom() != nullptr;
      if (period > 1 && period < extent && (extent % period == 0 || ragged))
        return Split{variable.id, period};
    }
  }
  return std::nullopt;
}

bool split_once(Problem& problem) {
  Shape shape = problem.limits();
  std::optional<Split> split;
  for (const Access* access : problem.accesses()) split = split ? split : find_split(access->position, shape);
  if (!split) return false;
  const auto [axis, inner] = *split;
  const i64 extent = shape[axis];
  shape[axis] = ceil_div(extent, inner);
  shape.push_back(inner);
  Coordinates old = index::coordinates_of(shape);
  old[axis] = old[axis] * inner + old.back();
  rewrite(problem, shape, old);
  problem.loaded.require_below(old[axis], extent);
  problem.stored.require_below(old[axis], extent);
  if (Order* working = working_axes(problem); working != nullptr && std::ranges::contains(*working, axis)) {
    working->insert(std::ranges::find(*working, axis), length(shape) - 1);
  }
  return true;
}

bool join(Problem& problem, int outer, int inner) {
  Order* scanned = scanned_axes(problem);
  if (scanned != nullptr &&
      (std::ranges::contains(*scanned, outer) || std::ranges::contains(*scanned, inner))) {
    if (std::ranges::search(*scanned, Order{inner, outer}).empty()) return false;
  }
  const Order* reduced = reduced_axes(problem);
  if (reduced != nullptr && std::ranges::contains(*reduced, outer) != std::ranges::contains(*reduced, inner))
    return false;
  const Shape apart = problem.limits();
  Shape joined = apart;
  joined[inner] *= std::exchange(joined[outer], 1);
  const Coordinates there = index::coordinates_of(joined);
  Coordinates back = index::coordinates_of(apart);
  back[inner] = back[outer] * apart[inner] + back[inner];
  bool survives = true;
  problem.transform([&](const Expr& expr) {
    survives = survives && expr.substitute(there).substitute(back) == expr;
    return expr;
  });
  if (!survives) return false;
  rewrite(problem, joined, there);
  if (Order* working = working_axes(problem)) std::erase(*working, outer);
  return true;
}

bool join_once(Problem& problem) {
  const Shape shape = problem.limits();
  const Shape strides = strides_of(problem.output.position, shape);
  for (int outer = 0; outer < length(shape); ++outer) {
    for (int inner = 0; inner < length(shape); ++inner) {
      const bool follows = outer != inner && strides[outer] == strides[inner] * shape[inner];
      if (follows && shape[outer] > 1 && shape[inner] > 1 && join(problem, outer, inner)) return true;
    }
  }
  return false;
}

Order order_by_stride(const Shape& strides) {
  Order order;
  for (int axis = length(strides) - 1; axis >= 0; --axis) {
    if (strides[axis] != 0) order.push_back(axis);
  }
  std::ranges::sort(order, {}, [&](int axis) { return std::pair(std::abs(strides[axis]), -axis); });
  return order;
}

void drop_unit_axes(Problem& problem) {
  Shape shape;
  Coordinates old;
  std::vector<int> moved;
  if (Order* reduced = reduced_axes(problem))
    std::erase_if(*reduced, [&](int axis) { return problem.extents[axis] == 1; });
  for (const i64 extent : problem.limits()) {
    moved.push_back(length(shape));
    old.push_back(Expr::coordinate(length(shape), extent));
    if (extent > 1) shape.push_back(extent);
  }
  rewrite(problem, shape, old);
  if (Order* working = working_axes(problem)) {
    for (int& axis : *working) axis = moved[axis];
  }
}

}  // namespace

Order order_of(const Expr& position, const Shape& shape) {
  return order_by_stride(strides_of(position, shape));
}

void simplify_domain(Problem& problem, bool split) {
  for (Problem& part : problem.parts()) simplify_domain(part, split);
  // Other families need their axes as they are, and so does the way back from a position.
  const bool is_free =
      std::holds_alternative<schedule::MapFamily>(problem.family) || working_axes(problem) != nullptr;
  if (is_free && !problem.gather) {
    while (split && split_once(problem)) {
    }
    while (join_once(problem)) {
    }
    drop_unit_axes(problem);
  }
  const Shape shape = problem.limits();
  for (Access* access : problem.accesses()) {
    const Shape strides = strides_of(access->position, shape);
    access->order = order_by_stride(strides);
    i64 run = 1;
    for (const int axis : access->order) {
      if (std::abs(strides[axis]) != run) break;
      run *= shape[axis];
      ++access->dense_axes;
    }
  }
}

}  // namespace tensel::plan
