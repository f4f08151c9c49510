// Halves a box until the ranges of expressions settle each decision.
#include "web/decisions.h"

#include <algorithm>
#include <numeric>

namespace tensel::web {
namespace {

using index::Range;
using Kind = SizeStep::Kind;

// A threshold in one size takes about 50.
constexpr int most_boxes = 1 << 14;

void add_sizes(const Expr& expr, std::set<int>& sizes) {
  for (const index::Term& term : expr.terms()) {
    for (const index::AtomPtr& atom : term.factors) {
      if (atom->is_leaf()) sizes.insert(atom->id);
      add_sizes(atom->a, sizes);
      add_sizes(atom->b, sizes);
    }
  }
}

/// Simplified for the box's ranges.
Expr within(const Expr& expr, const Box& box) {
  Expr sum = expr.offset();
  for (const index::Term& term : expr.terms()) {
    Expr product = term.coefficient;
    for (const index::AtomPtr& atom : term.factors) {
      if (!atom->is_leaf()) {
        product = product * index::apply(atom->kind, within(atom->a, box), within(atom->b, box));
        continue;
      }
      const Range range = box[atom->id];
      product = product * (range.lo == range.hi ? Expr(range.lo) : Expr::symbol(atom->id, range));
    }
    sum = sum + product;
  }
  return sum;
}

bool always_holds(const SizeStep& decision, const Expr& difference) {
  const auto [lo, hi] = difference.range();
  if (decision.kind == Kind::less) return decision.value != 0 ? hi < 0 : lo >= 0;
  if (decision.value != 0) return lo == 0 && hi == 0;
  return lo > 0 || hi < 0 || (difference.step() > 1 && difference.offset() % difference.step() != 0);
}

/// The first number whose range in the box is too wide to be sure of a step.
std::optional<Expr> find_doubt(const Decisions& decisions, const Box& box) {
  std::vector<Expr> values;
  auto given = decisions.givens.begin();
  for (const SizeStep& step : decisions.steps) {
    Expr& value = values.emplace_back();
    const Expr& a = values[step.a];
    const Expr& b = values[step.b];
    switch (step.kind) {
      case Kind::given: value = within(*given++, box); break;
      case Kind::add: value = a + b; break;
      case Kind::subtract: value = a - b; break;
      case Kind::multiply: value = a * b; break;
      case Kind::divide:
      case Kind::remainder:
        if (b.range().lo < 1) return b;
        value = step.kind == Kind::divide ? a / b : a % b;
        break;
      case Kind::less:
      case Kind::equal:
        if (!always_holds(step, a - b)) return a - b;
        break;
      case Kind::escape: break;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Point> Decisions::find_dissent(const Box& box) const {
  std::vector<Box> pending{box};
  for (int tried = 0; !pending.empty(); ++tried) {
    Box part = std::move(pending.back());
    pending.pop_back();
    const std::optional<Expr> doubt = find_doubt(*this, part);
    if (!doubt) continue;
    std::set<int> sizes;
    add_sizes(*doubt, sizes);
    if (sizes.empty() || tried >= most_boxes) {
      Point point;
      for (const Range range : part) point.push_back(range.hi);
      return point;
    }
    const int widest = std::ranges::max(sizes, {}, [&](int i) { return part[i].hi - part[i].lo; });
    const i64 middle = std::midpoint(part[widest].lo, part[widest].hi);
    pending.emplace_back(part)[widest].hi = middle;
    pending.emplace_back(part)[widest].lo = middle + 1;
  }
  return std::nullopt;
}

std::set<int> Decisions::escaped() const {
  std::set<int> sizes;
  for (const SizeStep& step : steps) {
    if (step.kind != Kind::escape) continue;
    add_sizes(givens[std::ranges::count(std::span(steps).first(step.a), Kind::given, &SizeStep::kind)],
              sizes);
  }
  return sizes;
}

}  // namespace tensel::web
