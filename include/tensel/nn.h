// Layers of neural networks. Images are [batch, channels, space...], with 1 to 3 spatial axes.
#pragma once

#include <optional>

#include "tensel/tensor.h"

namespace tensel::nn {

/// One number for each spatial axis, one for them all, or none for the default.
using PerAxis = std::vector<std::int64_t>;

struct ConvOptions {
  PerAxis stride{};
  /// Zeros at both ends of each axis. Twice as many numbers give every axis's start, then every axis's end.
  PerAxis padding{};
  PerAxis dilation{};
  std::int64_t groups = 1;
};

/// Cross-correlation with weights of [outputs, channels / groups, window...], plus a bias of [outputs].
/// Types and sums are as for `matmul`.
Tensor conv(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias = {},
            const ConvOptions& options = {});

/// The transpose of `conv`, with weights of [channels, outputs / groups, window...]. Here padding crops the
/// result, and `output_padding` lengthens the end of each axis.
Tensor conv_transpose(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias = {},
                      const ConvOptions& options = {}, const PerAxis& output_padding = {});

/// The same weights, in the layout that `conv` or `conv_transpose` reads fastest. Evaluate them once.
Tensor pack_weights(const Tensor& weights, bool transposed = false);

struct PoolOptions {
  /// By default, the window's size.
  PerAxis stride{};
  /// As for `conv`.
  PerAxis padding{};
  PerAxis dilation{};
  /// Keeps a last window that overhangs the padding, unless it starts past the input's end.
  bool ceil_mode = false;
};

/// Padding never wins.
Tensor max_pool(const Tensor& x, const PerAxis& size, const PoolOptions& options = {});
/// With `count_padding`, the divisor counts the padding, though never the overhang of `ceil_mode`.
Tensor avg_pool(const Tensor& x, const PerAxis& size, const PoolOptions& options = {},
                bool count_padding = true);

struct AttentionOptions {
  /// Broadcasts to [..., queries, keys]. Bool keeps the keys where it is true; a float is added to the
  /// scores.
  std::optional<Tensor> mask{};
  /// Query i sees only keys 0 to i.
  bool causal = false;
  /// By default, 1 / sqrt(width).
  std::optional<double> scale{};
};

/// softmax(scale * query @ key^T + mask) @ value, for [..., queries, width], [..., keys, width] and
/// [..., keys, outputs], whose leading axes broadcast. A query that sees no key gives zeros.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionOptions& options = {});

}  // namespace tensel::nn
