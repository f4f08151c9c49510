// Matrix products.
#pragma once

#include "tensel/tensor.h"

namespace tensel {

/// The product over the last two axes; the others broadcast. A vector counts as a row on the left and as a
/// column on the right, and that axis is dropped from the result. The types promote. Integers wrap, bool uses
/// "and" and "or", and float16 accumulates in float32.
Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace tensel
