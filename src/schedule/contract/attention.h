// Attention with an online softmax: a query's weights are rescaled as larger scores turn up.
//
//   query [batch..., queries, width]    key  [batch..., keys, width]      value [batch..., keys, outputs]
//   mask  [batch..., queries, keys]     result [batch..., queries, outputs]
#pragma once

#include "schedule/contract/contraction.h"

namespace tensel::schedule::contract {

/// Wider rows would not fit in the least workgroup memory, and more keys not in a driver's loop budget, where
/// each of a texel's eight lanes may loop over them.
inline constexpr i64 widest_attention = 128;
inline constexpr i64 most_attended_keys = 30000;

/// For float16 and float32.
struct Attention {
  i64 width = 1;
  i64 outputs = 1;
  float scale = 1;
  bool causal = false;
};

/// An attention with its sizes and its hooks' problems.
struct Attending {
  const Attention& form;
  const Problem& whole;
  const Problem& query;
  const Problem& key;
  const Problem& value;
  /// Null if there is none.
  const Problem* mask;

  [[nodiscard]] const Expr& queries() const { return whole.extents[whole.rank() - 2]; }
  [[nodiscard]] const Expr& keys() const { return key.extents[key.rank() - 2]; }

  /// Scales and masks the products at points of the mask's shape. A key that is not seen scores minus
  /// infinity.
  Values scores(Writer& writer, const Points& points, const Values& products) const;
};

/// The running maximum starts finite, so that no infinity is ever subtracted from another.
Value lowest_score(Writer& writer);
/// Passes over a NaN in `score`, which reaches the result through its weight.
Value higher(Value top, Value score);
/// The weighted sum over the sum of the weights, or zero where no key was seen.
Value normalized(DType dtype, Value weighted, Value total);

Schedule schedule_attention(const Attending& attending, const Target& target);
Schedule gather_attention(const Attending& attending, const Target& target);

}  // namespace tensel::schedule::contract
