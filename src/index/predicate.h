// Predicates on indices: conjunctions of inequalities, such as "this element lies inside its tensor".
#pragma once

#include <functional>

#include "index/expr.h"

namespace tensel::index {

class Predicate {
 public:
  /// Adds the condition `margin >= 0`. It is divided by its common factor, so that the lanes of an aligned
  /// vector share one condition, and dropped if its range proves it.
  void require_non_negative(const Expr& margin);
  void require_below(const Expr& value, const Expr& limit) { require_non_negative(limit - value - 1); }
  void require(const Predicate& other);

  [[nodiscard]] bool always() const { return margins_.empty(); }
  [[nodiscard]] bool never() const;
  /// Whether `other` is certain to hold where this does. May answer false when it is.
  [[nodiscard]] bool implies(const Predicate& other) const;
  [[nodiscard]] Predicate substitute(std::span<const Expr> variables) const;
  /// The same conditions on changed margins.
  [[nodiscard]] Predicate transform(const std::function<Expr(const Expr&)>& change) const;
  [[nodiscard]] const std::vector<Expr>& margins() const { return margins_; }

 private:
  std::vector<Expr> margins_;
};

inline Digester& operator<<(Digester& digester, const Predicate& predicate) {
  return digester << predicate.margins();
}

}  // namespace tensel::index
