// Bringing an operation's operands to one type, shape and device.
#pragma once

#include "tensel/ops.h"
#include "tensor/nodes.h"

namespace tensel {

/// The type of a number that stands alone.
DType default_dtype(const Scalar& value);

/// The type of a result that has fractions.
inline DType float_for(DType dtype) { return is_float(dtype) ? dtype : DType::float32; }

/// Half precision accumulates in float32.
inline Tensor widened(const Tensor& x) { return x.dtype() == DType::float16 ? astype(x, DType::float32) : x; }

/// Throws ValueError if the type cannot hold the number.
void check_range(std::string_view operation, const Scalar& number, DType dtype);

/// NumPy 2's promotion: a number only counts if its kind is higher than every tensor's.
DType common_dtype(std::span<const Operand> operands);

/// The device of the tensors among the operands, which must have one between them; else the default device.
Device common_device(std::string_view operation, std::span<const Operand> operands);

/// A tensor in the type, or a number as a 0-d one.
Tensor tensor_of(const Operand& operand, DType dtype, const Device& device);

/// The tensors, which must be on one device, cast to their common type.
std::vector<Tensor> promoted(std::string_view operation, const std::vector<Tensor>& tensors);

/// Casts operand i to `dtypes[i]`, broadcasts all to one shape, and makes a node of them.
Tensor combine_operands(std::string_view operation, std::span<const Operand> operands,
                        std::span<const DType> dtypes, DType result, graph::Recipe recipe);

/// The present value, as a tensor that shares no assignments with x. An operation that may have nothing to do
/// returns this, and never its input.
inline Tensor detached(const Tensor& x) { return Tensor(x.node()); }

/// `from` must broadcast to `to`.
index::View broadcast_view(const Shape& from, const Shape& to);

}  // namespace tensel
