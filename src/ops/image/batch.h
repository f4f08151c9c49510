// The checks that image operations share.
#pragma once

#include "ops/resample.h"
#include "tensel/image.h"

namespace tensel::image {

/// As [images, height, width, channels].
Tensor as_batch(std::string_view operation, const Tensor& image);
/// A result that is a batch, with the axes that `image` has.
Tensor shaped_like(const Tensor& image, const Tensor& batch);

/// Whether alpha weights the colours. Throws unless the batch's pixels can be mixed.
bool is_weighted(std::string_view operation, const Tensor& batch, std::optional<bool> alpha);

/// A mixing of the batch that still lacks its axes.
schedule::Mixing mixing_for(std::string_view operation, const Tensor& batch, const FilterOptions& options);

}  // namespace tensel::image
