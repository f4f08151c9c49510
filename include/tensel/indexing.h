// Indexing with tensors, and assignment.
#pragma once

#include "tensel/ops.h"

namespace tensel {

// Indices have any integer type, and negative ones count from the end. One that is out of range raises
// IndexError no later than when the result is read.

/// The axis is replaced by the axes of `indices`. Without one, x is flattened.
Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis = {});
/// `indices` has the rank of x, and the other axes of the two broadcast.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis = -1);

/// A subscript, a tensor of positions or a mask.
using Key = std::variant<std::int64_t, Slice, NewAxis, Ellipsis, Tensor>;

/// NumPy's `x[keys]`. It is a view, unless a key is a tensor or integers pick one element. A mask is
/// evaluated, as it decides the shape.
Tensor subscript(const Tensor& x, const std::vector<Key>& keys);

/// NumPy's `target[...] = value`, which casts and broadcasts the value. It passes through a view to the
/// tensor behind it and that tensor's other views. Throws ValueError for a broadcast view.
void assign(const Tensor& target, const Operand& value);
/// NumPy's `target[keys] = value`. Where a position repeats, the last value stays.
void assign(const Tensor& target, const std::vector<Key>& keys, const Operand& value);
/// Ends an in-place operation: assigns its result, which must have the target's shape and must not be of a
/// higher kind (bool, unsigned, signed, float).
void update(std::string_view operation, const Tensor& target, const Tensor& result);

/// Whether both are one tensor or its views, so that an assignment to one may change the other.
bool may_share_memory(const Tensor& a, const Tensor& b);

// NumPy's in-place operators. Unlike `x = x + 1`, they are seen by the copies and views of the handle.
const Tensor& operator+=(const Tensor& x, const Operand& other);
const Tensor& operator-=(const Tensor& x, const Operand& other);
const Tensor& operator*=(const Tensor& x, const Operand& other);
const Tensor& operator/=(const Tensor& x, const Operand& other);

}  // namespace tensel
