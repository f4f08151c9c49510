// Checks a kernel's types, scopes and regions.
#include "ir/validate.h"

#include <algorithm>

#include "core/fail.h"

namespace tensel::ir {
namespace {

bool converts(Op op, Type from, Type to) {
  switch (op) {
    case Op::from_unsigned:
    case Op::from_signed: return is_integer(from) && is_float(to);
    case Op::to_unsigned:
    case Op::to_signed: return is_float(from) && is_integer(to);
    case Op::float_convert: return is_float(from) && is_float(to) && from != to;
    case Op::bitcast: return (from == Type::u32 && to == Type::f32) || (from == Type::f32 && to == Type::u32);
    case Op::join: return from == Type::u32 && bits_of(to) == 64;
    case Op::from_half: return from == Type::u32 && to == Type::f32;
    case Op::to_half: return from == Type::f32 && to == Type::u32;
    default: return bits_of(from) == 64 && to == Type::u32;
  }
}

class Validator {
 public:
  Validator(const Kernel& kernel, std::string_view stage)
      : kernel_(kernel), stage_(stage), visible_(kernel.code.size(), true) {}

  void run() {
    for (id_ = 0; id_ < length(kernel_.code); ++id_) {
      const Instruction& instruction = kernel_.code[id_];
      check_operands(instruction);
      require(is_well_typed(instruction), "its types do not suit the operation");
      check_resources(instruction);
      track_regions(instruction.op);
    }
    require(regions_.empty(), "a region is left open");
  }

 private:
  void require(bool holds, std::string_view fault) const {
    if (holds) return;
    fail<Error>("internal error in Tensel: {} made an invalid kernel: {}\n{}", stage_, fault,
                to_string(kernel_, id_));
  }

  void check_operands(const Instruction& instruction) const {
    const int fixed = info(instruction.op).operands;
    require(instruction.count == (fixed >= 0 ? fixed : 1 + ceil_div(instruction.access().bytes, 4)),
            "it has the wrong number of operands");
    for (const Id operand : instruction.operands()) {
      require(operand >= 0 && operand < id_ && visible_[operand], "an operand is not in scope");
      const Instruction& source = kernel_.code[operand];
      const bool is_vector = source.op == Op::load && source.access().bytes > 4;
      require(is_vector == (instruction.op == Op::word),
              "a wide load is read through `word`, and only it is");
      const bool wants_local =
          info(instruction.op).signature == Signature::local && operand == instruction.slots[0];
      require((source.op == Op::variable) == wants_local, "a local is used through `get` and `set` alone");
      const bool wants_array = (instruction.op == Op::array_get || instruction.op == Op::array_set) &&
                               operand == instruction.slots[0];
      require((source.op == Op::array) == wants_array, "an array is used through its own operations alone");
    }
  }

  [[nodiscard]] bool is_well_typed(const Instruction& instruction) const {
    const auto type_of = [&](int i) { return kernel_.code[instruction.slots.at(i)].type; };
    const auto all_are = [&](Type type) {
      return std::ranges::all_of(instruction.operands(),
                                 [&](Id id) { return kernel_.code[id].type == type; });
    };
    const Type type = instruction.type;
    switch (info(instruction.op).signature) {
      case Signature::leaf: return true;
      case Signature::numbers: return all_are(type) && (is_integer(type) || is_float(type));
      case Signature::integers: return all_are(type) && is_integer(type);
      case Signature::bits: return all_are(type) && (is_integer(type) || type == Type::boolean);
      case Signature::floats: return all_are(type) && is_float(type);
      case Signature::shift: return is_integer(type) && type_of(0) == type && type_of(1) == Type::u32;
      case Signature::comparison:
        return type == Type::boolean && all_are(type_of(0)) &&
               (is_integer(type_of(0)) || is_float(type_of(0)));
      case Signature::selection:
        return type_of(0) == Type::boolean && type_of(1) == type && type_of(2) == type;
      case Signature::conversion: return all_are(type_of(0)) && converts(instruction.op, type_of(0), type);
      case Signature::words: {
        const int wide = accesses_buffer(instruction.op) && type_of(0) == Type::u64 ? 1 : 0;
        const auto is_word = [&](Id id) { return kernel_.code[id].type == Type::u32; };
        return std::ranges::all_of(instruction.operands().subspan(wide), is_word) &&
               (type == Type::u32 || type == Type::none);
      }
      case Signature::local: return all_are(type_of(0)) && (type == type_of(0) || instruction.op == Op::set);
      case Signature::condition: return all_are(Type::boolean);
      case Signature::matrices:
        if (instruction.op == Op::matrix_load) return all_are(Type::u32) && is_matrix(type);
        if (instruction.op == Op::matrix_store)
          return type_of(0) == Type::u32 && type_of(1) == Type::sum_matrix;
        return type == Type::sum_matrix &&
               (instruction.op == Op::matrix_zero ||
                (type_of(0) == Type::left_matrix && type_of(1) == Type::right_matrix && type_of(2) == type));
    }
    unreachable();
  }

  void check_resources(const Instruction& instruction) const {
    if (instruction.op == Op::parameter) {
      require(instruction.immediate < static_cast<u64>(kernel_.parameter_words),
              "there is no such parameter");
    }
    if (instruction.op >= Op::shared_load && instruction.op <= Op::matrix_store &&
        info(instruction.op).operands > 0) {
      require(kernel_.shared_words > 0, "the kernel has no workgroup memory");
    }
    if (!accesses_buffer(instruction.op)) return;
    const auto [buffer, bytes] = instruction.access();
    require(buffer < length(kernel_.buffers), "there is no such buffer");
    require(is_pow2(bytes) && bytes <= 16, "an access is 1, 2, 4, 8 or 16 bytes wide");
    require(kernel_.buffers[buffer].written == (instruction.op != Op::load),
            "a buffer is either loaded from or written");
  }

  void close(Op opening, Op other) {
    const auto opened_by = [&](Op op) { return kernel_.code[regions_.back()].op == op; };
    require(!regions_.empty() && (opened_by(opening) || opened_by(other)), "it closes no such region");
    std::fill(visible_.begin() + regions_.back(), visible_.begin() + id_, false);
    regions_.pop_back();
  }

  void track_regions(Op op) {
    if (op == Op::begin_else) close(Op::begin_if, Op::begin_if);
    if (op == Op::end_if) close(Op::begin_if, Op::begin_else);
    if (op == Op::end_loop) close(Op::begin_loop, Op::begin_loop);
    if (opens_region(op)) regions_.push_back(id_);
    if (op == Op::leave) {
      require(std::ranges::any_of(regions_, [&](Id id) { return kernel_.code[id].op == Op::begin_loop; }),
              "it is outside any loop");
    }
  }

  const Kernel& kernel_;
  std::string_view stage_;
  std::vector<bool> visible_;
  std::vector<Id> regions_;
  Id id_ = 0;
};

}  // namespace

ValidKernel::ValidKernel(Kernel kernel, std::string_view stage) : kernel_(std::move(kernel)) {
  Validator(kernel_, stage).run();
}

}  // namespace tensel::ir
