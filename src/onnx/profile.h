// Which of a model's nodes each kernel computes, and how long it takes.
#pragma once

#include "onnx/walk.h"

namespace tensel::onnx {

ModelProfile profile(Loaded& model, const Tensors& inputs);

}  // namespace tensel::onnx
