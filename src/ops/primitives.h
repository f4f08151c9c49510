// The graph's primitives as functions on tensors, for operations to be built from. Axes are not negative.
#pragma once

#include "index/view.h"
#include "ops/operands.h"
#include "tensel/edge.h"

namespace tensel {

namespace schedule {
class Routine;
}

/// The type of a place along an axis: int32 wherever that is enough, and otherwise int64.
DType index_dtype(i64 extent);

/// Each element is its own coordinate along the axis, as its `index_dtype`.
Tensor iota(const Shape& shape, int axis, const Device& device);

/// The same bits as another type of the same size. Neither type is bool.
Tensor bitcast(const Tensor& x, DType dtype);

/// `take_along_axis`, with indices of the result's shape and the axis's `index_dtype`, which are clamped into
/// range. Along other axes, the source has the indices' extent or 1. It is stored first, unless it is a
/// reshape of what is stored.
Tensor gather(const Tensor& source, const Tensor& indices, int axis);

/// `value`, but reading it or anything made from it throws IndexError if the 0-d integer `fault` is not zero.
/// `message` is a format, with `{}` where the fault's value goes.
Tensor checked(const Tensor& value, const Tensor& fault, std::string message);

/// Indices of any integer type as its `index_dtype` in [0, extent). A negative one counts from the end. One
/// that is out of range becomes 0, and throws IndexError when what comes of it is read.
Tensor resolve_indices(std::string_view operation, const Tensor& indices, i64 extent);

/// `base`, with `patch` where the invertible `view` of it looks. The patch has the view's shape and the
/// base's type.
Tensor overlay(const Tensor& base, const Tensor& patch, const index::View& view);

/// Lengthens an axis at both ends; a negative amount crops it. Only `Edge::constant` can extend an empty
/// axis.
Tensor extend(const Tensor& x, int axis, i64 before, i64 after, Edge edge, const Scalar& fill = i64{0});

/// The windows that fit along an axis. That axis counts them, and a new last axis runs through each.
Tensor windows(const Tensor& x, int axis, i64 size, i64 stride = 1, i64 dilation = 1);

/// A call of a kernel family, on inputs that share a device. None is empty unless the result is.
Tensor routine(std::shared_ptr<const schedule::Routine> family, const std::vector<Tensor>& inputs,
               DType dtype, const Shape& shape, const Shape& numbers = {});

}  // namespace tensel
