// The scans' operations, and states in locals and workgroup memory.
#include "schedule/combiner.h"

#include <cmath>

#include "core/fail.h"
#include "ir/scalar_float.h"
#include "ir/words.h"

namespace tensel::schedule {
namespace {

using graph::Combine;
using ir::Op;
using ir::math::FloatFormat;

// A float product is kept as a mantissa in [1, 2) and an exponent of its own. Otherwise the product of one
// part of a row could overflow although no prefix does, and [0, 2, 2, ...] would end in 0 * infinity.

/// Moves the exponent of x into `exponent`. Zeros, subnormals, infinities and NaN stay as they are.
State normalize(Value x, Value exponent) {
  const FloatFormat format(x);
  Values words = ir::to_words(x);
  const Value field = (words.back() >> format.shift) & (u64{2} * format.bias + 1);
  const Value moved = select(field - 1 < 2 * format.bias, field - format.bias, field.like(0));
  words.back() = words.back() - (moved << format.shift);
  return {ir::from_words(x.type(), words), exponent + moved};
}

Value clamp_signed(Value x, i64 limit) {
  return apply(Op::smax, apply(Op::smin, x, x.builder->word(limit)), x.builder->word(-limit));
}

}  // namespace

Combiner::Combiner(Writer& writer, Combine combine, DType dtype, bool exclusive)
    : writer_(writer), combine_(combine), dtype_(dtype), exclusive_(exclusive) {}

Value Combiner::neutral() const {
  // Adding +0 would turn a leading -0 into +0. An exclusive sum shows its identity, and that is +0.
  const bool negative_zero = combine_ == Combine::sum && is_float(dtype_) && !exclusive_;
  return ir::element_constant(writer_, dtype_,
                              to_bits(negative_zero ? -0.0 : identity_of(combine_, dtype_), dtype_));
}

State Combiner::lift(Value element) const {
  const Value x = ir::widen(dtype_, element);
  if (combine_ != Combine::product || !is_float(dtype_)) return {x};
  const int lift_bits = FloatFormat(x).mantissa_bits;
  const Value tiny = apply(Op::fabs, x) < 1;
  return normalize(select(tiny, x * std::ldexp(1.0, lift_bits), x),
                   select(tiny, writer_.word(-lift_bits), writer_.word(0)));
}

State Combiner::operator()(const State& earlier, const State& later) const {
  const Value combined = graph::scalar_op_of(combine_)->lower({dtype_, earlier[0], later[0]});
  if (earlier.size() == 1) return {combined};
  return normalize(combined, clamp_signed(earlier[1] + later[1], i64{1} << 29));
}

Value Combiner::finish(const State& state) const {
  if (state.size() == 1) return ir::narrow(dtype_, state[0]);
  return ir::narrow(dtype_,
                    ir::math::scale(state[0], clamp_signed(state[1], 2 * FloatFormat(state[0]).bias - 2)));
}

State select(Value condition, const State& a, const State& b) {
  State result;
  for (int i = 0; i < length(a); ++i) result.push_back(select(condition, a[i], b[i]));
  return result;
}

State joined(const std::vector<State>& states) {
  State all;
  for (const State& state : states) all.append_range(state);
  return all;
}

std::vector<State> in_groups(const Values& values, i64 size) {
  std::vector<State> groups;
  for (auto first = values.begin(); first != values.end(); first += size)
    groups.emplace_back(first, first + size);
  return groups;
}

Values to_words(const State& state) {
  Values words;
  for (const Value value : state) words.append_range(ir::to_words(value));
  return words;
}

State from_words(const State& like, const Values& words) {
  State state;
  std::span rest(words);
  for (const Value value : like) {
    state.push_back(ir::from_words(value.type(), rest));
    rest = rest.subspan(words_of(value.type()));
  }
  return state;
}

State LocalState::get() const {
  State state;
  for (const ir::Local& local : locals_) state.push_back(local.get());
  return state;
}

void LocalState::set(const State& state) const {
  for (int i = 0; i < length(state); ++i) locals_[i].set(state[i]);
}

std::vector<State> get_each(const std::vector<LocalState>& locals) {
  std::vector<State> states;
  for (const LocalState& local : locals) states.push_back(local.get());
  return states;
}

void set_each(const std::vector<LocalState>& locals, const std::vector<State>& states) {
  for (int i = 0; i < length(locals); ++i) locals[i].set(states[i]);
}

SharedStates::SharedStates(Writer& writer, const State& like, i64 count)
    : writer_(writer),
      like_(like),
      words_(length(to_words(like))),
      count_(count),
      base_(writer.allocate_shared(count * words_)) {}

void SharedStates::put(const Expr& index, const State& state) const {
  const Values words = to_words(state);
  for (int i = 0; i < words_; ++i) writer_.shared_store(writer_.value(index + base_ + i * count_), words[i]);
}

State SharedStates::get(const Expr& index) const {
  Values words;
  for (int i = 0; i < words_; ++i)
    words.push_back(writer_.shared_load(writer_.value(index + base_ + i * count_)));
  return from_words(like_, words);
}

}  // namespace tensel::schedule
