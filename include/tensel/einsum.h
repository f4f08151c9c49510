// Sums of products over named or numbered axes, made from matmul and reductions.
#pragma once

#include "tensel/ops.h"

namespace tensel {

/// NumPy's notation, such as "bij,bjk->bik", with ellipses, repeated letters and an implied result. Operands
/// are contracted two at a time, the pair that shrinks the data most first.
Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands);

/// Contracts each of `a_axes` with its match in `b_axes`. The result has a's other axes, then b's.
Tensor tensordot(const Tensor& a, const Tensor& b, const std::vector<int>& a_axes,
                 const std::vector<int>& b_axes);
/// Contracts the last `count` axes of a with the first of b.
Tensor tensordot(const Tensor& a, const Tensor& b, int count = 2);
/// Dot products along an axis of each. The other axes broadcast.
Tensor vecdot(const Tensor& a, const Tensor& b, int axis = -1);
/// NumPy's: contracts the last axis of a with the last but one of b, or with its only one.
Tensor dot(const Tensor& a, const Tensor& b);
/// Every product of an element of a and one of b, as a matrix.
Tensor outer(const Tensor& a, const Tensor& b);

}  // namespace tensel
