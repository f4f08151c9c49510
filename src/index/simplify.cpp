// Folding of division, remainder, minimum and maximum, from ranges and multiples.
#include "index/simplify.h"

#include <algorithm>
#include <numeric>

#include "core/fail.h"
#include "core/target.h"

namespace tensel::index {
namespace {

using Kind = Atom::Kind;

Expr compound(Kind kind, const Expr& a, const Expr& b, Range range) {
  if (range.lo == range.hi) return range.lo;
  const u64 hash = mix(mix(static_cast<u64>(kind), a.hash()), b.hash());
  return Expr::of(
      std::make_shared<const Atom>(Atom{kind, 0, a, b, range, a.is_uniform() && b.is_uniform(), hash}));
}

Range quotient_range(Range a, Range b) {
  const auto divide = [](i64 x, i64 y) { return std::abs(x) == Range::unbounded ? x : floor_div(x, y); };
  const i64 least = std::max<i64>(b.lo, 1);
  const i64 most = std::max<i64>(b.hi, 1);
  return {divide(a.lo, a.lo < 0 ? least : most), divide(a.hi, a.hi < 0 ? most : least)};
}

/// x = divisor * high + low, where `low` keeps the terms that are no multiple of the divisor.
struct Split {
  Expr high;
  Expr low;
  /// Whether `low` lies in [0, divisor), which makes the two the quotient and the remainder.
  bool exact = false;
};

Split split(const Expr& x, i64 divisor) {
  std::vector<Term> high;
  std::vector<Term> low;
  for (const Term& term : x.terms()) {
    if (term.coefficient % divisor == 0) {
      high.push_back({term.coefficient / divisor, term.factors});
    } else {
      low.push_back(term);
    }
  }
  const Expr rest = Expr::sum(std::move(low), x.offset());
  const Range quotient = quotient_range(rest.range(), {divisor, divisor});
  const bool exact = quotient.lo == quotient.hi;
  i64 carried = exact ? quotient.lo : floor_div(x.offset(), divisor);
  // Raising a negative offset must not push a dividend out of the 32-bit indices.
  if (!exact && rest.range().hi <= largest_index && rest.range().hi - carried * divisor > largest_index)
    ++carried;
  return {Expr::sum(std::move(high), carried), rest - carried * divisor, exact};
}

/// The largest proper factor of `divisor` at which x splits exactly, or 1.
i64 exact_factor(const Expr& x, i64 divisor) {
  std::vector<i64> sizes;
  for (const Term& term : x.terms()) sizes.push_back(std::abs(term.coefficient));
  std::sort(sizes.rbegin(), sizes.rend());
  i64 factor = divisor;
  for (const i64 size : sizes) {
    factor = std::gcd(factor, size);
    if (factor > 1 && factor < divisor && split(x, factor).exact) return factor;
  }
  return 1;
}

/// The divisor of an atom of that kind, if it is a constant.
std::optional<i64> constant_divisor(const Atom* atom, Kind kind) {
  return atom != nullptr && atom->kind == kind ? atom->b.constant() : std::nullopt;
}

Expr divide(const Expr& x, i64 c) {
  const auto [high, low, exact] = split(x, c);
  if (exact) return high;
  if (const i64 factor = exact_factor(low, c); factor > 1)
    return high + split(low, factor).high / (c / factor);
  const Expr bare = low.without_offset();
  if (const auto inner = constant_divisor(bare.atom(), Kind::div)) {
    return high + (bare.atom()->a + low.offset() * *inner) / (*inner * c);
  }
  if (const auto inner = constant_divisor(low.atom(), Kind::mod); inner && *inner % c == 0) {
    return high + low.atom()->a / c % (*inner / c);
  }
  return high + compound(Kind::div, low, c, quotient_range(low.range(), {c, c}));
}

Expr remainder(const Expr& x, i64 c) {
  const auto [high, low, exact] = split(x, c);
  if (exact) return low;
  if (const i64 factor = exact_factor(low, c); factor > 1) {
    const Split parts = split(low, factor);
    return parts.high % (c / factor) * factor + parts.low;
  }
  if (const auto inner = constant_divisor(low.atom(), Kind::mod); inner && *inner % c == 0) {
    return low.atom()->a % c;
  }
  return compound(Kind::mod, low, c, {0, c - 1});
}

/// The largest constant that divides all of `x`.
i64 content(const Expr& x) { return std::gcd(x.step(), x.offset()); }

bool lies_below(const Expr& x, const Expr& limit) {
  return x.range().lo >= 0 && x.range().hi < limit.range().lo;
}

bool contains(const Expr& sum, const Expr& part) {
  return !part.terms().empty() &&
         std::all_of(part.terms().begin(), part.terms().end(), [&](const Term& wanted) {
           return std::any_of(sum.terms().begin(), sum.terms().end(), [&](const Term& term) {
             return term.coefficient == wanted.coefficient && same_factors(term, wanted);
           });
         });
}

/// `sum` less the terms of two parts that it contains.
Expr without(const Expr& sum, const Term& first, const Expr& second) {
  std::vector<Term> terms(sum.terms().begin(), sum.terms().end());
  terms.push_back({-first.coefficient, first.factors});
  for (const Term& term : second.terms()) terms.push_back({-term.coefficient, term.factors});
  return Expr::sum(std::move(terms), sum.offset() - second.offset());
}

}  // namespace

Expr rejoin_digits(const Expr& sum) {
  if (sum.terms().size() < 2) return sum;
  for (const Term& term : sum.terms()) {
    const Atom* digit = term.factors.front().get();
    const auto c = constant_divisor(digit, Kind::mod);
    if (!c || term.factors.size() != 1) continue;
    const i64 weight = term.coefficient * *c;
    const auto has_weight = [&](const Term& other) { return other.coefficient % weight == 0; };
    if (std::none_of(sum.terms().begin(), sum.terms().end(), has_weight)) continue;

    const Expr quotient = digit->a / *c;
    if (contains(sum, quotient * weight))
      return without(sum, term, quotient * weight) + digit->a * term.coefficient;
    for (const Term& other : sum.terms()) {
      const auto d = constant_divisor(other.factors.front().get(), Kind::mod);
      if (!d || other.coefficient != weight) continue;
      const Expr next_digit = quotient % *d * weight;
      if (!contains(sum, next_digit)) continue;
      // Only a single atom is progress: anything else is these digits again.
      const Expr joined = digit->a % (*c * *d);
      if (joined.atom() != nullptr) return without(sum, term, next_digit) + joined * term.coefficient;
    }
  }
  return sum;
}

Expr operator/(const Expr& a, const Expr& b) {
  expect(b.range().hi > 0, "a divisor is positive");
  if (const auto c = b.constant()) return divide(a, *c);
  if (lies_below(a, b)) return 0;
  if (const i64 c = content(b); c > 1) return a / c / (b / c);
  return compound(Kind::div, a, b, quotient_range(a.range(), b.range()));
}

Expr operator%(const Expr& a, const Expr& b) {
  expect(b.range().hi > 0, "a divisor is positive");
  if (const auto c = b.constant()) return remainder(a, *c);
  if (lies_below(a, b)) return a;
  if (const i64 c = content(b); c > 1) return a / c % (b / c) * c + a % c;
  return compound(Kind::mod, a, b,
                  {0, b.range().hi == Range::unbounded ? Range::unbounded : b.range().hi - 1});
}

Expr min(const Expr& a, const Expr& b) {
  const Range difference = (a - b).range();
  if (difference.hi <= 0) return a;
  if (difference.lo >= 0) return b;
  return compound(Kind::min, a, b,
                  {std::min(a.range().lo, b.range().lo), std::min(a.range().hi, b.range().hi)});
}

Expr max(const Expr& a, const Expr& b) {
  const Range difference = (a - b).range();
  if (difference.lo >= 0) return a;
  if (difference.hi <= 0) return b;
  return compound(Kind::max, a, b,
                  {std::max(a.range().lo, b.range().lo), std::max(a.range().hi, b.range().hi)});
}

Expr apply(Kind kind, const Expr& a, const Expr& b) {
  switch (kind) {
    case Kind::div: return a / b;
    case Kind::mod: return a % b;
    case Kind::min: return min(a, b);
    case Kind::max: return max(a, b);
    case Kind::variable:
    case Kind::symbol: break;
  }
  unreachable();
}

}  // namespace tensel::index
