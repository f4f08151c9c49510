// The states of sums, extremes, positions of extremes, variances and softmax.
#include "schedule/reduce/reducer.h"

#include <algorithm>
#include <utility>

#include "ir/scalar_float.h"
#include "ir/scalar_math.h"
#include "ir/words.h"

namespace tensel::schedule {
namespace {

using graph::Combine;

template <class T, class Join>
T join_pairwise(std::vector<T> items, const Join& join) {
  for (std::size_t gap = 1; gap < items.size(); gap *= 2) {
    for (std::size_t i = 0; i + gap < items.size(); i += 2 * gap) items[i] = join(items[i], items[i + gap]);
  }
  return items.front();
}

Value total_of(const Values& values) { return join_pairwise(values, std::plus()); }

/// A peak to subtract, which leaves a row of -infinity without a NaN.
Value finite_peak(Value peak) {
  return select(ir::is_infinite(peak) & ir::sign_bit(peak), peak.like(0), peak);
}

bool spreads(Combine combine) { return combine == Combine::deviation || combine == Combine::moments; }
bool finds(Combine combine) { return combine == Combine::argmax || combine == Combine::argmin; }

}  // namespace

Reducer::Reducer(Writer& writer, const Reduction& reduction, DType place_dtype)
    : writer_(writer),
      combine_(reduction.combine),
      dtype_(reduction.source.back().dtype),
      place_type_(ir::register_type(place_dtype)),
      plain_(writer, combine_, dtype_, true) {}

Value Reducer::row(std::string_view name, Value a, Value b) const {
  return ir::scalar_op(name).lower({dtype_, a, b});
}

/// An unsigned number that is greatest for the element that is sought. Zeros tie, and NaN beats all.
Value Reducer::rank_of(Value element) const {
  const Value x = ir::widen(dtype_, element);
  const Value bits = ir::from_words(bits_of(x.type()) == 64 ? ir::Type::u64 : ir::Type::u32, ir::to_words(x));
  const u64 sign = u64{1} << (bits_of(bits.type()) - 1);
  Value rank = is_signed(dtype_) ? bits ^ bits.like_bits(sign) : bits;
  if (is_float(dtype_)) rank = select(ir::sign_bit(x), -bits, bits | sign);
  if (combine_ == Combine::argmin) rank = ~rank;
  return is_float(dtype_) ? select(ir::is_nan(x), ~bits.like(0), rank) : rank;
}

State Reducer::identity() const {
  if (graph::scalar_op_of(combine_) != nullptr) return plain_.identity();
  const Value neutral = ir::widen(dtype_, plain_.neutral());
  if (finds(combine_)) return {rank_of(plain_.neutral()).like(0), writer_.constant(place_type_, ~u64{0})};
  // A count, a mean and the squared distances from it; or a peak and the exponentials below it.
  return spreads(combine_) ? State(3, neutral) : State{neutral, neutral.like(0)};
}

State Reducer::fold(const std::vector<Element>& elements) const {
  const auto each = [&](const auto& make) {
    std::vector<decltype(make(elements.front()))> made;
    for (const Element& element : elements) made.push_back(make(element));
    return made;
  };
  const auto value = [&](const Element& element) {
    return select(element.exists, element.value, plain_.neutral());
  };
  if (spreads(combine_)) {
    const Value zero = plain_.neutral();
    const Value count =
        total_of(each([&](const Element& e) { return select(e.exists, zero.like(1), zero); }));
    const Value mean = total_of(each(value)) / select(count == 0, count.like(1), count);
    const auto square = [&](const Element& e) {
      return select(e.exists, (e.value - mean) * (e.value - mean), zero);
    };
    return {count, mean, total_of(each(square))};
  }
  if (combine_ == Combine::exponentials) {
    const Value peak = join_pairwise(each(value), [&](Value a, Value b) { return row("maximum", a, b); });
    return {peak,
            total_of(each([&](const Element& e) { return ir::math::decay(value(e) - finite_peak(peak)); }))};
  }
  const auto lift = [&](const Element& e) {
    return finds(combine_) ? select(e.exists, {rank_of(e.value), e.place}, identity())
                           : plain_.lift(value(e));
  };
  return join_pairwise(each(lift), *this);
}

State Reducer::operator()(const State& a, const State& b) const {
  if (finds(combine_)) return select((b[0] > a[0]) | ((b[0] == a[0]) & (b[1] < a[1])), b, a);
  if (spreads(combine_)) {
    // Chan's update.
    const Value count = a[0] + b[0];
    const Value gap = b[1] - a[1];
    const Value shift = gap * (b[0] / select(count == 0, count.like(1), count));
    return select(a[0] == 0, b, {count, a[1] + shift, a[2] + b[2] + shift * (gap * a[0])});
  }
  if (combine_ == Combine::exponentials) {
    const Value peak = row("maximum", a[0], b[0]);
    const Value b_leads = a[0] < b[0];
    const Value factor = ir::math::decay(select(b_leads, a[0], b[0]) - finite_peak(peak));
    return {peak, select(b_leads, b[1], a[1]) + select(b_leads, a[1], b[1]) * factor};
  }
  return plain_(a, b);
}

Value Reducer::finish(const State& state) const {
  if (combine_ == Combine::moments) return ir::from_words(ir::Type::u64, to_words(State{state[1], state[2]}));
  if (combine_ == Combine::exponentials) {
    const Value total = select(ir::is_finite(state[0]), state[1], ir::math::nan_like(state[1]));
    return ir::from_words(ir::Type::u64, to_words(State{state[0], total}));
  }
  return graph::scalar_op_of(combine_) != nullptr ? plain_.finish(state) : state.back();
}

Reducers::Reducers(Writer& writer, const Problem& problem, const ReduceFamily& family, int first)
    : writer_(writer), problem_(problem), family_(family), first_(first) {
  const auto waits = [&](const Step& step) {
    return step.kind == Step::Kind::computed && std::cmp_greater_equal(step.immediate, first);
  };
  for (const Reduction& reduction : std::span(family.reductions).subspan(first)) {
    if (std::ranges::any_of(reduction.source, waits)) break;
    starts_.push_back(starts_.back() +
                      length(reducers_.emplace_back(writer, reduction, family.place_dtype).identity()));
  }
}

State Reducers::part(const State& state, int k) const {
  return {state.begin() + starts_[k], state.begin() + starts_[k + 1]};
}

State Reducers::identity() const {
  State state;
  for (const Reducer& reducer : reducers_) state.append_range(reducer.identity());
  return state;
}

std::vector<State> Reducers::fold(Hooks& hooks, const Points& points, const std::vector<int>& rows,
                                  const std::vector<Values>& known) const {
  std::vector<State> states(std::ranges::max(rows) + 1);
  for (int k = 0; k < count(); ++k) {
    const Reduction& reduction = family_.reductions[first_ + k];
    const Values values = hooks.evaluate(reduction.source, points, known);
    std::vector<std::vector<Reducer::Element>> elements(states.size());
    for (int i = 0; i < length(points); ++i) {
      const Expr place =
          finds(reduction.combine) ? problem_.indices[family_.place].substitute(points[i].coordinates) : 0;
      elements[rows[i]].push_back(
          {values[i], hooks.exists(points[i]), writer_.value(place, ir::register_type(family_.place_dtype))});
    }
    for (int row = 0; row < length(states); ++row) states[row].append_range(reducers_[k].fold(elements[row]));
  }
  return states;
}

State Reducers::operator()(const State& a, const State& b) const {
  State state;
  for (int k = 0; k < count(); ++k) state.append_range(reducers_[k](part(a, k), part(b, k)));
  return state;
}

State Reducers::operator()(std::vector<State> states) const {
  return join_pairwise(std::move(states), *this);
}

std::vector<Values> Reducers::finish(const std::vector<State>& states) const {
  std::vector<Values> results(count());
  for (int k = 0; k < count(); ++k) {
    for (const State& state : states) results[k].push_back(reducers_[k].finish(part(state, k)));
  }
  return results;
}

const Access& leading_access(const Problem& problem, const ReduceFamily& family) {
  const Shape limits = problem.limits();
  const Access* lead = &problem.output;
  double most = 0;
  for (const Reduction& reduction : family.reductions) {
    for (const Step& step : reduction.source) {
      if (step.kind != Step::Kind::load && step.kind != Step::Kind::gather) continue;
      const Access& access = problem.loads[step.immediate];
      double bytes = size_of(access.dtype);
      for (const int axis : access.order) bytes *= static_cast<double>(limits[axis]);
      if (bytes > most) std::tie(most, lead) = std::pair(bytes, &access);
    }
  }
  return *lead;
}

}  // namespace tensel::schedule
