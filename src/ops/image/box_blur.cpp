// The box blur's checks. Its kernels clamp, so the other edge rules extend the image first.
#include "core/fail.h"
#include "ops/image/batch.h"

namespace tensel::image {
namespace {

// An extended image may have this many times the pixels, and a few more.
constexpr double most_growth = 9;
constexpr double spare_pixels = 0x1p18;

/// `radius` is the recipe's second input, if it has one.
Tensor blur_extended(Tensor batch, i64 margin, Edge edge, const graph::BoxBlur& recipe,
                     const graph::NodePtr& radius) {
  for (int axis = 1; margin > 0 && axis <= 2; ++axis) batch = extend(batch, axis, margin, margin, edge);
  std::vector<graph::NodePtr> inputs{batch.node()};
  if (radius) inputs.push_back(radius);
  const Tensor blurred = make_tensor(batch.device(), batch.dtype(), batch.shape(), recipe, inputs);
  const Slice inside{margin, -margin};
  return margin > 0 ? slice(blurred, {Slice{}, inside, inside}) : blurred;
}

/// The share of a window that falls on each pixel of one period of the extended axis.
Tensor folded_window(const Tensor& batch, int axis, i64 radius, Edge edge) {
  const i64 extent = batch.shape()[axis];
  const i64 period =
      edge == Edge::wrap ? extent : std::max<i64>(2 * extent - (edge == Edge::reflect ? 2 : 0), 1);
  const i64 taps = std::min(period, 2 * radius + 1);
  std::vector<float> shares;
  for (i64 offset = -(taps / 2); offset < taps - taps / 2; ++offset) {
    const i64 count = floor_div(radius - offset, period) - floor_div(-radius - 1 - offset, period);
    shares.push_back(static_cast<float>(static_cast<double>(count) / static_cast<double>(2 * radius + 1)));
  }
  return asarray(shares, {taps}, batch.device());
}

Tensor blur_periodic(const Tensor& batch, i64 radius, bool alpha, Edge edge) {
  const auto area = [&](i64 margin) {
    return static_cast<double>(batch.shape()[1] + 2 * margin) *
           static_cast<double>(batch.shape()[2] + 2 * margin);
  };
  if (area(radius) <= most_growth * area(0) + spare_pixels)
    return blur_extended(batch, radius, edge, {radius, alpha}, nullptr);
  return separable_filter(batch, folded_window(batch, 1, radius, edge), folded_window(batch, 2, radius, edge),
                          {.edge = edge, .alpha = alpha});
}

}  // namespace

Tensor box_blur(const Tensor& image, const Operand& radius, std::optional<bool> alpha, Edge edge) {
  const Tensor batch = as_batch("box_blur", image);
  graph::BoxBlur recipe{{}, is_weighted("box_blur", batch, alpha)};
  const auto* tensor = std::get_if<Tensor>(&radius.value);
  if (!is_integer(common_dtype(std::span(&radius, 1))) || (tensor != nullptr && tensor->ndim() != 0)) {
    throw TypeError("box_blur: the radius must be an integer or a 0-d integer tensor");
  }
  const bool periodic = edge != Edge::clamp && edge != Edge::constant && batch.size() > 0;
  const graph::NodePtr traced = tensor != nullptr && tensor->node()->traced ? tensor->node() : nullptr;
  if (!traced) {
    const Scalar value = tensor != nullptr ? tensor->item() : std::get<Scalar>(radius.value);
    check_radius(*batch.node(), recipe.alpha, value);
    recipe.radius = static_cast<i64>(to_bits(value, DType::int64));
    if (periodic) return shaped_like(image, blur_periodic(batch, *recipe.radius, recipe.alpha, edge));
  }
  if (periodic) {
    throw TypeError(
        "box_blur: with an edge that wraps or mirrors, the radius cannot be an argument of a compiled "
        "function; write it in the function");
  }
  // Clamping to a border of zeros repeats them.
  return shaped_like(image, blur_extended(batch, edge == Edge::constant ? 1 : 0, edge, recipe, traced));
}

}  // namespace tensel::image
