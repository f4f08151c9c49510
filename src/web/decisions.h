// Proves that what a function decided by its sizes holds throughout a box.
#pragma once

#include <set>

#include "tensel/web.h"
#include "web/fit.h"

namespace tensel::web {

/// The steps of one call, with an expression of the sizes for each `given` among them.
struct Decisions {
  std::vector<SizeStep> steps;
  std::vector<Expr> givens;

  /// A point at which a decision may go the other way. Nothing is a proof that there is none.
  [[nodiscard]] std::optional<Point> find_dissent(const Box& box) const;
  /// The sizes that went where their uses cannot be seen.
  [[nodiscard]] std::set<int> escaped() const;
};

}  // namespace tensel::web
