// Gathering from a view that is much larger than its data, such as a broadcast or sliding windows.
#pragma once

#include "tensel/tensor.h"

namespace tensel {

/// As `gather`, which stores its source. Where that would be a large view, this reads what the view shows.
Tensor gather_view(const Tensor& source, const Tensor& indices, int axis);

}  // namespace tensel
