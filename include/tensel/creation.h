// Tensors that are computed from their coordinates. Until they are evaluated they take no memory.
#pragma once

#include "tensel/ops.h"

namespace tensel {

/// From `start` up to but not including `stop`. Without a dtype, integers give int64 and floats float32.
Tensor arange(const Scalar& start, const Scalar& stop, const Scalar& step = std::int64_t{1},
              std::optional<DType> dtype = {}, const OptionalDevice& device = {});
/// `count` evenly spaced values. An integer type rounds them down.
Tensor linspace(double start, double stop, std::int64_t count, bool endpoint = true,
                DType dtype = DType::float32, const OptionalDevice& device = {});

// Diagonal `k` is above the main one if it is positive.

Tensor eye(std::int64_t rows, std::int64_t columns, std::int64_t k = 0, DType dtype = DType::float32,
           const OptionalDevice& device = {});
/// Each matrix in the last two axes, with zeros above diagonal `k`.
Tensor tril(const Tensor& x, std::int64_t k = 0);
/// The same, with zeros below it.
Tensor triu(const Tensor& x, std::int64_t k = 0);
/// The matrix that has a vector on diagonal `k`, or that diagonal of a matrix.
Tensor diag(const Tensor& x, std::int64_t k = 0);

/// Each tensor, flattened, along an axis of its own and repeated along the others. `cartesian` exchanges the
/// first two axes, as NumPy's indexing="xy" does.
std::vector<Tensor> meshgrid(const std::vector<Tensor>& tensors, bool cartesian = true);

}  // namespace tensel
