// Predicates on indices.
#include "index/predicate.h"

#include <algorithm>

#include "core/target.h"

namespace tensel::index {

namespace {

/// `y - x / c >= 0` is `c * y + c - 1 - x >= 0`, where the digits of x may rejoin. Left alone if that could
/// overflow a 32-bit index.
Expr without_division(const Expr& margin) {
  for (const Term& term : margin.terms()) {
    const Atom& atom = *term.factors.front();
    if (term.coefficient != -1 || term.factors.size() != 1 || atom.kind != Atom::Kind::div) continue;
    if (!atom.b.constant() || atom.uniform) continue;
    const Expr scaled = (margin + Expr::of(term.factors.front()) + 1) * atom.b - 1 - atom.a;
    const Range range = scaled.without_offset().range();
    if (std::max({-range.lo, range.hi, std::abs(scaled.offset())}) < largest_index) return scaled;
  }
  return margin;
}

}  // namespace

void Predicate::require_non_negative(const Expr& margin) {
  if (margin.range().lo >= 0 || never()) return;
  if (margin.range().hi < 0) {
    margins_ = {-1};
    return;
  }
  const Expr plain = without_division(margin);
  if (plain != margin) {
    require_non_negative(plain);
    return;
  }
  const Expr reduced = margin / margin.step();
  for (Expr& known : margins_) {
    if (known.without_offset() != reduced.without_offset()) continue;
    if (reduced.offset() < known.offset()) known = reduced;
    return;
  }
  margins_.push_back(reduced);
}

void Predicate::require(const Predicate& other) {
  for (const Expr& margin : other.margins_) require_non_negative(margin);
}

bool Predicate::never() const { return !margins_.empty() && margins_.front().range().hi < 0; }

bool Predicate::implies(const Predicate& other) const {
  return never() || std::all_of(other.margins_.begin(), other.margins_.end(), [&](const Expr& wanted) {
           return std::any_of(margins_.begin(), margins_.end(), [&](const Expr& known) {
             return known.offset() <= wanted.offset() && known.without_offset() == wanted.without_offset();
           });
         });
}

Predicate Predicate::substitute(std::span<const Expr> variables) const {
  return transform([&](const Expr& margin) { return margin.substitute(variables); });
}

Predicate Predicate::transform(const std::function<Expr(const Expr&)>& change) const {
  Predicate result;
  for (const Expr& margin : margins_) result.require_non_negative(change(margin));
  return result;
}

}  // namespace tensel::index
