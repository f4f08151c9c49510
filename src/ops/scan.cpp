// Cumulative sums, products, maxima and minima.
#include "ops/operands.h"

namespace tensel {
namespace {

using graph::Combine;

Tensor scan(Combine combine, const Tensor& x, std::optional<int> axis, const ScanOptions& options) {
  const bool widens = combine == Combine::sum || combine == Combine::product;
  const DType dtype = options.dtype.value_or(widens ? accumulator_dtype(x.dtype()) : x.dtype());
  const Tensor source = astype(axis && x.ndim() > 0 ? x : reshape(x, {-1}), dtype);
  graph::Scan recipe{combine, 0, options.exclusive, options.reverse};
  recipe.axis = normalize_axis(name_of(recipe), axis.value_or(0), source.ndim());
  if (source.shape()[recipe.axis] > 1)
    return make_tensor(x.device(), dtype, source.shape(), recipe, {source.node()});
  return options.exclusive ? full(source.shape(), identity_of(combine, dtype), dtype, x.device())
                           : to_layout(source, {});
}

}  // namespace

Tensor cumsum(const Tensor& x, std::optional<int> axis, const ScanOptions& options) {
  return scan(Combine::sum, x, axis, options);
}
Tensor cumprod(const Tensor& x, std::optional<int> axis, const ScanOptions& options) {
  return scan(Combine::product, x, axis, options);
}
Tensor cummax(const Tensor& x, std::optional<int> axis, const ScanOptions& options) {
  return scan(Combine::maximum, x, axis, options);
}
Tensor cummin(const Tensor& x, std::optional<int> axis, const ScanOptions& options) {
  return scan(Combine::minimum, x, axis, options);
}

}  // namespace tensel
