// Covers all of a function's sizes with a few programs.
#pragma once

#include "web/general.h"

namespace tensel::web {

/// Their boxes do not overlap, and leave out only sizes that the function refuses. Throws ValueError if that
/// takes too many.
std::vector<Variant> cover(Tracer& tracer);

}  // namespace tensel::web
