// The arithmetic of a box blur: pixels to sums in the fewest registers that hold them, and sums to pixels.
#pragma once

#include "schedule/combiner.h"
#include "schedule/shared_tile.h"

namespace tensel::schedule {

/// The axes of a blur's domain.
enum BlurAxis : std::uint8_t { image_axis, row_axis, column_axis, channel_axis };

/// The spatial axis that is closer together in the source's memory.
int fast_axis(const Problem& problem);
/// Rows for columns, and columns for rows.
constexpr int other_axis(int axis) { return row_axis + column_axis - axis; }

/// A pixel's channels, as neighbouring points.
void append_pixel(Points& points, Point pixel, i64 channels);

/// `trade` for finished pixels, which travel packed into words.
Tuples trade_pixels(Writer& writer, DType dtype, const Shape& tile, const Order& order, const Points& from,
                    const Tuples& pixels, const Points& to);
void store_pixels(Hooks& hooks, const Points& at, const Tuples& pixels);

/// Integer sums are exact. Two that stay below 2^16 share a word, and one that passes 2^32 takes two.
class PixelSums {
 public:
  PixelSums(Writer& writer, const Problem& problem, const BlurFamily& blur);

  /// The words that one of the first direction's sums takes.
  [[nodiscard]] static i64 first_words(const Problem& problem, const BlurFamily& blur);

  [[nodiscard]] i64 channels() const { return channels_; }
  /// Whether a value can be taken out of a sum again without a trace. A float cannot.
  [[nodiscard]] bool is_exact() const { return !is_float(dtype_); }

  /// The source's pixels as terms of the first direction's sums, and one of those as a term of the second's.
  [[nodiscard]] std::vector<State> load(Hooks& hooks, const Points& pixels) const;
  [[nodiscard]] State carry(const State& first) const;
  /// The mean over the window, rounded once.
  [[nodiscard]] Values finish(const State& second) const;
  /// The first direction's sums of nothing.
  [[nodiscard]] State zero() const;

 private:
  struct Slot {
    int value = 0;
    /// The offset within a shared word, or -1 for a value of its own.
    int offset = -1;
  };
  struct Packing {
    std::vector<ir::Type> types;
    std::vector<Slot> slots;
  };

  /// For sums along one direction, or along both.
  [[nodiscard]] static Packing packing_for(const Problem& problem, const BlurFamily& blur, int directions);
  [[nodiscard]] static State pack(const Packing& packing, const Values& sums);
  [[nodiscard]] static Values unpack(const Packing& packing, const State& state);
  [[nodiscard]] bool is_weighted(int channel) const { return alpha_ && channel + 1 < channels_; }
  /// When a shared word is split for the second direction, its low half is not masked: the high half stays
  /// in it, and is taken out once from the finished sum. This is the channel that stays in `channel`.
  [[nodiscard]] std::optional<int> stowaway(int channel) const;
  [[nodiscard]] State lift(const Values& pixel) const;
  [[nodiscard]] Value scale() const;
  [[nodiscard]] Value integer_mean(Value sum) const;

  Writer& writer_;
  DType dtype_;
  i64 channels_;
  bool alpha_;
  Expr width_;
  Packing first_;
  Packing second_;
};

State add(const State& a, const State& b);
State subtract(const State& a, const State& b);
/// `count` times the state, where `count` is a u32.
State times(const State& state, Value count);

/// The sums of each `width` neighbouring terms. If not `exact`, no term touches a sum that it is not part of.
std::vector<State> window_sums(const std::vector<State>& terms, i64 width, bool exact);

}  // namespace tensel::schedule
