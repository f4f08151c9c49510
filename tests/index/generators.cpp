// Random formulas, points and shapes.
#include "index/generators.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace tensel::index {
namespace {

Formula number(i64 value) {
  return {value, [value](const Point&) { return value; }, std::to_string(value)};
}

Formula leaf(const Space& space, bool is_symbol) {
  const std::vector<Range>& ranges = is_symbol ? space.symbols : space.variables;
  const int id = static_cast<int>(pick(0, length(ranges) - 1));
  return {is_symbol ? Expr::symbol(id, ranges[id]) : Expr::variable(id, ranges[id]),
          [=](const Point& at) { return (is_symbol ? at.symbols : at.variables)[id]; },
          fmt::format("{}{}", is_symbol ? 's' : 'i', id)};
}

struct Operation {
  const char* name;
  Expr (*simplified)(const Expr&, const Expr&);
  i64 (*direct)(i64, i64);

  Formula operator()(const Formula& a, const Formula& b) const {
    return {simplified(a.simplified, b.simplified),
            [f = direct, x = a.direct, y = b.direct](const Point& at) { return f(x(at), y(at)); },
            fmt::format("({} {} {})", a.text, name, b.text)};
  }
};

constexpr Operation plus{"+", operator+, [](i64 a, i64 b) { return a + b; }};
constexpr Operation minus{"-", operator-, [](i64 a, i64 b) { return a - b; }};
constexpr Operation times{"*", operator*, [](i64 a, i64 b) { return a * b; }};
constexpr Operation over{"/", operator/, floor_div};
constexpr Operation modulo{"%", operator%, floor_mod};
constexpr Operation lesser{"min", min, [](i64 a, i64 b) { return std::min(a, b); }};
constexpr Operation greater{"max", max, [](i64 a, i64 b) { return std::max(a, b); }};

/// Numbers that share factors, so that the folding rules meet their cases.
Formula factor() { return number(*rc::gen::element<i64>(1, 2, 2, 3, 4, 4, 6, 7, 8, 12, 16, 24)); }

Formula divisor(const Space& space) {
  if (pick(0, 3) != 3) return factor();
  const Formula scaled = times(leaf(space, true), factor());
  return pick(0, 1) == 0 ? scaled : plus(scaled, factor());
}

/// Two or three digits of x, mostly at the weights that rejoin them.
Formula digits(const Formula& x) {
  const Formula radix = factor();
  const Formula weight = pick(0, 3) == 3 ? factor() : radix;
  const Formula high = pick(0, 1) == 0 ? over(x, radix) : modulo(over(x, radix), factor());
  const Formula scale = number(pick(-2, 3));
  return plus(times(times(high, weight), scale), times(modulo(x, radix), scale));
}

std::vector<i64> within(const std::vector<Range>& ranges, const std::function<i64(Range)>& choose) {
  std::vector<i64> values(ranges.size());
  std::ranges::transform(ranges, values.begin(), choose);
  return values;
}

}  // namespace

i64 pick(i64 lo, i64 hi) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(lo, hi + 1)); }

Shape pick_shape(int least_rank, int most_rank, i64 most_extent) {
  Shape shape(pick(least_rank, most_rank));
  for (i64& extent : shape) extent = pick(1, most_extent);
  return shape;
}

std::vector<int> pick_permutation(int count) {
  std::vector<int> order(count);
  std::ranges::iota(order, 0);
  for (int i = 1; i < count; ++i) std::swap(order[i], order[pick(0, i)]);
  return order;
}

Space Space::pick() {
  const auto range_from = [](i64 lo) {
    return Range{lo, lo + *rc::gen::element<i64>(0, 1, 2, 3, 7, 11, 63)};
  };
  return {{range_from(0), range_from(0), range_from(index::pick(-20, 20))},
          {range_from(1), range_from(index::pick(1, 40))}};
}

std::vector<Point> Space::pick_points() const {
  std::vector<Point> points;
  const auto add = [&](const std::function<i64(Range)>& choose) {
    points.push_back({within(variables, choose), within(symbols, choose)});
  };
  add([](Range range) { return range.lo; });
  add([](Range range) { return range.hi; });
  for (int i = 0; i < 6; ++i) add([](Range range) { return index::pick(range.lo, range.hi); });
  return points;
}

Formula Formula::pick(const Space& space, int depth) {
  if (depth == 0) return leaf(space, index::pick(0, 4) == 4);
  const Formula a = pick(space, depth - 1);
  const auto other = [&] { return pick(space, static_cast<int>(index::pick(0, depth - 1))); };
  switch (index::pick(0, 11)) {
    case 0: return plus(a, number(index::pick(-30, 30)));
    case 1: return plus(a, other());
    case 2: return minus(a, times(other(), factor()));
    case 3: return plus(times(a, factor()), other());
    case 4: return times(a, pick(space, 0));
    case 5: return lesser(a, other());
    case 6: return greater(a, other());
    case 7: return digits(a);
    case 8:
    case 9: return over(a, divisor(space));
    default: return modulo(a, divisor(space));
  }
}

std::vector<Shape> all_coordinates(const Shape& shape) {
  std::vector<Shape> all{Shape{}};
  for (const i64 extent : shape) {
    std::vector<Shape> longer;
    for (const Shape& prefix : all) {
      for (i64 i = 0; i < extent; ++i) longer.emplace_back(prefix).push_back(i);
    }
    all = std::move(longer);
  }
  return all;
}

Shape evaluate(const Coordinates& coordinates, const Shape& at) {
  Shape values;
  for (const Expr& coordinate : coordinates) values.push_back(coordinate.evaluate(at));
  return values;
}

bool holds(const Predicate& predicate, std::span<const i64> variables, std::span<const i64> symbols) {
  return std::ranges::all_of(predicate.margins(),
                             [&](const Expr& margin) { return margin.evaluate(variables, symbols) >= 0; });
}

}  // namespace tensel::index
