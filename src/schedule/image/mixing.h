// The kernel family behind filters and resizing: each output is a weighted sum over a window of rows and
// columns of [images, height, width, channels].
#pragma once

#include "schedule/routine.h"

namespace tensel::schedule {

enum class Interpolant : std::uint8_t { nearest, linear, cubic, lanczos, gaussian };

/// How many of its widths an interpolant reaches to each side.
constexpr i64 reach_of(Interpolant interpolant) {
  switch (interpolant) {
    case Interpolant::nearest: return 0;
    case Interpolant::linear: return 1;
    case Interpolant::cubic: return 2;
    case Interpolant::lanczos: return 3;
    // What lies past five sigmas is below float32's precision.
    case Interpolant::gaussian: return 5;
  }
  return 0;
}

/// Sums of this many terms fit every driver's loop budget.
inline constexpr i64 most_window_terms = i64{1} << 18;
/// With a step, a divisor and a width up to this, distances within a window fit in 32 bits.
inline constexpr i64 largest_sampling_term = i64{1} << 27;
/// Each size of a sliding window up to this gets a kernel of its own, with the window unrolled.
inline constexpr i64 most_unrolled_taps = 49;

/// The inputs are the source, then the weights of each axis that slides. The numbers are the step, offset,
/// divisor and width of each axis that is sampled. Rows come before columns.
struct Mixing {
  enum class Kind : std::uint8_t { keep, slide, sample };
  struct Axis {
    Kind kind = Kind::keep;
    /// Of a sliding window that is unrolled; otherwise 0.
    i64 taps = 0;
    /// Whether the interpolant's width is the given one, and not one element.
    bool stretched = false;
  };

  /// If they are few, and otherwise 0.
  i64 channels = 0;
  std::array<Axis, 2> axes{};
  /// Both axes slide, and one matrix has their weights.
  bool joint = false;
  Interpolant interpolant = Interpolant::linear;
  double cubic = -0.5;
  std::optional<Edge> edge{};
  /// Whether to multiply colours by alpha before, and to divide them by it after.
  bool weigh = false;
  bool unweigh = false;
  DType result = DType::float32;

  /// Whether sampled windows stop at the source's ends. A Gaussian can be far wider than its source, but what
  /// it has past an end that goes on unchanged is known in closed form.
  [[nodiscard]] bool stays_inside() const {
    return interpolant == Interpolant::gaussian && (edge == Edge::clamp || edge == Edge::constant);
  }
};

std::shared_ptr<const Routine> mixing_routine(const Mixing& mixing);

/// The inputs are the source, and [images, 2, 3] matrices from an output's row and column to the source's.
struct Warp {
  i64 channels = 1;
  Interpolant interpolant = Interpolant::linear;
  Edge edge = Edge::constant;
  bool alpha = false;
};

std::shared_ptr<const Routine> warp_routine(const Warp& warp);

}  // namespace tensel::schedule
