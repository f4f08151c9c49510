// The arithmetic of a box blur.
#include "schedule/pixel_sums.h"

#include <algorithm>
#include <cmath>

#include "ir/scalar_math.h"
#include "ir/words.h"

namespace tensel::schedule {
namespace {

using ir::Op;
using ir::Type;

Value as_type(Value x, Type type) {
  if (x.type() == type) return x;
  return is_float(type) ? convert(Op::from_unsigned, type, x) : zero_extend(x, type);
}

/// `sum / weight` to the nearest integer, halves up, for a quotient below 2^16. Exact: a float estimate is
/// right or one too high, and the remainder's sign tells which.
Value rounded_quotient(Value sum, Value weight) {
  const Value inverse = as_type(weight, Type::f32).like(1) / as_type(weight, Type::f32);
  const Value estimate =
      convert(Op::to_unsigned, Type::u32, fma(as_type(sum, Type::f32), inverse, inverse.like(0.75)));
  const Type type = std::max(sum.type(), weight.type());
  const Value divisor = as_type(weight, type);
  const Value remainder = as_type(sum, type) + (divisor >> 1) - as_type(estimate, type) * divisor;
  return estimate + shift_right_signed(ir::to_words(remainder).back(), 31);
}

}  // namespace

int fast_axis(const Problem& problem) {
  const std::vector<int> streams = problem.streams();
  for (const int axis : (streams.empty() ? problem.output : problem.loads[streams.front()]).order) {
    if (axis == row_axis || axis == column_axis) return axis;
  }
  return column_axis;
}

void append_pixel(Points& points, Point pixel, i64 channels) {
  for (i64 channel = 0; channel < channels; ++channel) {
    pixel.coordinates[channel_axis] = channel;
    points.push_back(pixel);
  }
}

Tuples trade_pixels(Writer& writer, DType dtype, const Shape& tile, const Order& order, const Points& from,
                    const Tuples& pixels, const Points& to) {
  Tuples packed;
  for (const Values& pixel : pixels) packed.push_back(pack_elements(dtype, pixel));
  Tuples traded;
  for (const Values& words : trade(writer, tile, {order}, from, packed, to))
    traded.push_back(unpack_elements(dtype, words, length(pixels.front())));
  return traded;
}

void store_pixels(Hooks& hooks, const Points& at, const Tuples& pixels) {
  Points points;
  Values channels;
  for (int i = 0; i < length(at); ++i) {
    append_pixel(points, at[i], length(pixels[i]));
    channels.append_range(pixels[i]);
  }
  hooks.store(points, channels);
}

PixelSums::PixelSums(Writer& writer, const Problem& problem, const BlurFamily& blur)
    : writer_(writer),
      dtype_(problem.dtype()),
      channels_(problem.limits()[channel_axis]),
      alpha_(blur.alpha),
      width_(blur.radius * 2 + 1),
      first_(packing_for(problem, blur, 1)),
      second_(packing_for(problem, blur, 2)) {}

i64 PixelSums::first_words(const Problem& problem, const BlurFamily& blur) {
  i64 words = 0;
  for (const Type type : packing_for(problem, blur, 1).types) words += words_of(type);
  return words;
}

PixelSums::Packing PixelSums::packing_for(const Problem& problem, const BlurFamily& blur, int directions) {
  const i64 channels = problem.limits()[channel_axis];
  const bool exact = !is_float(problem.dtype());
  const double terms = std::pow(static_cast<double>(blur.radius.range().hi * 2 + 1), directions);
  const double level = std::ldexp(1.0, bits_of(problem.dtype())) - 1;
  Packing packing{{}, std::vector<Slot>(channels)};
  std::vector<int> halves;
  for (int channel = 0; channel < channels; ++channel) {
    const double most = terms * level * (blur.alpha && channel + 1 < channels ? level : 1);
    if (exact && most < 0x1p16) {
      halves.push_back(channel);
      continue;
    }
    const Type integer = most < 0x1p32 ? Type::u32 : Type::u64;
    packing.slots[channel] = {length(packing.types)};
    packing.types.push_back(exact ? integer : Type::f32);
  }
  // Channels two apart share a word, because one mask takes both from a packed pixel.
  const int words = static_cast<int>(ceil_div(length(halves), 2));
  for (int i = 0; i < length(halves); ++i) {
    const bool alone = i < words && i + words >= length(halves);
    packing.slots[halves[i]] = {length(packing.types) + i % words, alone ? -1 : i / words * 16};
  }
  packing.types.insert(packing.types.end(), words, Type::u32);
  return packing;
}

State PixelSums::pack(const Packing& packing, const Values& sums) {
  State state;
  for (int value = 0; value < length(packing.types); ++value) {
    std::vector<ir::Field> fields;
    for (int channel = 0; channel < length(sums); ++channel) {
      if (packing.slots[channel].value == value)
        fields.push_back({sums[channel], packing.slots[channel].offset});
    }
    state.push_back(fields.size() == 1 ? as_type(fields[0].value, packing.types[value])
                                       : pack_fields(fields));
  }
  return state;
}

Values PixelSums::unpack(const Packing& packing, const State& state) {
  Values sums;
  for (const auto [value, offset] : packing.slots) {
    sums.push_back(offset < 0 ? state[value] : extract_bits(state[value], offset, 16));
  }
  return sums;
}

/// A power of two just under one over the window's width: exact, and no sum of finite values overflows.
Value PixelSums::scale() const {
  const auto width = width_.constant();
  const Value log =
      width ? writer_.word(ceil_log2(*width)) : apply(Op::find_msb, writer_.value(width_ * 2 - 1));
  return convert(Op::bitcast, Type::f32, (writer_.word(127) - log) << 23);
}

State PixelSums::lift(const Values& pixel) const {
  Values terms;
  for (const Value channel : pixel) terms.push_back(ir::widen(dtype_, channel));
  if (!is_exact() && alpha_) terms.back() = terms.back() * scale();
  for (int channel = 0; channel < channels_; ++channel) {
    if (is_weighted(channel)) terms[channel] = terms[channel] * terms.back();
    if (!is_exact() && !alpha_) terms[channel] = terms[channel] * scale();
  }
  return pack(first_, terms);
}

std::vector<State> PixelSums::load(Hooks& hooks, const Points& pixels) const {
  Points points;
  for (const Point& pixel : pixels) append_pixel(points, pixel, channels_);
  std::vector<State> terms = in_groups(hooks.load(points), channels_);
  for (State& term : terms) term = lift(term);
  return terms;
}

State PixelSums::zero() const { return lift(Values(channels_, ir::element_constant(writer_, dtype_, 0))); }

std::optional<int> PixelSums::stowaway(int channel) const {
  const Slot low = first_.slots[channel];
  const Slot own = second_.slots[channel];
  if (low.offset != 0 || own.offset >= 0 || second_.types[own.value] != Type::u32) return std::nullopt;
  const auto is_high = [&](const Slot& slot) { return slot.value == low.value && slot.offset > 0; };
  return std::ranges::find_if(first_.slots, is_high) - first_.slots.begin();
}

State PixelSums::carry(const State& first) const {
  if (is_exact() && first_.types == second_.types) return first;
  if (is_exact()) {
    Values sums = unpack(first_, first);
    for (int channel = 0; channel < channels_; ++channel) {
      if (stowaway(channel)) sums[channel] = first[first_.slots[channel].value];
    }
    return pack(second_, sums);
  }
  State second;
  for (const Value sum : first) second.push_back(sum * scale());
  return second;
}

Value PixelSums::integer_mean(Value sum) const {
  const Expr count = width_ * width_;
  const i64 levels = i64{1} << bits_of(dtype_);
  if (count.range().hi >= (i64{1} << 31) / levels) {
    const Value width = as_type(writer_.value(width_), sum.type());
    return rounded_quotient(sum, width * width);
  }
  const i64 most = levels * count.range().hi;
  if (const auto known = count.constant()) {
    // One multiplication leaves the mean in the top bits, if its error cannot reach the next integer.
    const int shift = 32 - bits_of(dtype_);
    const i64 factor = ceil_div(i64{1} << shift, *known);
    if (most * (factor * *known - (i64{1} << shift)) < i64{1} << shift) {
      return (sum * writer_.word(factor) + writer_.word(*known / 2 * factor)) >> shift;
    }
  }
  return writer_.value(writer_.bind(sum + writer_.value(count / 2), {0, most}) / count);
}

Values PixelSums::finish(const State& second) const {
  Values sums = unpack(second_, second);
  for (int channel = 0; channel < channels_; ++channel) {
    if (const auto high = stowaway(channel)) sums[channel] = sums[channel] - (sums[*high] << 16);
  }
  const Value weight = sums.back();
  Values pixel;
  for (int channel = 0; channel < channels_; ++channel) {
    const Value sum = sums[channel];
    if (is_exact()) {
      // Where the weight is 0, so is the sum.
      pixel.push_back(is_weighted(channel)
                          ? rounded_quotient(sum, select(weight == 0, weight.like(1), weight))
                          : integer_mean(sum));
      continue;
    }
    const Value side = as_type(writer_.value(width_), Type::f32) * scale();
    const Value mean = is_weighted(channel) ? select(weight == 0, sum.like(0), ir::math::divide(sum, weight))
                                            : ir::math::divide(sum, side * side);
    pixel.push_back(ir::narrow(dtype_, mean));
  }
  return pixel;
}

State add(const State& a, const State& b) {
  State sum;
  for (int i = 0; i < length(a); ++i) sum.push_back(a[i] + b[i]);
  return sum;
}

State subtract(const State& a, const State& b) {
  State difference;
  for (int i = 0; i < length(a); ++i) difference.push_back(a[i] - b[i]);
  return difference;
}

State times(const State& state, Value count) {
  State product;
  for (const Value value : state) product.push_back(value * as_type(count, value.type()));
  return product;
}

std::vector<State> window_sums(const std::vector<State>& terms, i64 width, bool exact) {
  const i64 count = length(terms) - width + 1;
  std::vector<State> sums(count);
  // Each block of `width` terms is summed from its end; a window is such a suffix and a prefix of the next.
  for (i64 block = 0; block < (exact ? 1 : count); block += width) {
    State suffix;
    for (i64 i = block + width - 1; i >= block; --i) {
      suffix = suffix.empty() ? terms[i] : add(suffix, terms[i]);
      if (i < count) sums[i] = suffix;
    }
    State prefix;
    for (i64 i = block + 1; i < std::min(block + width, count); ++i) {
      prefix = prefix.empty() ? terms[i + width - 1] : add(prefix, terms[i + width - 1]);
      sums[i] = add(sums[i], prefix);
    }
  }
  for (i64 i = 1; exact && i < count; ++i) {
    sums[i] = subtract(add(sums[i - 1], terms[i + width - 1]), terms[i - 1]);
  }
  return sums;
}

}  // namespace tensel::schedule
