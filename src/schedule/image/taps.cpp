// Windows and their weights.
#include "schedule/image/taps.h"

#include <cmath>
#include <numbers>

#include "core/containers.h"
#include "ir/scalar_math.h"
#include "schedule/gather/texel.h"

namespace tensel::schedule {
namespace {

using ir::Op;
using ir::Type;

const double gaussian_peak = 1 / std::sqrt(2 * std::numbers::pi);

Value clamp_signed(Value x, Value low, Value high) { return apply(Op::smax, apply(Op::smin, x, high), low); }

/// sin(pi x) / (pi x) for x >= 0, which is exactly 0 at whole numbers.
Value sinc(Value x) {
  const Value whole = apply(Op::round_even, x);
  const Value sine = ir::math::sin((x - whole) * std::numbers::pi);
  const Value odd = (convert(Op::to_unsigned, Type::u32, whole) & 1) != 0;
  return select(x == 0, x.like(1), select(odd, -sine, sine) / (x * std::numbers::pi));
}

/// The sum of a sampled Gaussian's weights below `x`, which lies midway between two samples `spacing` apart.
/// It is the integral, with the first correction of the Euler-Maclaurin formula.
Value gaussian_below(Value x, Value spacing) {
  const Value integral = (ir::math::erf(x * (1 / std::numbers::sqrt2)) + 1) * 0.5;
  return integral + interpolate(Interpolant::gaussian, 0, x) * x * spacing * spacing * (1.0 / 24);
}

}  // namespace

Value interpolate(Interpolant interpolant, double cubic, Value distance) {
  const Value x = apply(Op::fabs, distance);
  switch (interpolant) {
    case Interpolant::nearest: break;
    case Interpolant::linear: return x.like(1) - x;
    case Interpolant::cubic:
      return (x - 1) * select(x < 1, (x * (cubic + 2) - 1) * x - 1, (x - 2) * (x - 2) * cubic);
    case Interpolant::lanczos: return sinc(x) * sinc(x * (1.0 / 3));
    case Interpolant::gaussian: return ir::math::exp(x * x * -0.5) * gaussian_peak;
  }
  return x.like(1);
}

Taps::Taps(const Mixing& mixing, bool stretched, std::span<const Expr> numbers, Expr extent, Expr outputs)
    : mixing_(&mixing),
      step_(numbers[0]),
      offset_(numbers[1]),
      divisor_(max(numbers[2], 1)),
      width_(stretched ? max(numbers[3], divisor_) : divisor_),
      extent_(std::move(extent)),
      outputs_(std::move(outputs)) {
  const i64 diameter = 2 * reach_of(mixing.interpolant);
  reached_ = stretched ? clamp(ceil_div(width_ * diameter, divisor_), 1, largest_sampling_term * diameter)
                       : Expr(std::max<i64>(diameter, 1));
  count_ = min(mixing_->stays_inside() ? min(reached_, extent_) : reached_, most_window_terms);
}

Expr Taps::span_of(i64 outputs) const {
  const Expr span = ceil_div(step_ * (outputs - 1), divisor_) + count_;
  return !slides() && mixing_->stays_inside() ? min(span, extent_) : span;
}

Expr Taps::outputs_within(i64 span) const { return (span - count_) * divisor_ / max(step_, 1) + 1; }

double Taps::stride() const {
  return static_cast<double>(step_.range().hi) / static_cast<double>(divisor_.range().hi);
}

/// The numerator may need 64 bits. An estimate of the quotient leaves a remainder that 32 bits can correct.
Taps::Place Taps::place_of(Writer& writer, const Expr& output) const {
  const i64 reach = reach_of(mixing_->interpolant);
  const Expr first = reach > 0 ? offset_ - width_ * reach + divisor_ : offset_;
  const Value i = writer.value(output);
  const Value divisor = writer.value(divisor_);
  const Expr fraction = step_ % divisor_ * (i64{1} << 32) / divisor_;
  const Value estimate = apply(Op::mul_high, i, writer.value(fraction, ir::Type::u32));
  const Value rest = i * writer.value(step_ % divisor_) + writer.value(first % divisor_) - estimate * divisor;
  const Expr excess = writer.bind(rest, {-largest_sampling_term, 3 * largest_sampling_term});
  return {i * writer.value(step_ / divisor_) + estimate + writer.value(first / divisor_ + excess / divisor_),
          writer.value(excess % divisor_)};
}

Value Taps::start_of(Writer& writer, const Place& place) const {
  return mixing_->stays_inside() ? clamp_signed(place.start, writer.word(0), writer.value(extent_ - count_))
                                 : place.start;
}

Value Taps::weight_at(Writer& writer, const Place& place, Value position) const {
  const Value reach = writer.value(width_ * reach_of(mixing_->interpolant));
  const Value k = clamp_signed(position - place.start, writer.word(-1), writer.value(reached_));
  const Value distance = (k + 1) * writer.value(divisor_) - place.remainder - reach;
  const Value x = ir::math::divide(real(distance), real(writer.value(width_)));
  Value held = signed_less(-reach, distance) & signed_less(distance, reach);
  if (!mixing_->edge) held = held & (position < writer.value(extent_));
  const Value weight = select(held, interpolate(mixing_->interpolant, mixing_->cubic, x), x.like(0));
  if (!mixing_->stays_inside() || mixing_->edge != Edge::clamp) return weight;

  // An end stands for all that lies past it too.
  const Value spacing = spacing_of(writer);
  const Value is_first = position == 0;
  const Value is_last = position == writer.value(extent_ - 1);
  const Value tail = gaussian_below(select(is_first, x, -x) + spacing * 0.5, spacing);
  const Value end = select(is_first & is_last, x.like(1), select(tail > 1e-6, tail, x.like(0)));
  return select(is_first | is_last, end / spacing, weight);
}

/// How far apart the source's elements are, in widths.
Value Taps::spacing_of(Writer& writer) const {
  return ir::math::divide(real(writer.value(divisor_)), real(writer.value(width_)));
}

/// What makes each window's weights add up to 1. They share one loop, as a driver may have one budget for
/// all.
Values Taps::scales_of(Writer& writer, const std::vector<Place>& places) const {
  if (mixing_->interpolant == Interpolant::gaussian) return Values(places.size(), spacing_of(writer));
  const auto add_weights = [&](const Expr& k, const Predicate& /*live*/, Values sums) {
    for (int i = 0; i < length(places); ++i)
      sums[i] = sums[i] + weight_at(writer, places[i], places[i].start + writer.value(k));
    return sums;
  };
  const i64 unroll = is_computed_ ? 2 : ceil_div(count_.range().hi * 8, most_window_terms);
  Values scales = sum_terms(writer, count_, length(places), unroll, add_weights);
  for (Value& total : scales) total = select(total == 0, total, ir::math::divide(total.like(1), total));
  return scales;
}

/// The positions are in one row of this axis's table.
Values Taps::entries(Writer& writer, const std::vector<Expr>& positions) const {
  const Value row = writer.value((positions.front() - table_offset_) / pitch());
  std::vector<Place> places;
  for (const Expr& position : positions)
    places.push_back(place_of(writer, (position - table_offset_) % pitch()));
  const LocalState words(Values(positions.size(), writer.word(0)));
  const auto fill = [&](Value wanted, const std::function<Value(const Place&)>& make) {
    writer.when(wanted, [&] {
      Values made;
      for (const Place& place : places) made.push_back(make(place));
      words.set(made);
    });
  };
  fill(row == start_row, [&](const Place& place) { return start_of(writer, place); });
  writer.when(row == scale_row, [&] { words.set(to_words(scales_of(writer, places))); });
  fill(row >= weight_rows, [&](const Place& place) {
    return as_word(weight_at(writer, place, start_of(writer, place) + row - weight_rows));
  });
  return words.get();
}

void Taps::tabulate(Schedule& schedule, const Problem& whole, const Target& target,
                    const std::vector<Taps*>& axes) {
  const bool is_short = target.gathers() || prefers_gather(whole, target);
  std::vector<Taps*> tabulated;
  Expr words = 0;
  for (Taps* taps : axes) {
    taps->is_computed_ = is_short && taps->is_tabulated() && taps->reached_ == 2;
    if (!taps->is_tabulated()) continue;
    tabulated.push_back(taps);
    taps->table_offset_ = words;
    words = words + taps->pitch() * (taps->count_ + weight_rows);
  }
  if (tabulated.empty()) return;
  const Problem table = add_scratch(schedule, whole, {words}, DType::uint32);
  for (Taps* taps : tabulated) taps->table_slot_ = table.output.slot;
  const auto make = [&](Writer& writer, const Points& points) {
    std::vector<Expr> positions;
    for (const Point& point : points) positions.push_back(point.coordinates.front());
    if (tabulated.size() == 1) return tabulated.front()->entries(writer, positions);
    const LocalState made(Values(points.size(), writer.word(0)));
    writer.when(
        writer.value(positions.front()) < writer.value(tabulated.back()->table_offset_),
        [&] { made.set(tabulated.front()->entries(writer, positions)); },
        [&] { made.set(tabulated.back()->entries(writer, positions)); });
    return made.get();
  };
  schedule.stages.push_back(write_elements(target, "weights", table, false, make));
}

/// Without a row, the taps' weights.
Values Taps::look_up(Writer& writer, const std::vector<Tap>& taps, std::optional<TableRow> row) const {
  std::vector<Lane> lanes;
  for (const Tap& tap : taps) {
    lanes.push_back(
        {table_offset_ + (row ? Expr(*row) : tap.k + weight_rows) * pitch() + tap.output, tap.valid});
  }
  return load_lanes(writer, writer.buffer(table_slot_, "weights", false), DType::uint32, lanes);
}

std::vector<Expr> Taps::starts(Writer& writer, const std::vector<Tap>& taps) const {
  if (is_tabulated()) return bind_positions(writer, look_up(writer, taps, start_row));
  std::vector<Expr> outputs;
  std::vector<Expr> known;
  std::vector<Expr> starts;
  for (const Tap& tap : taps) {
    const int number = find_or_add(outputs, tap.output);
    if (number == length(known)) {
      known.push_back(slides() ? tap.output - count_ / 2
                               : bind_positions(writer, {place_of(writer, tap.output).start}).front());
    }
    starts.push_back(known[number]);
  }
  return starts;
}

Values Taps::weights(Writer& writer, const std::vector<Tap>& taps) const {
  std::vector<Tap> held = taps;
  Points points;
  for (Tap& tap : held) {
    if (slides()) tap.valid = {};
    tap.valid.require_non_negative(tap.k);
    tap.valid.require_below(tap.k, count_);
    points.push_back({{tap.k}, tap.valid});
  }
  Values weights(taps.size(), real(writer, each_));
  if (weights_ != nullptr) weights = Hooks(writer, *weights_).load(points);
  if (is_tabulated()) {
    const Values scales = look_up(writer, taps, scale_row);
    weights = look_up(writer, held, std::nullopt);
    for (int i = 0; i < length(taps); ++i) weights[i] = as_real(weights[i]) * as_real(scales[i]);
  }
  for (int i = 0; is_computed_ && i < length(taps); ++i) {
    const Place place = place_of(writer, taps[i].output);
    weights[i] =
        weight_at(writer, place, place.start + writer.value(taps[i].k)) * scales_of(writer, {place}).front();
  }
  for (int i = 0; i < length(taps); ++i)
    weights[i] = select(writer.holds(held[i].valid), weights[i], weights[i].like(0));
  return weights;
}

}  // namespace tensel::schedule
