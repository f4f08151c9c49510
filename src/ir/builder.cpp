// The kernel builder.
#include "ir/builder.h"

#include "ir/fold.h"

namespace tensel::ir {

Type Value::type() const { return builder->definition(*this).type; }

std::optional<u64> Value::constant() const {
  const Instruction& instruction = builder->definition(*this);
  return instruction.op == Op::constant ? std::optional(instruction.immediate) : std::nullopt;
}

Value Value::like(double number) const {
  if (type() == Type::f32) return like_bits(std::bit_cast<u32>(static_cast<float>(number)));
  if (type() == Type::f64) return like_bits(std::bit_cast<u64>(number));
  return like_bits(static_cast<u64>(static_cast<i64>(number)));
}

Value Value::like_bits(u64 bits) const { return builder->constant(type(), bits); }

Local::Local(Value initial) : slot_(initial.builder->emit(Op::variable, initial.type())) { set(initial); }
Value Local::get() const { return apply(Op::get, slot_); }
void Local::set(Value value) const { slot_.builder->emit(Op::set, Type::none, {slot_, value}); }

std::size_t Builder::Hash::operator()(const Instruction& instruction) const {
  u64 hash = mix(static_cast<u64>(instruction.op), instruction.immediate);
  for (const Id operand : instruction.operands()) hash = mix(hash, static_cast<u64>(operand));
  return hash;
}

Value Builder::emit(Op op, Type type, std::span<const Value> operands, u64 immediate) {
  if (const std::optional<Value> folded = fold(op, type, operands)) return *folded;
  Instruction instruction{op, type, 0, {}, immediate};
  for (const Value operand : operands) instruction.slots.at(instruction.count++) = operand.id;
  const Id id = length(kernel_.code);
  if (info(op).effect == Effect::pure) {
    const auto [entry, added] = known_.try_emplace(instruction, id);
    if (!added) return {this, entry->second};
  }
  track_regions(op);
  kernel_.code.push_back(instruction);
  return {this, id};
}

void Builder::forget(Id first) {
  for (Id id = first; id < length(kernel_.code); ++id) known_.erase(kernel_.code[id]);
}

void Builder::rewind(Id id) {
  forget(id);
  kernel_.code.resize(id);
}

void Builder::track_regions(Op op) {
  if (closes_region(op)) {
    forget(regions_.back());
    regions_.pop_back();
  }
  if (opens_region(op)) regions_.push_back(length(kernel_.code));
}

Value Builder::constant(Type type, u64 bits) { return emit(Op::constant, type, {}, bits & all_ones(type)); }

Values Builder::load(BufferAccess access, Value index) {
  const Value loaded = emit(Op::load, Type::u32, {index}, access.encode());
  if (access.bytes <= 4) return {loaded};
  Values words;
  for (int i = 0; i < access.bytes / 4; ++i) words.push_back(emit(Op::word, Type::u32, {loaded}, i));
  return words;
}

void Builder::store(BufferAccess access, Value index, const Values& words) {
  Values operands{index};
  operands.append_range(words);
  emit(Op::store, Type::none, operands, access.encode());
}

int Builder::allocate_shared(i64 words) {
  // A base that is a multiple of 16 bytes lets the driver widen neighbouring accesses.
  const i64 base = round_up(kernel_.shared_words, 4);
  kernel_.shared_words = static_cast<int>(base + words);
  return static_cast<int>(base);
}

void Builder::when(Value condition, const Body& then, const Body& otherwise) {
  if (const auto known = condition.constant()) {
    const Body& taken = *known != 0 ? then : otherwise;
    if (taken) taken();
    return;
  }
  emit(Op::begin_if, Type::none, {condition});
  then();
  if (otherwise) {
    emit(Op::begin_else, Type::none);
    otherwise();
  }
  emit(Op::end_if, Type::none);
}

void Builder::loop(const Body& body) {
  emit(Op::begin_loop, Type::none);
  body();
  emit(Op::end_loop, Type::none);
}

void Builder::leave_if(Value condition) {
  when(condition, [&] { emit(Op::leave, Type::none); });
}

void Builder::repeat(Value count, const std::function<void(Value)>& body) {
  if (count.constant() == 0) return;
  if (count.constant() == 1) {
    body(word(0));
    return;
  }
  const Local counter(word(0));
  loop([&] {
    const Value i = counter.get();
    leave_if(i >= count);
    body(i);
    counter.set(i + 1);
  });
}

Value apply(Op op, Value a) { return a.builder->emit(op, a.type(), {a}); }
Value apply(Op op, Value a, Value b) { return a.builder->emit(op, a.type(), {a, b}); }
Value convert(Op op, Type type, Value a) { return a.builder->emit(op, type, {a}); }
Value compare(Op op, Value a, Value b) { return a.builder->emit(op, Type::boolean, {a, b}); }
Value select(Value condition, Value a, Value b) {
  return a.builder->emit(Op::select, a.type(), {condition, a, b});
}
Value fma(Value a, Value b, Value c) { return a.builder->emit(Op::fma, a.type(), {a, b, c}); }

}  // namespace tensel::ir
