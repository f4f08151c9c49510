// The windows of a pool, for other reductions over them.
#pragma once

#include "tensel/nn.h"

namespace tensel::nn {

/// [batch, channels, windows..., size...], with `fill` beyond the input's ends.
Tensor pool_windows(std::string_view operation, const Tensor& x, const PerAxis& size,
                    const PoolOptions& options, const Scalar& fill);

}  // namespace tensel::nn
