// Writing values at positions that a tensor gives. The scatters return a changed copy of x.
//
// Indices have any integer type, and negative ones count from the end. One that is out of range throws
// IndexError no later than when the result is read. Values are cast to the type of x. However the indices
// collide, every run gives the same bits.
#pragma once

#include "tensel/ops.h"

namespace tensel {

/// How the values at a position meet what is there. With `put`, the last of them stays.
enum class Scatter : std::uint8_t { put, add, multiply, minimum, maximum };

/// NumPy's `put_along_axis`. `indices` has the rank of x, and off the axis the extents of x or 1. The values
/// broadcast to it.
Tensor scatter(const Tensor& x, const Tensor& indices, const Operand& values, int axis,
               Scatter how = Scatter::put);

/// NumPy's `x[indices] = values`, or `add.at(x, indices, values)`. The values broadcast to the shape of
/// `indices` followed by that of a row.
Tensor scatter_rows(const Tensor& x, const Tensor& indices, const Operand& values,
                    Scatter how = Scatter::put);

/// The same, at positions that count the elements of x in row-major order.
Tensor scatter_flat(const Tensor& x, const Tensor& indices, const Operand& values,
                    Scatter how = Scatter::put);

// `scatter_flat` and `scatter` in place. They wait for the check of the indices, so that x survives a bad
// one.

void put(const Tensor& x, const Tensor& indices, const Operand& values);
void put_along_axis(const Tensor& x, const Tensor& indices, const Operand& values, int axis);

}  // namespace tensel
