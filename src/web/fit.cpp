// Linear systems, rounded-down quotients, and constants.
#include "web/fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/dtype.h"

namespace tensel::web {
namespace {

// Systems are solved modulo a prime, where elimination is exact. Small residues are the integer solution.
constexpr i64 prime = (i64{1} << 61) - 1;
constexpr i64 largest_coefficient = i64{1} << 34;
constexpr i64 largest_divisor = 64;

i64 times(i64 a, i64 b) { return static_cast<i64>(static_cast<__int128_t>(a) * b % prime); }

i64 inverse(i64 a) {
  i64 result = 1;
  for (i64 exponent = prime - 2; exponent > 0; exponent /= 2, a = times(a, a)) {
    if (exponent % 2 == 1) result = times(result, a);
  }
  return result;
}

/// Each row is an equation's coefficients and then its value. Earlier unknowns are preferred, and the
/// ones that are not needed are 0.
std::optional<std::vector<i64>> solve(std::vector<std::vector<i64>> rows) {
  const int unknowns = length(rows.front()) - 1;
  std::vector<int> pivots;
  for (int column = 0; column <= unknowns; ++column) {
    const auto next = rows.begin() + length(pivots);
    const auto found = std::find_if(next, rows.end(), [&](const auto& row) { return row[column] != 0; });
    if (found == rows.end()) continue;
    if (column == unknowns) return std::nullopt;
    std::iter_swap(next, found);
    const i64 scale = inverse((*next)[column]);
    for (i64& entry : *next) entry = times(entry, scale);
    for (std::vector<i64>& row : rows) {
      const i64 factor = &row == &*next ? 0 : row[column];
      for (int k = column; factor != 0 && k <= unknowns; ++k)
        row[k] = floor_mod(row[k] - times(factor, (*next)[k]), prime);
    }
    pivots.push_back(column);
  }
  std::vector<i64> solution(unknowns);
  for (int i = 0; i < length(pivots); ++i) {
    const i64 residue = rows[i].back();
    solution[pivots[i]] = residue > prime / 2 ? residue - prime : residue;
    if (std::abs(solution[pivots[i]]) > largest_coefficient) return std::nullopt;
  }
  return solution;
}

}  // namespace

std::optional<u64> Quotient::bits(const Point& point) const {
  const i64 whole = above.evaluate({}, point);
  const double ratio = static_cast<double>(whole) / static_cast<double>(below.evaluate({}, point));
  const Scalar value = is_float(dtype) ? Scalar(root ? std::sqrt(ratio) : ratio) : Scalar(whole);
  return holds(dtype, value) ? std::optional(to_bits(value, dtype)) : std::nullopt;
}

bool is_constant(const Fitter::Series& series) {
  return std::ranges::all_of(series,
                             [&](const auto& entry) { return entry.second == series.begin()->second; });
}

Fitter::Fitter(const Box& box, std::vector<Point> points) : points_(std::move(points)) {
  add(terms_, 1);
  for (int i = 0; i < length(box); ++i) learn(Expr::symbol(i, box[i]));
}

void Fitter::add(std::vector<Known>& list, const Expr& expr) const {
  if (std::ranges::contains(list, expr, &Known::expr)) return;
  list.push_back({expr, {}});
  for (const Point& point : points_) list.back().values.push_back(expr.evaluate({}, point));
}

void Fitter::learn(const Expr& product) {
  if (product.constant()) return;
  add(products_, product);
  for (const index::Term& term : product.terms()) add(terms_, Expr::sum({{1, term.factors}}));
}

void Fitter::learn_shape(const std::vector<Series>& extents) {
  std::vector<Expr> products{1};
  for (const Series& series : extents) {
    const std::optional<Expr> extent = fit(series);
    if (!extent || extent->constant()) continue;
    for (int i = 0, count = length(products); i < count; ++i) {
      products.push_back(products[i] * *extent);
      learn(products.back());
    }
  }
}

std::optional<Expr> Fitter::fit(const Series& series) {
  if (is_constant(series)) return series.begin()->second;
  if (const auto known = found_.find(series); known != found_.end()) return known->second;
  std::optional<Expr> expr = fit_sum(series);
  if (!expr) expr = fit_floor(series);
  if (!expr) expr = fit_multiple(series);
  if (expr) found_.emplace(series, *expr);
  return expr;
}

std::optional<Expr> Fitter::fit_sum(const Series& series) const {
  std::vector<std::vector<i64>> rows;
  for (const auto& [point, value] : series) {
    std::vector<i64>& row = rows.emplace_back();
    for (const Known& term : terms_) row.push_back(floor_mod(term.values[point], prime));
    row.push_back(floor_mod(value, prime));
  }
  const auto solution = solve(std::move(rows));
  if (!solution) return std::nullopt;
  Expr sum = 0;
  for (int i = 0; i < length(terms_); ++i) sum = sum + terms_[i].expr * (*solution)[i];
  return sum;
}

/// first + step * ((a * product + b) / c), as strides, blocks and scales make.
std::optional<Expr> Fitter::fit_floor(const Series& series) const {
  const auto ends = std::ranges::minmax_element(series, {}, &Series::value_type::second);
  const auto& low = *ends.min;
  const auto& high = *ends.max;
  i64 step = 0;
  for (const auto& [point, value] : series) step = std::gcd(step, value - low.second);
  const i64 first = floor_mod(low.second, step);
  const i64 rise = (high.second - low.second) / step;
  for (i64 c = 2; c <= largest_divisor; ++c) {
    for (const auto& [product, values] : products_) {
      const i64 run = values[high.first] - values[low.first];
      const i64 a = run > 0 ? (2 * rise * c + run) / (2 * run) : 0;
      if (a <= 0 || a > largest_divisor * c) continue;
      i64 least = INT64_MIN;
      i64 most = INT64_MAX;
      for (const auto& [point, value] : series) {
        const i64 b = floor_div(value, step) * c - a * values[point];
        least = std::max(least, b);
        most = std::min(most, b + c - 1);
      }
      if (least <= most) return (product * a + least) / c * step + first;
    }
  }
  return std::nullopt;
}

/// An extent times a quotient, as in storage whose rows are aligned.
std::optional<Expr> Fitter::fit_multiple(const Series& series) const {
  for (const auto& [product, values] : products_) {
    Series quotients;
    for (const auto& [point, value] : series) {
      if (values[point] != 0 && value % values[point] == 0) quotients[point] = value / values[point];
    }
    if (quotients.size() < series.size() || is_constant(quotients)) continue;
    if (const auto quotient = fit_floor(quotients)) return product * *quotient;
  }
  return std::nullopt;
}

std::optional<Quotient> Fitter::fit_constant(DType dtype, const Series& series) {
  std::vector<Quotient> guesses;
  Series rounded;
  for (const auto& [point, bits] : series)
    rounded[point] = std::llround(std::fmod(as_double(from_bits(bits, dtype)), 1e15));
  if (const auto whole = fit(rounded)) guesses.push_back({dtype, *whole});
  // A float keeps too few digits of a large count to solve for it.
  const auto& [point, bits] = *series.begin();
  for (const bool root : {false, true}) {
    const double ratio = std::pow(as_double(from_bits(bits, dtype)), root ? 2 : 1);
    for (const auto& [product, values] :
         is_float(dtype) && std::isnormal(ratio) ? products_ : std::vector<Known>()) {
      const auto count = static_cast<double>(values[point]);
      for (const Known& other : products_) guesses.push_back({dtype, product, other.expr, root});
      for (const Expr& near : {product, product - 1, product + 1}) {
        guesses.push_back({dtype, near * std::llround(ratio / count), 1, root});
        guesses.push_back({dtype, near, std::llround(count / ratio), root});
        guesses.push_back({dtype, std::llround(ratio * count), near, root});
      }
      const i64 scale = std::llround(1 / (ratio * count));
      for (const Expr& whole : {product * scale, product * scale - 1})
        guesses.push_back({dtype, 1, whole, root});
      guesses.push_back({dtype, product * std::llround(ratio / count) - 1, 1, root});
    }
  }
  for (const Quotient& guess : guesses) {
    const auto is_right = [&](const auto& entry) {
      return guess.bits(points_[entry.first]) == static_cast<u64>(entry.second);
    };
    if (std::ranges::all_of(series, is_right)) return guess;
  }
  return std::nullopt;
}

}  // namespace tensel::web
