// Contractions as nodes, for matmul and the convolutions to be built from.
#pragma once

#include "schedule/contract/contraction.h"
#include "tensel/tensor.h"

namespace tensel {

/// `operands` are the left, the right and perhaps a bias, shaped as `Contraction` says. Their types promote.
Tensor contract(const schedule::contract::Contraction& form, std::vector<Tensor> operands,
                const Shape& shape);

/// The leading axes of matrices, broadcast together.
Shape broadcast_batches(std::string_view operation, const std::vector<Tensor>& matrices);
/// `x` with those leading axes.
Tensor with_batch(const Tensor& x, Shape batch);

}  // namespace tensel
