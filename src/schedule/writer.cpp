// Lowers index expressions to IR.
#include "schedule/writer.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/containers.h"
#include "core/fail.h"
#include "ir/passes.h"
#include "ir/words.h"

namespace tensel::schedule {
namespace {

using index::Atom;
using ir::Op;
using ir::Type;

/// An index in `range` as another integer type.
Value resized(Value index, index::Range range, Type type) {
  if (index.type() == type) return index;
  if (type == Type::u32) return ir::low_word(index);
  return range.lo >= 0 ? ir::zero_extend(index, type) : ir::sign_extend(index, type);
}

/// For an `x` from 0 to `most`. GPUs have no 64-bit division, so this takes two of 32 bits where they
/// suffice.
Value divide_by_constant(Value x, i64 most, i64 divisor) {
  const int spare = std::max(static_cast<int>(std::bit_width(static_cast<u64>(most))) - 32, 0);
  if (x.type() == Type::u32 || divisor > i64{UINT32_MAX} >> spare) return x / x.like_bits(divisor);
  const Value upper = ir::low_word(x >> spare);
  const Value by = upper.like_bits(divisor);
  const Value first = ir::zero_extend(upper / by, Type::u64);
  if (spare == 0) return first;
  const Value rest = (upper - upper / by * by) << spare | (ir::low_word(x) & ((u64{1} << spare) - 1));
  return first << spare | ir::zero_extend(rest / by, Type::u64);
}

Value signed_min(Value a, Value b) {
  return a.type() == Type::u32 ? apply(Op::smin, a, b) : select(signed_less(a, b), a, b);
}

}  // namespace

Value signed_max(Value a, Value b) {
  return a.type() == Type::u32 ? apply(Op::smax, a, b) : select(signed_less(a, b), b, a);
}

Writer::Writer(const Target& target, std::string name, i64 threads) : Builder(target), threads_(threads) {
  kernel().name = std::move(name);
  kernel().workgroup_size = static_cast<int>(threads);
  thread_ = bind(emit(Op::local_id, ir::Type::u32), {0, threads - 1});
}

Expr Writer::launch(const Expr& count) {
  require_narrow(count.range());
  const i64 most = std::min(count.range().hi, largest_index);
  Value group = emit(Op::group_id, ir::Type::u32);
  groups_ = {count, 1};
  if (count.constant().value_or(largest_index) > target().max_groups) {
    groups_[1] = max(ceil_div(count, target().max_groups), 1);
    groups_[0] = ceil_div(count, groups_[1]);
    // Symbols whose ranges fit one row get the same kernel as those that do not.
    const auto launched = [&](const Expr& size) { return parameter({Parameter::Kind::value, size}); };
    group = group + emit(Op::group_id, ir::Type::u32, {}, 1) * launched(groups_[0]);
    return_if(group >= value(count));
  }
  return bind(group, {0, most - 1});
}

void Writer::return_if(Value condition) {
  when(condition, [&] { emit(Op::finish, Type::none); });
}

Expr Writer::bind(Value value, index::Range range) {
  if (value.type() == Type::u32) require_narrow(range);
  variables_.push_back(value);
  return Expr::variable(length(variables_) - 1, range);
}

Coordinates Writer::bind_digits(const Expr& flat, const std::vector<Expr>& extents, const Order& order) {
  std::vector<Expr> radices;
  for (const int axis : order) {
    if (extents[axis] != 1) radices.push_back(extents[axis]);
  }
  const std::vector<Expr> digits = split_digits(flat, radices);
  Coordinates coordinates(extents.size());
  auto digit = digits.begin();
  for (const int axis : order) {
    if (extents[axis] == 1) continue;
    coordinates[axis] = digits.size() == 1 ? *digit : bind(position(*digit), digit->range());
    ++digit;
  }
  return coordinates;
}

Value Writer::parameter(const Parameter& parameter) {
  return emit(Op::parameter, ir::Type::u32, {}, find_or_add(parameters_, parameter));
}

Type Writer::type_for(index::Range a, index::Range b) const {
  const bool is_wide =
      target().wide_indices && std::max({-a.lo, a.hi, -b.lo, b.hi}) > target().narrow_elements;
  return is_wide ? Type::u64 : Type::u32;
}

void Writer::require_narrow(index::Range range) {
  const i64 reach = std::max(-range.lo, range.hi);
  if (!target().wide_indices || reach <= largest_index) return;
  fail<MemoryError>("{}: a count or a place of up to {} is past this kernel's limit of {}; work in parts",
                    kernel().name, reach, largest_index);
}

Value Writer::divide(const Expr& dividend, const Expr& divisor) {
  const Type type = type_for(dividend.range(), divisor.range());
  const Value x = value(dividend, type);
  const auto constant = divisor.constant();
  const bool non_negative = dividend.range().lo >= 0;
  if (constant && is_pow2(*constant))
    return apply(non_negative ? Op::shr : Op::sar, x, word(ceil_log2(*constant)));
  // Rounding down: for a negative x, x / d is ~(~x / d).
  const Value sign = non_negative ? x.like(0) : shift_right_signed(x, bits_of(type) - 1);
  const i64 most = std::max(dividend.range().hi, ~dividend.range().lo);
  if (constant) return divide_by_constant(x ^ sign, most, *constant) ^ sign;
  if (type == Type::u64) return ((x ^ sign) / value(divisor, type)) ^ sign;
  const Value product =
      apply(Op::mul_high, (x ^ sign) << 1, parameter({Parameter::Kind::reciprocal, divisor}));
  return (product >> parameter({Parameter::Kind::reciprocal_shift, divisor})) ^ sign;
}

Value Writer::value(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::variable: return variables_[atom.id];
    case Atom::Kind::div: return divide(atom.a, atom.b);
    case Atom::Kind::mod:
    case Atom::Kind::min:
    case Atom::Kind::max: break;
    case Atom::Kind::symbol: unreachable();
  }
  const Type type = type_for(atom.a.range(), atom.b.range());
  const Value a = value(atom.a, type);
  const Value b = value(atom.b, type);
  if (atom.kind == Atom::Kind::min) return signed_min(a, b);
  if (atom.kind == Atom::Kind::max) return signed_max(a, b);
  if (is_pow2(atom.b.constant().value_or(0))) return a & (b - 1);
  return a - divide(atom.a, atom.b) * b;
}

Value Writer::value(const index::Term& term, Type type) {
  Expr uniform = 1;
  const Value one = constant(type, 1);
  Value product = one;
  for (const index::AtomPtr& factor : term.factors) {
    if (factor->uniform) {
      uniform = uniform * Expr::of(factor);
    } else {
      product = product * resized(value(*factor), factor->range, type);
    }
  }
  if (type == Type::u64) require_narrow(uniform.range());
  const Value scale =
      uniform.constant() ? one : resized(parameter({Parameter::Kind::value, uniform}), uniform.range(), type);
  return product * (scale * constant(type, term.coefficient));
}

Value Writer::value(const Expr& expr, Type type) {
  // The lanes of one invocation differ in their uniform terms. Those go last, so that the rest is shared.
  Value total = constant(type, 0);
  for (const bool uniform : {false, true}) {
    for (const index::Term& term : expr.terms()) {
      const auto is_uniform = [](const index::AtomPtr& factor) { return factor->uniform; };
      if (std::ranges::all_of(term.factors, is_uniform) != uniform) continue;
      total = term.coefficient < 0 ? total - value(index::Term{-term.coefficient, term.factors}, type)
                                   : total + value(term, type);
    }
  }
  return expr.offset() < 0 ? total - constant(type, -expr.offset()) : total + constant(type, expr.offset());
}

Value Writer::value(const Expr& expr) {
  require_narrow(expr.range());
  return value(expr, Type::u32);
}

Value Writer::is_below(const Expr& a, const Expr& b) {
  const Type type = type_for(a.range(), b.range());
  return value(a, type) < value(b, type);
}

Value Writer::holds(const Predicate& predicate) {
  Value all = truth(true);
  for (const Expr& margin : predicate.margins()) {
    const i64 least = -margin.offset() - 1;
    const Type type = type_for(margin.without_offset().range(), {least, least});
    all = all & signed_less(constant(type, least), value(margin.without_offset(), type));
  }
  return all;
}

void Writer::each_where(const std::vector<Predicate>& predicates, const std::function<void(int)>& body) {
  for (int first = 0, end = 0; first < length(predicates); first = end) {
    while (end < length(predicates) && predicates[end].margins() == predicates[first].margins()) ++end;
    when(holds(predicates[first]), [&] {
      for (int i = first; i < end; ++i) body(i);
    });
  }
}

Value Writer::scalar(int number, DType dtype) {
  Values words{parameter({Parameter::Kind::scalar_low, number})};
  if (size_of(dtype) == 8) words.push_back(parameter({Parameter::Kind::scalar_high, number}));
  return ir::unpack_element(dtype, words);
}

int Writer::buffer(int slot, std::string_view name, bool written) {
  const int number = find_or_add(slots_, slot);
  if (number == length(kernel().buffers)) kernel().buffers.push_back({std::string(name), written});
  return number;
}

void Writer::reuse_shared_memory(const Body& body) {
  barrier();
  const int before = std::exchange(kernel().shared_words, 0);
  body();
  kernel().shared_words = std::max(kernel().shared_words, before);
}

Stage Writer::finish() {
  ir::Kernel done = remove_dead_code(std::move(kernel()));
  std::vector<Parameter> used;
  for (ir::Instruction& instruction : done.code) {
    if (instruction.op == Op::parameter)
      instruction.immediate = find_or_add(used, parameters_[instruction.immediate]);
  }
  done.parameter_words = length(used);
  const Digest digest = digest_of(done);
  const std::string name = done.name;
  return {{std::move(done), name}, digest, slots_, std::move(used), groups_};
}

void share_numbers(Writer& writer, i64 count, const std::function<void(const Expr&)>& body) {
  for (i64 first = 0; first < count; first += writer.threads()) {
    Predicate inside;
    inside.require_below(writer.thread() + first, count);
    writer.when(writer.holds(inside), [&] { body(writer.thread() + first); });
  }
}

}  // namespace tensel::schedule
