// One back end's variants as JavaScript: shaders, and functions from sizes to launches.
#pragma once

#include "web/general.h"
#include "web/runtime.h"

namespace tensel::web {

/// The typed array for an element type, such as "Float32Array".
std::string array_type(DType dtype);

/// A plan numbers its buffers thus: the arguments, the weights, the random streams, and then its own.
struct Outside {
  int arguments = 0;
  std::vector<Digest> weights;
  int streams = 0;
  /// In bytes.
  i64 largest_weight = 0;
};

/// An object with `kernels`, `variants`, and `first`: the kernels that the example needs. Adds to `features`.
std::string write_plans(const std::vector<Variant>& variants, const Point& example, const Target& target,
                        const Outside& outside, Features& features);

}  // namespace tensel::web
