// Attention, as one operator or as a matched run of nodes, and rotary embeddings.
#include <cmath>

#include "onnx/operators/layers.h"
#include "ops/primitives.h"

namespace tensel::onnx {
namespace {

using enum Precision;

/// Inputs: queries, transposed keys, values, a mask, then the scalings that patterns.cpp describes.
Results matched(Call& c) {
  const Shape parts = c.integers("parts");
  const Shape divides = c.integers("divides");
  const int rank = std::max(c.rank(0), c.rank(1));
  bool is_plain = std::min({c.rank(0), c.rank(1), c.rank(2)}) >= 2 && is_float(c.dtype());
  double scale = 1;
  for (int i = 0; i < length(parts); ++i) {
    const std::optional<double> number = c.known_number(4 + i);
    is_plain &= number && c.rank(4 + i) <= rank;
    scale *= divides[i] != 0 ? 1 / number.value_or(1) : number.value_or(1);
  }
  if (is_plain) {
    // Lazy, and only here for its shape.
    const Shape scores = matmul(c[0], c[1]).shape();
    is_plain = (!c.has(3) || broadcast_shapes("mask", scores, c.shape(3)) == scores) &&
               softmax_axes(c, rank) == std::vector{rank - 1};
  }
  if (is_plain) {
    return nn::attention(c[0], matrix_transpose(c[1]), c[2],
                         {c.has(3) ? std::optional(c.wide(3)) : std::nullopt, false, scale});
  }
  const auto scaled = [&](Tensor x, i64 part) {
    for (int i = 0; i < length(parts); ++i) {
      if (parts[i] == part) x = divides[i] != 0 ? x / c.wide(4 + i) : x * c.wide(4 + i);
    }
    return x;
  };
  Tensor scores = scaled(matmul(scaled(c.wide(0), 0), scaled(c.wide(1), 1)), 2);
  if (c.has(3)) scores = scores + c.wide(3);
  const Tensor weights = softmax(scores, softmax_axes(c, scores.ndim()));
  return matmul(c.narrowed(c.flag("guarded") ? where(isnan(weights), 0, weights) : weights), c[2]);
}

/// [batch, heads, length, width], from that or from [batch, length, heads * width].
Tensor in_heads(Call& c, int input, std::string_view heads) {
  const Shape& shape = c.shape(input, 3, 4);
  if (shape.size() == 4) return c[input];
  const i64 count = c.integer(heads);
  if (count < 1 || shape[2] % count != 0)
    fail<ValueError>("{} heads do not divide a width of {}", count, shape[2]);
  return permute_dims(reshape(c[input], {shape[0], shape[1], count, shape[2] / count}), {0, 2, 1, 3});
}

Tensor like_first_input(const Call& c, const Tensor& heads) {
  const Shape& s = heads.shape();
  return c.rank() == 4 ? heads : reshape(permute_dims(heads, {0, 2, 1, 3}), {s[0], s[2], s[1] * s[3]});
}

/// What is added to scores of that shape, if anything is.
std::optional<Tensor> bias_of(Call& c, const Shape& scores, DType dtype) {
  std::optional<Tensor> bias;
  const auto allow = [&](const Tensor& allowed) {
    bias = where(allowed, bias.value_or(zeros({}, dtype, c.device())), -HUGE_VAL);
  };
  if (c.has(3)) {
    const bool is_bool = c.dtype(3) == DType::bool_;
    const i64 missing = std::max<i64>(scores[3] - c.shape(3, 1, 4).back(), 0);
    const Tensor mask = is_bool ? c.wide(3) : astype(c.wide(3), dtype);
    bias = extend(mask, c.rank(3) - 1, 0, missing, Edge::constant, is_bool ? 0 : -HUGE_VAL);
    if (is_bool) allow(*std::exchange(bias, std::nullopt));
  }
  const Tensor key = iota({scores[3]}, 0, c.device());
  Tensor query = iota({scores[2], 1}, 0, c.device());
  if (c.has(4)) query = query + c.shape(4, 4, 4)[2];
  if (c.has(6)) {
    const Tensor lengths = along(astype(c.wide(6), DType::int32), 0, 4);
    allow(key < lengths);
    query = query + lengths - scores[2];
  }
  if (c.flag("is_causal")) allow(key <= query);
  if (const i64 left = c.integer("left_window_size", -1); left >= 0) allow(query - key <= left);
  if (const i64 right = c.integer("right_window_size", -1); right >= 0) allow(key - query <= right);
  return bias;
}

Results attention(Call& c) {
  const Tensor q = in_heads(c, 0, "q_num_heads");
  Tensor k = in_heads(c, 1, "kv_num_heads");
  Tensor v = in_heads(c, 2, "kv_num_heads");
  if (c.has(4)) {
    k = concat({c[4], k}, 2);
    v = concat({c[5], v}, 2);
  }
  const Shape scores{q.shape()[0], q.shape()[1], q.shape()[2], k.shape()[2]};
  const i64 heads = k.shape()[1];
  if (heads == 0 || scores[1] % heads != 0)
    fail<ValueError>("{} heads of keys do not divide {} of queries", heads, scores[1]);
  // The heads of queries that share a head of keys get an axis of their own.
  const auto grouped = [&](const Tensor& x) {
    return reshape(x, {scores[0], heads, scores[1] / heads, scores[2], x.shape()[3]});
  };
  const auto joined = [&](const Tensor& x) {
    return reshape(x, {scores[0], scores[1], scores[2], x.shape()[4]});
  };
  const double scale = c.real("scale", 1 / std::sqrt(static_cast<double>(q.shape()[3])));
  const double cap = c.real("softcap", 0);
  const std::optional<Tensor> bias = bias_of(c, scores, widened(q).dtype());
  if (cap == 0 && !c.wants(3)) {
    const auto mask = bias ? std::optional(grouped(broadcast_to(*bias, scores))) : std::nullopt;
    const Tensor y = nn::attention(grouped(q), expand_dims(k, 2), expand_dims(v, 2), {mask, false, scale});
    return Values{like_first_input(c, joined(y)), k, v};
  }
  const Tensor raw =
      joined(matmul(grouped(widened(q)), matrix_transpose(expand_dims(widened(k), 2)))) * scale;
  const Tensor capped = cap == 0 ? raw : tanh(raw / cap) * cap;
  const Tensor biased = bias ? capped + *bias : capped;
  Tensor weights = softmax(biased);
  if (bias) weights = where(max(*bias, -1, {.keepdims = true}) == -HUGE_VAL, 0, weights);
  const Tensor y = joined(matmul(grouped(weights), expand_dims(widened(v), 2)));
  return Values{like_first_input(c, y), k, v,
                std::array{raw, capped, biased, weights}.at(c.integer("qk_matmul_output_mode", 0))};
}

Results rotary(Call& c) {
  const Tensor x = in_heads(c, 0, "num_heads");
  const i64 listed = c.integer("rotary_embedding_dim", 0);
  const i64 width = listed == 0 ? x.shape()[3] : listed;
  const auto cache = [&](int input) { return expand_dims(c.has(3) ? take(c[input], c[3], 0) : c[input], 1); };
  const bool interleaved = c.flag("interleaved");
  const Tensor a = slice_axis(x, 3, interleaved ? Slice{0, width, 2} : Slice{0, width / 2});
  const Tensor b = slice_axis(x, 3, interleaved ? Slice{1, width, 2} : Slice{width / 2, width});
  const Tensor cosine = broadcast_to(cache(1), a.shape());
  const Tensor sine = broadcast_to(cache(2), a.shape());
  Shape shape = x.shape();
  shape[3] = width;
  Tensor y = reshape(stack({a * cosine - b * sine, a * sine + b * cosine}, interleaved ? 4 : 3), shape);
  if (width < x.shape()[3]) y = concat({y, slice_axis(x, 3, {width})}, 3);
  return like_first_input(c, y);
}

constexpr Operator table[] = {
    {"Attention",
     "Q K V mask? past_key? past_value? lengths? -> Y key value scores | is_causal kv_num_heads q_num_heads "
     "scale softcap softmax_precision qk_matmul_output_mode=0,1,2,3 left_window_size right_window_size",
     product, attention},
    {"RotaryEmbedding", "X cosines sines positions? | interleaved num_heads rotary_embedding_dim", wide,
     rotary},
};

}  // namespace

const Operator& fused_attention() {
  static constexpr Operator op{"FusedAttention", "", product, matched};
  return op;
}

Operators attention_operators() { return table; }

}  // namespace tensel::onnx
