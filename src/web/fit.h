// Recovers a number as an expression of the dynamic sizes, from its values at some of them.
#pragma once

#include <map>

#include "index/expr.h"
#include "tensel/dtype.h"

namespace tensel::web {

using index::Expr;

/// A value for each dynamic size. In an expression, size i is symbol i.
using Point = std::vector<i64>;
using Box = std::vector<index::Range>;

/// A constant that follows the sizes, such as a mean's 1 / n.
struct Quotient {
  DType dtype = DType::float32;
  Expr above;
  Expr below = 1;
  /// It is the quotient's square root.
  bool root = false;

  /// Nothing if the type cannot hold it.
  [[nodiscard]] std::optional<u64> bits(const Point& point) const;
};

/// What it finds is exact at its points, and a guess anywhere else.
class Fitter {
 public:
  /// A number's value at some of the points, by their positions.
  using Series = std::map<int, i64>;

  Fitter(const Box& box, std::vector<Point> points);

  /// Positions and counts are sums of products of some tensor's extents, so each shape adds terms to try.
  /// Shapes must come before those that are made from them.
  void learn_shape(const std::vector<Series>& extents);

  std::optional<Expr> fit(const Series& series);
  /// The series holds bits.
  std::optional<Quotient> fit_constant(DType dtype, const Series& series);

 private:
  struct Known {
    Expr expr;
    std::vector<i64> values;
  };

  void add(std::vector<Known>& list, const Expr& expr) const;
  void learn(const Expr& product);
  [[nodiscard]] std::optional<Expr> fit_sum(const Series& series) const;
  [[nodiscard]] std::optional<Expr> fit_floor(const Series& series) const;
  [[nodiscard]] std::optional<Expr> fit_multiple(const Series& series) const;

  std::vector<Point> points_;
  /// Extents and their products, and the terms in those.
  std::vector<Known> products_;
  std::vector<Known> terms_;
  std::map<Series, Expr> found_;
};

bool is_constant(const Fitter::Series& series);

}  // namespace tensel::web
