// What sorting, scattering and searching share.
#pragma once

#include "ops/primitives.h"

namespace tensel {

/// `argsort` as int32, along an axis that is not negative.
Tensor sorting_places(const Tensor& x, int axis, bool descending = false);

/// `searchsorted` as int32, for tensors of one type.
Tensor count_below(const Tensor& sorted, const Tensor& values, bool counts_equal);

/// The slices of x along the axis that the 1-d int32 indices name. They are clamped into range.
Tensor gather_slices(const Tensor& x, const Tensor& indices, int axis);

/// Throws ValueError if x belongs to a trace, because the operation has to read it to know its result's
/// shape.
void require_readable(std::string_view operation, const Tensor& x);

}  // namespace tensel
