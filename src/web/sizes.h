// Finds which of a function's dynamic axes go together, and the sizes that it takes.
#pragma once

#include "web/trace.h"

namespace tensel::web {

/// Fills in `sizes` and `size_at`. What the function throws for the example, or at a bound that was asked
/// for, passes through.
void find_sizes(Signature& signature, const std::vector<Target>& targets);

}  // namespace tensel::web
