// What operators of several kinds share.
#pragma once

#include "onnx/call.h"

/// The attributes of a sliding window, for signatures.
#define TENSEL_WINDOW "auto_pad=NOTSET,VALID,SAME_UPPER,SAME_LOWER dilations kernel_shape pads strides"

namespace tensel::onnx {

/// The axes of a softmax over a tensor of that rank. Before opset 13 they are all from `axis` on.
std::vector<int> softmax_axes(const Call& c, int rank);

/// A batch norm as `x * factor + shift`, for each channel. Its scale, bias, mean and variance are the inputs
/// from `first` on. The shift also carries `offset`, which is added to x before.
Tensor batch_norm_factor(Call& c, int first);
Tensor batch_norm_shift(Call& c, int first, const Operand& offset);

/// Without a bias, by the node's attributes.
Tensor convolve(const Call& c, const Tensor& x, const Tensor& weights);

}  // namespace tensel::onnx
