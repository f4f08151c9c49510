// The table of IR operations, and printing and hashing of kernels.
#include "ir/kernel.h"

#include <algorithm>

#include "core/fail.h"

namespace tensel::ir {
namespace {

using enum Signature;
using enum Effect;

constexpr std::array table = std::to_array<OpInfo>({
    {Op::constant, "constant", 0, leaf},
    {Op::parameter, "parameter", 0, leaf},
    {Op::local_id, "local_id", 0, leaf},
    {Op::group_id, "group_id", 0, leaf},
    {Op::add, "add", 2, numbers},
    {Op::sub, "sub", 2, numbers},
    {Op::mul, "mul", 2, numbers},
    {Op::udiv, "udiv", 2, integers},
    {Op::mul_high, "mul_high", 2, words},
    {Op::umin, "umin", 2, words},
    {Op::smin, "smin", 2, words},
    {Op::smax, "smax", 2, words},
    {Op::shl, "shl", 2, shift},
    {Op::shr, "shr", 2, shift},
    {Op::sar, "sar", 2, shift},
    {Op::find_msb, "find_msb", 1, words},
    {Op::bit_and, "and", 2, bits},
    {Op::bit_or, "or", 2, bits},
    {Op::bit_xor, "xor", 2, bits},
    {Op::bit_not, "not", 1, bits},
    {Op::neg, "neg", 1, floats},
    {Op::fdiv, "fdiv", 2, floats},
    {Op::fma, "fma", 3, floats},
    {Op::fabs, "fabs", 1, floats},
    {Op::floor, "floor", 1, floats},
    {Op::ceil, "ceil", 1, floats},
    {Op::trunc, "trunc", 1, floats},
    {Op::round_even, "round_even", 1, floats},
    {Op::sqrt, "sqrt", 1, floats},
    {Op::equal, "equal", 2, comparison},
    {Op::not_equal, "not_equal", 2, comparison},
    {Op::less, "less", 2, comparison},
    {Op::less_equal, "less_equal", 2, comparison},
    {Op::signed_less, "signed_less", 2, comparison},
    {Op::select, "select", 3, selection},
    {Op::from_unsigned, "from_unsigned", 1, conversion},
    {Op::from_signed, "from_signed", 1, conversion},
    {Op::to_unsigned, "to_unsigned", 1, conversion},
    {Op::to_signed, "to_signed", 1, conversion},
    {Op::float_convert, "float_convert", 1, conversion},
    {Op::bitcast, "bitcast", 1, conversion},
    {Op::join, "join", 2, conversion},
    {Op::low, "low", 1, conversion},
    {Op::high, "high", 1, conversion},
    {Op::from_half, "from_half", 1, conversion},
    {Op::to_half, "to_half", 1, conversion},
    {Op::variable, "variable", 0, leaf, reads},
    {Op::get, "get", 1, local, reads},
    {Op::set, "set", 2, local, writes},
    {Op::array, "array", 0, leaf, reads},
    {Op::array_get, "array_get", 2, words, reads},
    {Op::array_set, "array_set", 3, words, writes},
    {Op::load, "load", 1, words},
    {Op::word, "word", 1, words},
    {Op::store, "store", -1, words, writes},
    {Op::atomic_load, "atomic_load", 1, words, reads},
    {Op::atomic_store, "atomic_store", 2, words, writes},
    {Op::atomic_add, "atomic_add", 2, words, writes},
    {Op::atomic_max, "atomic_max", 2, words, writes},
    {Op::atomic_and, "atomic_and", 2, words, writes},
    {Op::atomic_or, "atomic_or", 2, words, writes},
    {Op::shared_load, "shared_load", 1, words, reads},
    {Op::shared_store, "shared_store", 2, words, writes},
    {Op::shared_atomic_add, "shared_atomic_add", 2, words, writes},
    {Op::shared_atomic_min, "shared_atomic_min", 2, words, writes},
    {Op::barrier, "barrier", 0, leaf, writes},
    {Op::subgroup_id, "subgroup_id", 0, leaf},
    {Op::matrix_zero, "matrix_zero", 0, matrices},
    {Op::matrix_load, "matrix_load", 1, matrices, reads},
    {Op::matrix_multiply_add, "matrix_multiply_add", 3, matrices},
    {Op::matrix_store, "matrix_store", 2, matrices, writes},
    {Op::append, "append", 2, words},
    {Op::read, "read", 1, leaf},
    {Op::write, "write", 2, leaf, writes},
    {Op::begin_if, "if", 1, condition, writes},
    {Op::begin_else, "else", 0, leaf, writes},
    {Op::end_if, "end_if", 0, leaf, writes},
    {Op::begin_loop, "loop", 0, leaf, writes},
    {Op::end_loop, "end_loop", 0, leaf, writes},
    {Op::leave, "leave", 0, leaf, writes},
    {Op::finish, "finish", 0, leaf, writes},
});

static_assert(table.back().op == Op::finish && std::all_of(table.begin(), table.end(), [](const OpInfo& row) {
                return &row == &table.at(static_cast<std::size_t>(row.op));
              }));

std::string to_string(const Kernel& kernel, const Instruction& instruction, Id id) {
  constexpr std::array type_names{"", "bool", "u32", "u64", "f32", "f64", "left", "right", "sum"};
  std::string text;
  if (instruction.type != Type::none) {
    text = fmt::format("%{}: {} = ", id, type_names.at(static_cast<std::size_t>(instruction.type)));
  }
  text += info(instruction.op).name;
  if (accesses_buffer(instruction.op) && instruction.access().buffer < length(kernel.buffers)) {
    text += fmt::format(" {}.b{}", kernel.buffers[instruction.access().buffer].name,
                        8 * instruction.access().bytes);
  } else if (instruction.immediate != 0 || instruction.op <= Op::parameter || instruction.op == Op::word) {
    text += fmt::format(" {:#x}", instruction.immediate);
  }
  for (const Id operand : instruction.operands()) text += fmt::format(" %{}", operand);
  return text;
}

}  // namespace

const OpInfo& info(Op op) { return table.at(static_cast<std::size_t>(op)); }

bool accesses_buffer(Op op) { return op >= Op::load && op <= Op::atomic_or && op != Op::word; }

bool uses_matrices(const Kernel& kernel) {
  return std::ranges::any_of(kernel.code, is_matrix, &Instruction::type);
}

Digest digest_of(const Kernel& kernel) {
  Digester digester;
  digester << kernel.workgroup_size << kernel.shared_words << kernel.parameter_words << kernel.buffers.size();
  for (const Buffer& buffer : kernel.buffers) digester << buffer.written << buffer.paged;
  for (const Instruction& instruction : kernel.code) {
    digester << instruction.op << instruction.type << instruction.immediate;
    for (const Id operand : instruction.operands()) digester << operand;
  }
  return digester.digest();
}

std::string to_string(const Kernel& kernel, Id marked) {
  std::string text = fmt::format("kernel {} (workgroup {}, shared words {}, parameters {})\n", kernel.name,
                                 kernel.workgroup_size, kernel.shared_words, kernel.parameter_words);
  int depth = 1;
  for (Id id = 0; id < length(kernel.code); ++id) {
    const Op op = kernel.code[id].op;
    if (closes_region(op)) depth = std::max(depth - 1, 0);
    const std::string indent(2 * static_cast<std::size_t>(depth), ' ');
    const std::string line = to_string(kernel, kernel.code[id], id);
    text += indent + line + '\n';
    if (id == marked) text += indent + std::string(line.size(), '^') + '\n';
    if (opens_region(op)) ++depth;
  }
  return text;
}

}  // namespace tensel::ir
