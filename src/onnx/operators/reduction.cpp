// Reductions, scans and losses.
#include "onnx/call.h"

namespace tensel::onnx {
namespace {

using enum Precision;
using Reduction = Tensor (*)(const Tensor&, const Axes&, const ReduceOptions&);

Tensor reduced(Call& c, Reduction reduction, const Tensor& x) {
  const Shape listed = c.integers("axes", 1).value_or(Shape());
  if (listed.empty() && c.flag("noop_with_empty_axes")) return x;
  const std::vector<int> axes = listed.empty() ? axes_between(0, c.rank()) : checked_axes(listed, c.rank());
  return reduction(x, axes, {.keepdims = c.flag("keepdims", true)});
}

/// Integers are summed in 64 bits and averaged as floats, but ONNX keeps their type.
Results like_input(Call& c, const Tensor& result) {
  return is_float(c.dtype()) ? result : astype(result, c.dtype());
}

/// Where there are no elements, ONNX gives the type's limit.
Results extreme(Call& c, Reduction reduction, const Scalar& limit) {
  if (element_count(c.shape()) > 0) return reduced(c, reduction, c[0]);
  return full(reduced(c, sum, c[0]).shape(), limit, c.dtype(), c.device());
}

Results average(Call& c) {
  if (is_float(c.dtype())) return reduced(c, mean, c[0]);
  const Tensor total = reduced(c, sum, c[0]);
  const i64 count = element_count(c.shape()) / std::max<i64>(total.size(), 1);
  return like_input(c, floor_divide(total - fmod(total, count), count));
}

Results position(Call& c, Reduction reduction) {
  const int axis = c.axis(0);
  const ReduceOptions options{.keepdims = c.flag("keepdims", true)};
  if (!c.flag("select_last_index")) return reduction(c[0], axis, options);
  return c.shape()[axis] - 1 - reduction(flip(c[0], std::vector{axis}), axis, options);
}

Results product_of(Call& c) {
  // Exporters count elements so.
  if (c.on_host() && c.dtype() == DType::int64 && c.rank() == 1 && !c.flag("noop_with_empty_axes")) {
    u64 total = 1;
    for (const i64 factor : c.integers(0)) total *= factor;
    return array_of_bits(DType::int64, c.flag("keepdims", true) ? Shape{1} : Shape(), std::array{total});
  }
  return like_input(c, reduced(c, prod, c[0]));
}

Results scanned(Call& c, decltype(&cumsum) scan) {
  return scan(c[0], checked_axis(c.integer(1), c.rank()),
              {c.flag("exclusive"), c.flag("reverse"), c.dtype()});
}

Tensor negative_log_likelihood(Call& c, const Tensor& scores) {
  const Tensor labels = c[1];
  const Tensor counts = c.has("ignore_index") ? labels != c.integer("ignore_index")
                                              : ones(c.shape(1), DType::bool_, c.device());
  const Tensor classes = where(counts, labels, 0);
  const Tensor weights = c.has(2) ? where(counts, take(c[2], classes, 0), 0) : astype(counts, scores.dtype());
  const Tensor picked = reshape(take_along_axis(scores, expand_dims(classes, 1), 1), c.shape(1));
  Tensor losses = where(counts, -picked * weights, 0);
  const std::string_view reduction = c.text("reduction", "mean");
  if (reduction == "none") return losses;
  return reduction == "sum" ? sum(losses) : sum(losses) / sum(weights);
}

Results cross_entropy(Call& c) {
  const Tensor scores = log_softmax(c[0], 1);
  return Values{negative_log_likelihood(c, scores), scores};
}

constexpr std::string_view reduces = "X axes? | axes keepdims noop_with_empty_axes";
constexpr std::string_view searches = "X | axis keepdims select_last_index";

constexpr Operator table[] = {
    {"ReduceSum", reduces, declared, [](Call& c) { return like_input(c, reduced(c, sum, c[0])); }},
    {"ReduceProd", reduces, declared, product_of},
    {"ReduceMean", reduces, declared, average},
    {"ReduceMax", reduces, declared, [](Call& c) { return extreme(c, max, lowest(c.dtype())); }},
    {"ReduceMin", reduces, declared, [](Call& c) { return extreme(c, min, highest(c.dtype())); }},
    {"ReduceL1", reduces, declared, [](Call& c) { return like_input(c, reduced(c, sum, abs(c[0]))); }},
    {"ReduceL2", reduces, wide, [](Call& c) { return like_input(c, sqrt(reduced(c, sum, square(c[0])))); }},
    {"ReduceSumSquare", reduces, wide, [](Call& c) { return like_input(c, reduced(c, sum, square(c[0]))); }},
    {"ReduceLogSum", reduces, wide, [](Call& c) { return like_input(c, log(reduced(c, sum, c[0]))); }},
    {"ReduceLogSumExp", reduces, wide, [](Call& c) { return like_input(c, reduced(c, logsumexp, c[0])); }},
    {"ArgMax", searches, declared, [](Call& c) { return position(c, argmax); }},
    {"ArgMin", searches, declared, [](Call& c) { return position(c, argmin); }},
    {"CumSum", "X axis | exclusive reverse", declared, [](Call& c) { return scanned(c, cumsum); }},
    {"CumProd", "X axis | exclusive reverse", declared, [](Call& c) { return scanned(c, cumprod); }},
    {"NegativeLogLikelihoodLoss", "X labels weights? | ignore_index reduction=none,sum,mean", wide,
     [](Call& c) -> Results { return negative_log_likelihood(c, c[0]); }},
    {"SoftmaxCrossEntropyLoss", "X labels weights? -> loss scores | ignore_index reduction=none,sum,mean",
     wide, cross_entropy},
};

}  // namespace

Operators reduction_operators() { return table; }

}  // namespace tensel::onnx
