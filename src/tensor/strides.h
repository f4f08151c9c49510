// The strides that NumPy's array would have. They address nothing here: they only decide, as they do in
// NumPy, whether a reshape shares assignments with its source.
#pragma once

#include "index/view.h"

namespace tensel {

/// `source` is empty for row-major order. Nothing if no strides describe the view, where NumPy would copy.
std::optional<Shape> strides_through(const index::View& view, const Shape& source);

}  // namespace tensel
