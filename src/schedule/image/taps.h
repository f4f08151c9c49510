// The windows along one axis of a mixing: where each output's begins, and what its elements weigh.
#pragma once

#include "schedule/image/pixels.h"

namespace tensel::schedule {

/// The interpolant at `distance` widths from its centre, within its reach.
Value interpolate(Interpolant interpolant, double cubic, Value distance);

class Taps {
 public:
  /// Element `k` of an output's window. `k` may be outside the window, and then weighs nothing.
  struct Tap {
    Expr output;
    Expr k;
    Predicate valid;
  };

  /// A window that slides. Without `weights`, its elements all weigh `each`.
  Taps(Expr count, const Problem* weights, double each = 1)
      : count_(std::move(count)), weights_(weights), each_(each) {}
  /// Windows around positions. `numbers` are the step, the offset, the divisor and the width.
  Taps(const Mixing& mixing, bool stretched, std::span<const Expr> numbers, Expr extent, Expr outputs);

  [[nodiscard]] bool slides() const { return mixing_ == nullptr; }
  [[nodiscard]] const Expr& count() const { return count_; }
  /// The most elements that the windows of `outputs` neighbours cover, and the reverse.
  [[nodiscard]] Expr span_of(i64 outputs) const;
  [[nodiscard]] Expr outputs_within(i64 span) const;
  /// Roughly how far each window is from the next, for choosing among kernels that are all right.
  [[nodiscard]] double stride() const;

  /// Only the taps' outputs matter. The starts never fall as those rise.
  std::vector<Expr> starts(Writer& writer, const std::vector<Tap>& taps) const;
  Values weights(Writer& writer, const std::vector<Tap>& taps) const;

  /// Adds the kernel that works out sampled windows, once for all of their rows or columns.
  static void tabulate(Schedule& schedule, const Problem& whole, const Target& target,
                       const std::vector<Taps*>& axes);

 private:
  /// The table has a column for each output. Below these rows, it has one for each element of a window.
  enum TableRow : std::uint8_t { start_row, scale_row, weight_rows };

  /// Where a window would begin if the source had no ends, and its position's remainder by the divisor.
  struct Place {
    Value start;
    Value remainder;
  };

  [[nodiscard]] bool is_tabulated() const {
    return !slides() && mixing_->interpolant != Interpolant::nearest && !is_computed_;
  }
  [[nodiscard]] Expr pitch() const { return ceil_div(outputs_, 4) * 4; }
  [[nodiscard]] Place place_of(Writer& writer, const Expr& output) const;
  [[nodiscard]] Value start_of(Writer& writer, const Place& place) const;
  [[nodiscard]] Value weight_at(Writer& writer, const Place& place, Value position) const;
  [[nodiscard]] Value spacing_of(Writer& writer) const;
  [[nodiscard]] Values scales_of(Writer& writer, const std::vector<Place>& places) const;
  [[nodiscard]] Values entries(Writer& writer, const std::vector<Expr>& positions) const;
  Values look_up(Writer& writer, const std::vector<Tap>& taps, std::optional<TableRow> row) const;

  Expr count_;
  const Problem* weights_ = nullptr;
  double each_ = 1;
  const Mixing* mixing_ = nullptr;
  Expr step_ = 1;
  Expr offset_;
  Expr divisor_ = 1;
  Expr width_;
  Expr extent_;
  Expr outputs_;
  /// How many elements the interpolant reaches.
  Expr reached_;
  /// Each use works out its own two weights, which is shorter code than a table.
  bool is_computed_ = false;
  int table_slot_ = 0;
  Expr table_offset_;
};

}  // namespace tensel::schedule
