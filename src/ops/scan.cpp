// Cumulative sums, products, maxima and minima.
#include "core/fail.h"
#include "ops/axes.h"
#include "ops/operands.h"
#include "ops/primitives.h"

namespace tensel {
namespace {

using graph::Combine;

Tensor scan(Combine combine, const Tensor& x, std::optional<int> axis, const ScanOptions& options) {
  const bool widens = combine == Combine::sum || combine == Combine::product;
  const DType dtype = options.dtype.value_or(widens ? accumulator_dtype(x.dtype()) : x.dtype());
  const Tensor source = astype(flat_without_axis(x, axis), dtype);
  graph::Scan recipe{combine, 0, options.exclusive, options.reverse};
  recipe.axis = normalize_axis(name_of(recipe), axis.value_or(0), source.ndim());
  if (source.shape()[recipe.axis] > 1)
    return make_tensor(x.device(), dtype, source.shape(), recipe, {source.node()});
  return options.exclusive ? full(source.shape(), identity_of(combine, dtype), dtype, x.device())
                           : to_layout(source, {});
}

Tensor cumulative(std::string_view operation, Combine combine, const Tensor& x, std::optional<int> axis,
                  std::optional<DType> dtype, bool include_initial) {
  if (!axis && x.ndim() > 1)
    fail<ValueError>("{}: shape {} needs an axis", operation, format_list(x.shape()));
  const int along = normalize_axis(operation, axis.value_or(0), std::max(x.ndim(), 1));
  if (!include_initial) return scan(combine, x, along, {.dtype = dtype});
  // One more element, which an exclusive scan leaves out, so that the padding fuses into the scan's loads.
  const Tensor longer = extend(x.ndim() > 0 ? x : reshape(x, {1}), along, 0, 1, Edge::constant, false);
  return scan(combine, longer, along, {.exclusive = true, .dtype = dtype});
}

}  // namespace

Tensor cumulative_sum(const Tensor& x, std::optional<int> axis, std::optional<DType> dtype,
                      bool include_initial) {
  return cumulative("cumulative_sum", Combine::sum, x, axis, dtype, include_initial);
}
Tensor cumulative_prod(const Tensor& x, std::optional<int> axis, std::optional<DType> dtype,
                       bool include_initial) {
  return cumulative("cumulative_prod", Combine::product, x, axis, dtype, include_initial);
}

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
