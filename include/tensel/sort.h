// Sorting. It is always stable, -0 equals 0, and NaN comes last in either direction.
#pragma once

#include "tensel/ops.h"

namespace tensel {

struct SortOptions {
  bool descending = false;
};

Tensor sort(const Tensor& x, int axis = -1, const SortOptions& options = {});
/// The int64 positions along the axis that put x in order.
Tensor argsort(const Tensor& x, int axis = -1, const SortOptions& options = {});

struct TopK {
  Tensor values;
  Tensor indices;
};

/// The first k of `sort` and of `argsort`, descending if `largest`, without sorting the rest.
TopK topk(const Tensor& x, std::int64_t k, int axis = -1, bool largest = true);

}  // namespace tensel
