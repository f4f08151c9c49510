// What the forms of indexing and assignment share.
#pragma once

#include "ops/operands.h"

namespace tensel {

/// `take`, with int32 positions that are in range.
Tensor take_resolved(const Tensor& x, const Tensor& positions, int axis);

/// The value in the target's type. Throws if it cannot be assigned there.
Tensor value_for(const Tensor& target, const Operand& value);

/// Broadcasts a value to be assigned. As in NumPy, it may have more axes than the shape, if their extents
/// are 1.
Tensor fitted(Tensor value, const Shape& shape);

}  // namespace tensel
