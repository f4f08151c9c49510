// One kernel of a mixing, and the two ways to write it.
#pragma once

#include "schedule/image/taps.h"

namespace tensel::schedule {

struct Pass {
  const char* name = "";
  const Problem* from = nullptr;
  const Problem* to = nullptr;
  /// For each axis of the domain; null where it is kept.
  std::array<const Taps*, 4> taps{};
  /// The matrix of weights, where the taps have none of their own.
  const Problem* joint = nullptr;
  PixelFormat format;
  /// Whether terms may be NaN or infinite, so that multiplying by zero does not remove them.
  bool has_specials = false;

  [[nodiscard]] i64 channels() const { return to->limits()[channel_axis]; }
  [[nodiscard]] Order mixed_axes() const;
};

/// Element `k` of each point's window along the axis.
std::vector<Taps::Tap> taps_at(const Points& points, int axis, const Expr& k);

/// `sum + weight * term`, unless `skipped`.
Value add_weighted(const Pass& pass, Value sum, Value weight, Value term, Value skipped);

/// The sums along `axes` at points of the result, each straight from its own window.
Values sum_windows(Writer& writer, const Pass& pass, const Points& points, const Order& axes, i64 unroll);

/// Suits every pass and every target.
Stage write_direct(const Pass& pass, const Target& target);
/// Shares loads and partial sums between neighbours. Nothing if the pass or the target does not suit that.
std::optional<Stage> write_tiled(const Pass& pass, const Target& target);

}  // namespace tensel::schedule
