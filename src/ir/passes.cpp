// The order of the passes, and the small ones.
#include "ir/passes.h"

#include <algorithm>

#include "ir/scalar_math.h"
#include "ir/words.h"

namespace tensel::ir {
namespace {

std::optional<Value> widen_if_lacking(Builder& builder, const Instruction& instruction,
                                      const Values& operands) {
  const auto [buffer, bytes] = instruction.access();
  const bool lacking =
      (bytes == 1 && !builder.target().storage8) || (bytes == 2 && !builder.target().storage16);
  if (!accesses_buffer(instruction.op) || !lacking) return std::nullopt;
  const BufferAccess whole{buffer, 4};
  const Value address = operands[0] * bytes;
  const Value shift = (low_word(address) & 3) << 3;
  const Value mask = builder.word((1 << 8 * bytes) - 1);
  if (instruction.op == Op::load) return (builder.load(whole, address >> 2).front() >> shift) & mask;
  // Other invocations may own the word's other bytes, and atomics leave those alone.
  builder.emit(Op::atomic_and, Type::u32, {address >> 2, ~(mask << shift)}, whole.encode());
  return builder.emit(Op::atomic_or, Type::u32, {address >> 2, (operands[1] & mask) << shift},
                      whole.encode());
}

/// SwiftShader shifts each lane on its own, but multiplies all at once. A GPU's driver turns this back.
std::optional<Value> multiply_for_shift(Builder& /*builder*/, const Instruction& instruction,
                                        const Values& operands) {
  if (instruction.op != Op::shl || instruction.type != Type::u32) return std::nullopt;
  const u64 count = operands[1].constant().value_or(32);
  if (count >= 32) return std::nullopt;
  return operands[0] * operands[0].like_bits(u64{1} << count);
}

bool rounds_double(const Instruction& instruction) {
  return instruction.type == Type::f64 && (instruction.op == Op::trunc || instruction.op == Op::round_even);
}

/// On a processor without AVX-512, Mesa 22's software driver gets both wrong in 64 bits, and `floor` right.
std::optional<Value> round_by_floor(Builder& /*builder*/, const Instruction& instruction,
                                    const Values& operands) {
  if (!rounds_double(instruction)) return std::nullopt;
  const Value size = apply(Op::fabs, operands[0]);
  const Value below = apply(Op::floor, size);
  if (instruction.op == Op::trunc) return math::copysign(below, operands[0]);
  const Value is_odd = apply(Op::floor, below * 0.5) * 2 != below;
  const Value goes_up = (size - below > 0.5) | ((size - below == 0.5) & is_odd);
  return math::copysign(select(goes_up, below + 1, below), operands[0]);
}

}  // namespace

Kernel remove_dead_code(Kernel kernel) {
  std::vector<bool> live(kernel.code.size());
  for (Id id = length(kernel.code) - 1; id >= 0; --id) {
    live[id] = live[id] || info(kernel.code[id].op).effect == Effect::writes;
    if (!live[id]) continue;
    for (const Id operand : kernel.code[id].operands()) live[operand] = true;
  }
  std::vector<Id> moved(kernel.code.size());
  Id kept = 0;
  for (Id id = 0; id < length(kernel.code); ++id) {
    if (!live[id]) continue;
    Instruction instruction = kernel.code[id];
    for (int i = 0; i < instruction.count; ++i) instruction.slots.at(i) = moved[instruction.slots.at(i)];
    moved[id] = kept;
    kernel.code[kept++] = instruction;
  }
  kernel.code.resize(kept);
  return kernel;
}

Kernel rewrite(const Kernel& kernel, const Target& target, const Rule& rule) {
  Builder builder(target);
  builder.kernel() = kernel;
  builder.kernel().code.clear();
  Values results;
  for (const Instruction& instruction : kernel.code) {
    Values operands;
    for (const Id operand : instruction.operands()) operands.push_back(results[operand]);
    const std::optional<Value> replaced = rule(builder, instruction, operands);
    results.push_back(replaced
                          ? *replaced
                          : builder.emit(instruction.op, instruction.type, operands, instruction.immediate));
  }
  return std::move(builder.kernel());
}

Kernel widen_narrow_accesses(const Kernel& kernel, const Target& target) {
  return rewrite(kernel, target, widen_if_lacking);
}

ValidKernel lower_for(const ValidKernel& kernel, const Target& target) {
  ValidKernel result = kernel;
  if (std::ranges::any_of(result->code, rounds_double))
    result = ValidKernel(rewrite(*result, target, round_by_floor), "round_by_floor");
  if (!target.storage8 || !target.storage16) {
    result = ValidKernel(widen_narrow_accesses(*result, target), "widen_narrow_accesses");
  }
  if (!target.int64) result = ValidKernel(split_wide_integers(*result, target), "split_wide_integers");
  if (target.in_browser)
    result = ValidKernel(rewrite(*result, target, multiply_for_shift), "multiply_for_shift");
  // Last, because every rewrite leaves unused values behind.
  return {remove_dead_code(*result), "remove_dead_code"};
}

}  // namespace tensel::ir
