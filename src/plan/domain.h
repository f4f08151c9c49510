// Reshapes a problem's domain into the axes that its memory really has.
#pragma once

#include "schedule/problem.h"

namespace tensel::plan {

/// Splits axes until layouts and reshapes need no division, joins axes that every access treats as one, drops
/// those of extent 1, and notes each access's order. The problem's sizes must be constants.
/// Without `split`, nothing depends on which numbers divide them.
void simplify_domain(schedule::Problem& problem, bool split = true);

/// The axes of a box that a position depends on, by rising stride.
schedule::Order order_of(const index::Expr& position, const Shape& shape);

}  // namespace tensel::plan
