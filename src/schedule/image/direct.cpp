// A mixing in which each output sums its own window.
#include "schedule/image/pass.h"

namespace tensel::schedule {
namespace {

// Enough loads in flight to hide their latency.
constexpr i64 usual_unroll = 8;
// A window of known size is unrolled whole up to this many products, so that neighbours share their loads.
constexpr i64 most_unrolled_products = 256;

// A fragment makes up to 32 sums, and a driver's time to compile grows far faster than their unrolled terms.
constexpr i64 most_looped_products = 32;

Expr terms_of(const Pass& pass) {
  Expr terms = 1;
  for (const int axis : pass.mixed_axes()) terms = terms * pass.taps.at(axis)->count();
  return terms;
}

i64 unroll_for(const Expr& terms, i64 sums, const Target& target) {
  if (terms.constant() && *terms.constant() * sums <= most_unrolled_products) return *terms.constant();
  if (!target.gathers()) return usual_unroll;
  const i64 within_budget = ceil_div(terms.range().hi * usual_unroll, most_window_terms);
  return std::min(std::max({most_looped_products / sums, within_budget, i64{1}}), usual_unroll);
}

}  // namespace

std::vector<Taps::Tap> taps_at(const Points& points, int axis, const Expr& k) {
  std::vector<Taps::Tap> taps;
  for (const Point& point : points) taps.push_back({point.coordinates[axis], k, point.valid});
  return taps;
}

Order Pass::mixed_axes() const {
  Order axes;
  for (const int axis : {column_axis, row_axis}) {
    if (taps.at(axis) != nullptr) axes.push_back(axis);
  }
  return axes;
}

Value add_weighted(const Pass& pass, Value sum, Value weight, Value term, Value skipped) {
  const Value added = fma(weight, term, sum);
  return pass.has_specials ? select(skipped, sum, added) : added;
}

Values sum_windows(Writer& writer, const Pass& pass, const Points& points, const Order& axes, i64 unroll) {
  std::vector<Expr> counts;
  std::vector<std::vector<Expr>> starts;
  for (const int axis : axes) {
    counts.push_back(pass.taps.at(axis)->count());
    starts.push_back(pass.taps.at(axis)->starts(writer, taps_at(points, axis, 0)));
  }
  const auto add_term = [&](const Expr& number, const Predicate& live, Values sums) {
    const std::vector<Expr> k = split_digits(number, counts);
    Points at = points;
    Values weights(points.size(), real(writer, 1));
    Values skipped(points.size(), ~writer.holds(live));
    for (int a = 0; a < length(axes); ++a) {
      const Taps& taps = *pass.taps.at(axes[a]);
      const Values own = taps.weights(writer, taps_at(points, axes[a], k[a]));
      for (int i = 0; i < length(points); ++i) {
        at[i].coordinates[axes[a]] = starts[a][i] + k[a];
        weights[i] = a == 0 ? own[i] : weights[i] * own[i];
        if (!taps.slides()) skipped[i] = skipped[i] | (own[i] == 0);
      }
    }
    if (pass.joint != nullptr) {
      const Value weight = Hooks(writer, *pass.joint).load({{{k[1], k[0]}, live}}).front();
      weights.assign(points.size(), select(writer.holds(live), weight, weight.like(0)));
    }
    const Values terms = pass.format.load(writer, *pass.from, at, pass.mixed_axes());
    for (int i = 0; i < length(points); ++i)
      sums[i] = add_weighted(pass, sums[i], weights[i], terms[i], skipped[i]);
    return sums;
  };
  return sum_terms(writer, product(counts), length(points), unroll, add_term);
}

Stage write_direct(const Pass& pass, const Target& target) {
  const auto make = [&](Writer& writer, const Points& points) {
    const i64 unroll = unroll_for(terms_of(pass), length(points), target);
    return pass.format.finish(sum_windows(writer, pass, points, pass.mixed_axes(), unroll), pass.channels());
  };
  return write_elements(target, pass.name, *pass.to, pass.format.joins_channels(), make);
}

}  // namespace tensel::schedule
