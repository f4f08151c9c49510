// Builds kernels with operators and scoped regions, folding constants and sharing equal values as it goes.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "core/target.h"
#include "ir/kernel.h"

namespace tensel::ir {

class Builder;

/// The result of an instruction.
struct Value {
  Builder* builder = nullptr;
  Id id = -1;

  [[nodiscard]] Type type() const;
  /// The bits, if it is a constant.
  [[nodiscard]] std::optional<u64> constant() const;
  /// A constant of this value's type.
  [[nodiscard]] Value like(double number) const;
  [[nodiscard]] Value like_bits(u64 bits) const;
};

using Values = std::vector<Value>;

/// A mutable local.
class Local {
 public:
  explicit Local(Value initial);
  [[nodiscard]] Value get() const;
  void set(Value value) const;

 private:
  Value slot_;
};

class Builder {
 public:
  using Body = std::function<void()>;

  explicit Builder(const Target& target) : target_(target) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  [[nodiscard]] const Target& target() const { return target_; }
  /// The kernel so far. Its header is the caller's to fill in.
  Kernel& kernel() { return kernel_; }
  [[nodiscard]] const Instruction& definition(Value value) const { return kernel_.code[value.id]; }

  Value emit(Op op, Type type, std::span<const Value> operands, u64 immediate = 0);
  Value emit(Op op, Type type, std::initializer_list<Value> operands = {}, u64 immediate = 0) {
    return emit(op, type, std::span(operands.begin(), operands.size()), immediate);
  }

  Value constant(Type type, u64 bits);
  Value word(i64 bits) { return constant(Type::u32, static_cast<u64>(bits)); }
  Value truth(bool value) { return constant(Type::boolean, value ? 1 : 0); }

  /// The words at `index`, counted in units of the access's width.
  Values load(BufferAccess access, Value index);
  void store(BufferAccess access, Value index, const Values& words);

  /// Reserves workgroup memory and returns the index of its first word.
  int allocate_shared(i64 words);
  Value shared_load(Value index) { return emit(Op::shared_load, Type::u32, {index}); }
  void shared_store(Value index, Value word) { emit(Op::shared_store, Type::none, {index, word}); }
  void barrier() { emit(Op::barrier, Type::none); }

  void when(Value condition, const Body& then, const Body& otherwise = nullptr);
  /// Repeats the body until it leaves.
  void loop(const Body& body);
  void leave_if(Value condition);
  /// Runs the body for each u32 from 0 up to `count`.
  void repeat(Value count, const std::function<void(Value)>& body);

  /// Forgets the instructions from `id` on. Every region among them must be closed.
  void rewind(Id id);

 private:
  struct Hash {
    std::size_t operator()(const Instruction& instruction) const;
  };

  void forget(Id first);
  void track_regions(Op op);

  Target target_;
  Kernel kernel_;
  /// The pure instructions in scope, and where each open region began.
  std::unordered_map<Instruction, Id, Hash> known_;
  std::vector<Id> regions_;
};

/// An operation whose result has the type of its first operand.
Value apply(Op op, Value a);
Value apply(Op op, Value a, Value b);
Value convert(Op op, Type type, Value a);
Value compare(Op op, Value a, Value b);
Value select(Value condition, Value a, Value b);
Value fma(Value a, Value b, Value c);

inline Value operator+(Value a, Value b) { return apply(Op::add, a, b); }
inline Value operator-(Value a, Value b) { return apply(Op::sub, a, b); }
inline Value operator*(Value a, Value b) { return apply(Op::mul, a, b); }
inline Value operator/(Value a, Value b) { return apply(is_float(a.type()) ? Op::fdiv : Op::udiv, a, b); }
inline Value operator-(Value a) { return is_float(a.type()) ? apply(Op::neg, a) : a.like(0) - a; }
inline Value operator&(Value a, Value b) { return apply(Op::bit_and, a, b); }
inline Value operator|(Value a, Value b) { return apply(Op::bit_or, a, b); }
inline Value operator^(Value a, Value b) { return apply(Op::bit_xor, a, b); }
inline Value operator~(Value a) { return apply(Op::bit_not, a); }
inline Value operator<<(Value a, Value b) { return apply(Op::shl, a, b); }
inline Value operator>>(Value a, Value b) { return apply(Op::shr, a, b); }
inline Value operator==(Value a, Value b) { return compare(Op::equal, a, b); }
inline Value operator!=(Value a, Value b) { return compare(Op::not_equal, a, b); }
/// Integers compare as unsigned.
inline Value operator<(Value a, Value b) { return compare(Op::less, a, b); }
inline Value operator<=(Value a, Value b) { return compare(Op::less_equal, a, b); }
inline Value operator>(Value a, Value b) { return b < a; }
inline Value operator>=(Value a, Value b) { return b <= a; }
inline Value signed_less(Value a, Value b) { return compare(Op::signed_less, a, b); }

// A number on the right takes the type of the value on the left.
inline Value operator+(Value a, double b) { return a + a.like(b); }
inline Value operator-(Value a, double b) { return a - a.like(b); }
inline Value operator*(Value a, double b) { return a * a.like(b); }
inline Value operator==(Value a, double b) { return a == a.like(b); }
inline Value operator!=(Value a, double b) { return a != a.like(b); }
inline Value operator<(Value a, double b) { return a < a.like(b); }
inline Value operator<=(Value a, double b) { return a <= a.like(b); }
inline Value operator>(Value a, double b) { return a > a.like(b); }
inline Value operator>=(Value a, double b) { return a >= a.like(b); }
inline Value operator&(Value a, u64 b) { return a & a.like_bits(b); }
inline Value operator|(Value a, u64 b) { return a | a.like_bits(b); }
inline Value operator<<(Value a, int b) { return a << a.builder->word(b); }
inline Value operator>>(Value a, int b) { return a >> a.builder->word(b); }
inline Value shift_right_signed(Value a, int b) { return apply(Op::sar, a, a.builder->word(b)); }

}  // namespace tensel::ir
