// Non-maximum suppression.
#include "onnx/call.h"
#include "ops/primitives.h"

namespace tensel::onnx {
namespace {

/// Of boxes [..., count, 4]: the intersection over the union of each pair, as [..., count, count].
Tensor overlaps(const Tensor& boxes, bool are_centred) {
  const auto others = [](const Tensor& x) { return matrix_transpose(x); };
  Tensor shared = ones({}, boxes.dtype(), boxes.device());
  Tensor area = shared;
  for (const i64 axis : {0, 1}) {
    const Tensor a = slice_axis(boxes, -1, {axis, axis + 1});
    const Tensor b = slice_axis(boxes, -1, {axis + 2, axis + 3});
    const Tensor low = are_centred ? a - b / 2 : minimum(a, b);
    const Tensor high = are_centred ? a + b / 2 : maximum(a, b);
    shared = shared * relu(minimum(high, others(high)) - maximum(low, others(low)));
    area = area * (high - low);
  }
  return where(shared > 0, shared / (area + others(area) - shared), 0);
}

/// A box stays unless a better one that stays overlaps it. Applying that rule to all boxes at once settles at
/// least one more box in each pass, and usually all of them in a few.
Results suppress(Call& c) {
  const Shape& shape = c.shape(1, 3, 3);
  if (c.shape(0) != Shape{shape[0], shape[2], 4})
    fail<ValueError>("boxes {} do not suit scores {}", format_list(c.shape(0)), format_list(shape));
  c.needs_data();
  const i64 most = c.has(2) ? c.integer(2) : 0;
  const Tensor scores = c[1];
  const Tensor passes = c.has(4) ? scores > c.real(4) : ones(shape, DType::bool_, c.device());
  const i64 count = most <= 0 || scores.size() == 0 ? 0 : std::get<i64>(max(sum(passes, -1)).item());
  if (count == 0) return zeros({0, 3}, DType::int64, c.device());

  const Tensor order = topk(scores, count).indices;
  const Tensor candidates = take_along_axis(passes, order);
  const Tensor boxes = take_along_axis(expand_dims(c[0], 1), expand_dims(order, -1), 2);
  eval(Tensors{order, candidates, boxes});
  const Tensor beats = (overlaps(boxes, c.flag("center_point_box")) > (c.has(3) ? c.real(3) : 0)) &
                       (iota({count}, 0, c.device()) < iota({count, 1}, 0, c.device()));
  Tensor stays = candidates;
  for (bool changed = true; changed;) {
    const Tensor next = candidates & ~any(beats & expand_dims(stays, 2), -1);
    eval(next);
    changed = std::get<bool>(any(next != stays).item());
    stays = next;
  }
  const Tensors chosen = nonzero(stays & (cumsum(stays, -1) <= most));
  return stack({chosen[0], chosen[1], take(order, (chosen[0] * shape[1] + chosen[1]) * count + chosen[2])},
               1);
}

constexpr Operator table[] = {
    {"NonMaxSuppression", "boxes scores most? overlap? least_score? | center_point_box", Precision::declared,
     suppress},
};

}  // namespace

Operators detection_operators() { return table; }

}  // namespace tensel::onnx
