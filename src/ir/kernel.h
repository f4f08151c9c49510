// The kernel IR: a typed list of scalar instructions in structured regions, with mutable locals and no phis.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/digest.h"
#include "core/math.h"

namespace tensel::ir {

/// Integers have no sign of their own: the operation says how to read them.
/// A subgroup holds a matrix together: the two factors are float16, and their sum is float32.
enum class Type : std::uint8_t { none, boolean, u32, u64, f32, f64, left_matrix, right_matrix, sum_matrix };

constexpr bool is_matrix(Type type) { return type >= Type::left_matrix; }
constexpr bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }
constexpr bool is_integer(Type type) { return type == Type::u32 || type == Type::u64; }
constexpr int bits_of(Type type) { return type == Type::u64 || type == Type::f64 ? 64 : 32; }
/// Every bit of an integer or a boolean.
constexpr u64 all_ones(Type type) { return type == Type::boolean ? 1 : ~u64{0} >> (64 - bits_of(type)); }
/// The 32-bit words that carry a value through memory.
constexpr int words_of(Type type) { return bits_of(type) / 32; }

enum class Op : std::uint8_t {
  // Leaves. The immediate is the bits, the parameter's word, nothing, and the launch axis.
  constant,
  parameter,
  local_id,
  group_id,

  // Integers, which wrap, and floats, which round after each operation.
  add,
  sub,
  mul,
  // Integers. Dividing by zero is undefined, and so is a shift past the width; a shift's count is a u32.
  udiv,
  mul_high,
  umin,
  smin,
  smax,
  shl,
  shr,
  sar,
  find_msb,
  // Integers and booleans.
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  // Floats, as loose as the driver makes them. The scalar table wraps them.
  neg,
  fdiv,
  fma,
  fabs,
  floor,
  ceil,
  trunc,
  round_even,
  sqrt,

  // Comparisons. `less` is unsigned on integers. All but `not_equal` are false for a NaN.
  equal,
  not_equal,
  less,
  less_equal,
  signed_less,
  select,

  // Conversions to the instruction's type. A float that the integer cannot hold gives an undefined value.
  from_unsigned,
  from_signed,
  to_unsigned,
  to_signed,
  float_convert,
  bitcast,
  // A 64-bit value from its low and high words, and those words of one.
  join,
  low,
  high,
  // Between f32 and the bits of a float16 in a u32. Only for a target with `exact_float16`.
  from_half,
  to_half,

  // Locals.
  variable,
  get,
  set,
  // A local array of words, undefined at first. The immediate is its length, and an index must be below that.
  array,
  array_get,
  array_set,

  // Buffers. The immediate names the buffer and the width, and the first operand counts in that width.
  // It may be a u64 if the target has pages.
  // A load of 8 or 16 bytes is read through `word`; narrower ones are zero-extended.
  load,
  word,
  store,
  // Relaxed atomics on an unsigned word, visible to the whole device.
  atomic_load,
  atomic_store,
  atomic_add,
  atomic_max,
  atomic_and,
  atomic_or,

  // Workgroup memory, an array of words.
  shared_load,
  shared_store,
  shared_atomic_add,
  shared_atomic_min,
  barrier,

  // Only for a target with a `matrix_size`. A whole subgroup runs each with the same operands. A matrix lies
  // in workgroup memory as the immediate's `MatrixLayout` says, from a word that is a multiple of four.
  subgroup_id,
  matrix_zero,
  matrix_load,
  matrix_multiply_add,
  matrix_store,

  // Only in a lifted body, whose schedule replaces them. `append` adds a coordinate to a list, which starts
  // as any word. `read` takes a list, and `write` a list and an element; the immediate numbers the tensor.
  append,
  read,
  write,

  // Regions. `leave` breaks out of the innermost loop and `finish` ends the invocation.
  begin_if,
  begin_else,
  end_if,
  begin_loop,
  end_loop,
  leave,
  finish,
};

/// An `else` does both.
constexpr bool opens_region(Op op) {
  return op == Op::begin_if || op == Op::begin_else || op == Op::begin_loop;
}
constexpr bool closes_region(Op op) { return op == Op::begin_else || op == Op::end_if || op == Op::end_loop; }

enum class Effect : std::uint8_t {
  /// The result depends on the operands alone. Loads are such: a kernel never loads what it stores.
  pure,
  /// Reads state that may change, and can be dropped if unused.
  reads,
  writes,
};

/// How an operation's operands and result are typed, which the validator checks.
enum class Signature : std::uint8_t {
  leaf,
  numbers,
  integers,
  bits,
  floats,
  shift,
  comparison,
  selection,
  conversion,
  words,
  local,
  condition,
  matrices,
};

struct OpInfo {
  Op op;
  std::string_view name;
  /// -1 where the access's width decides.
  int operands;
  Signature signature;
  Effect effect = Effect::pure;
};

const OpInfo& info(Op op);

/// An instruction's position in its kernel. Operands only point backwards.
using Id = std::int32_t;

struct BufferAccess {
  int buffer = 0;
  int bytes = 4;

  [[nodiscard]] u64 encode() const { return static_cast<u64>(buffer) << 8 | static_cast<u64>(bytes); }
  static BufferAccess decode(u64 immediate) {
    return {static_cast<int>(immediate >> 8), static_cast<int>(immediate & 0xff)};
  }
};

struct MatrixLayout {
  /// From one row to the next, or one column to the next, in words. A multiple of four.
  i64 stride = 0;
  bool column_major = false;

  [[nodiscard]] u64 encode() const { return static_cast<u64>(stride) << 1 | (column_major ? 1 : 0); }
  static MatrixLayout decode(u64 immediate) {
    return {static_cast<i64>(immediate >> 1), (immediate & 1) != 0};
  }
};

struct Instruction {
  Op op = Op::constant;
  Type type = Type::none;
  std::uint8_t count = 0;
  std::array<Id, 5> slots{};
  u64 immediate = 0;

  [[nodiscard]] std::span<const Id> operands() const { return {slots.data(), count}; }
  [[nodiscard]] BufferAccess access() const { return BufferAccess::decode(immediate); }
  bool operator==(const Instruction&) const = default;
};

struct Buffer {
  std::string name;
  bool written = false;
  /// The binding holds the 64-bit addresses of the buffer's pages.
  bool paged = false;
};

struct Kernel {
  std::string name;
  int workgroup_size = 1;
  int shared_words = 0;
  int parameter_words = 0;
  /// In binding order.
  std::vector<Buffer> buffers;
  std::vector<Instruction> code;

  /// Every target takes the parameters as vectors of four words.
  [[nodiscard]] i64 parameter_vectors() const { return ceil_div(parameter_words, 4); }
  [[nodiscard]] i64 parameter_bytes() const { return 16 * parameter_vectors(); }
};

bool accesses_buffer(Op op);
bool uses_matrices(const Kernel& kernel);
Digest digest_of(const Kernel& kernel);

/// The kernel as indented text, with the instruction `marked` underlined.
std::string to_string(const Kernel& kernel, Id marked = -1);

}  // namespace tensel::ir
