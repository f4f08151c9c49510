// Prints a kernel as a GLSL ES 3.00 fragment shader.
#include "emit/glsl/emit.h"

#include <fmt/format.h>

#include <cfloat>
#include <cmath>

#include "core/containers.h"
#include "core/fail.h"
#include "emit/text.h"
#include "ir/passes.h"

namespace tensel::glsl {
namespace {

using ir::Op;
using ir::Type;

// Functions that a shader gets if it uses them. The first two are built in only from GLSL ES 3.10 on.

constexpr std::string_view mul_high = R"(uint mul_high(uint a, uint b) {
  uint low = (a >> 16) * (b & 0xffffu) + ((a & 0xffffu) * (b & 0xffffu) >> 16);
  uint middle = (a & 0xffffu) * (b >> 16) + (low & 0xffffu);
  return (a >> 16) * (b >> 16) + (low >> 16) + (middle >> 16);
}
)";

constexpr std::string_view find_msb = R"(uint find_msb(uint x) {
  uint dropped = pick(x > 0xffffu, 16u, 0u);
  return pick(x == 0u, ~0u, dropped + (floatBitsToUint(float(x >> dropped)) >> 23) - 127u);
}
)";

// Browsers may turn ?:, && and || between expressions into branches, and SwiftShader's time and memory to
// compile a loop explode with its branches. A choice between two arguments stays a selection.
std::string pick_function(std::string_view type) {
  return fmt::format("{0} pick(bool first, {0} a, {0} b) {{ return first ? a : b; }}\n", type);
}

/// Loads item i of `words` words.
std::string load_function(int words, i64 row) {
  const int part_bits = ceil_log2(4 / words);
  const std::string fetch = fmt::format("texelFetch(words, ivec2({} & {}u, i >> {}), 0)",
                                        part_bits > 0 ? fmt::format("i >> {}", part_bits) : "i", row - 1,
                                        ceil_log2(row) + part_bits);
  if (words == 4) return fmt::format("uvec4 load4(usampler2D words, uint i) {{\n  return {};\n}}\n", fetch);
  return fmt::format(
      "{} load{}(usampler2D words, uint i) {{\n  uvec4 four = {};\n  bool even = (i & 1u) == 0u;\n  return "
      "{};\n}}\n",
      words == 1 ? "uint" : "uvec2", words, fetch,
      words == 1 ? "pick((i & 2u) == 0u, pick(even, four.x, four.y), pick(even, four.z, four.w))"
                 : "uvec2(pick(even, four.x, four.z), pick(even, four.y, four.w))");
}

/// An operation that is one expression of its operands, and gives a `type`.
std::string_view pattern_of(Op op, Type type) {
  const bool logical = type == Type::boolean;
  if (logical && op == Op::bit_and) return "all(bvec2($0, $1))";
  if (logical && op == Op::bit_or) return "any(bvec2($0, $1))";
  if (logical && op == Op::bit_xor) return "$0 != $1";
  if (logical && op == Op::bit_not) return "!$0";
  switch (op) {
    case Op::smin: return "uint(min(int($0), int($1)))";
    case Op::smax: return "uint(max(int($0), int($1)))";
    case Op::sar: return "uint(int($0) >> $1)";
    case Op::find_msb: return "find_msb($0)";
    case Op::fma: return "$0 * $1 + $2";
    case Op::round_even: return "roundEven($0)";
    case Op::signed_less: return "int($0) < int($1)";
    case Op::select: return "pick($0, $1, $2)";
    case Op::from_unsigned: return "float($0)";
    case Op::from_signed: return "float(int($0))";
    case Op::to_unsigned: return "uint($0)";
    case Op::to_signed: return "uint(int($0))";
    case Op::bitcast: return type == Type::f32 ? "uintBitsToFloat($0)" : "floatBitsToUint($0)";
    default: break;
  }
  const std::string_view common = text::common_pattern(op);
  if (common.empty()) fail<Error>("internal error in Tensel: GLSL ES has no '{}'", info(op).name);
  return common;
}

std::string_view name_of(Type type) {
  expect(bits_of(type) == 32, "64-bit values are refused or split before GLSL ES is printed");
  if (type == Type::boolean) return "bool";
  return type == Type::f32 ? "float" : "uint";
}

std::string literal(Type type, u64 bits) {
  if (type == Type::boolean) return bits != 0 ? "true" : "false";
  if (type == Type::u32) return text::word_literal(bits);
  const auto number = std::bit_cast<float>(static_cast<u32>(bits));
  // Digits for the largest or the least normal float lie just outside the range, and browsers round them out.
  const bool is_inside = std::abs(number) > FLT_MIN && std::abs(number) < FLT_MAX;
  if (bits != 0 && !is_inside) return fmt::format("uintBitsToFloat({:#x}u)", bits);
  const std::string digits = fmt::format("{:.9g}", number);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

class Printer {
 public:
  Printer(const ir::Kernel& kernel, const Target& target) : kernel_(kernel), target_(target) {}

  std::string run() {
    for (ir::Id id = 0; id < length(kernel_.code); ++id) print(id);
    std::string head = fmt::format(
        "#version 300 es\n// {}\nprecision highp float;\nprecision highp int;\nprecision highp "
        "usampler2D;\n\n",
        kernel_.name);
    if (kernel_.parameter_words > 0)
      head += fmt::format("uniform uvec4 parameters[{}];\n", kernel_.parameter_vectors());
    std::string zeros;
    for (int i = 0, location = 0; i < length(kernel_.buffers); ++i) {
      const std::string& name = buffers_[i];
      if (!kernel_.buffers[i].written) {
        head += fmt::format("uniform usampler2D {};\n", name);
        continue;
      }
      // There is no `precise`. Invariance is the nearest way to keep a driver from reordering arithmetic.
      head += fmt::format("layout(location = {}) out uvec4 {};\ninvariant {};\n", location++, name, name);
      zeros += fmt::format("  {} = uvec4(0u);\n", name);
    }
    for (const std::string& function : functions_) head += fmt::format("\n{}", function);
    return fmt::format("{}\nvoid main() {{\n{}{}}}\n", head, zeros, body_.text());
  }

 private:
  void define(ir::Id id, std::string_view type, const std::string& expression) {
    if (!body_.try_alias(id, expression))
      body_.line(fmt::format("{} {} = {};", type, body_.name(id), expression));
  }

  void print(ir::Id id) {
    const ir::Instruction& instruction = kernel_.code[id];
    if (instruction.op >= Op::begin_if) return body_.region(instruction);
    if (body_.is_set_at_once(id - 1)) return;
    const auto fill = [&](std::string_view pattern) { return body_.fill(pattern, instruction); };
    const u64 immediate = instruction.immediate;
    const Type type = instruction.type;
    switch (instruction.op) {
      case Op::constant: return body_.alias(id, literal(type, immediate));
      case Op::parameter:
        return body_.alias(id, fmt::format("parameters[{}].{}", immediate / 4, "xyzw"[immediate % 4]));
      case Op::word: return body_.alias(id, fill("$0.") + "xyzw"[immediate]);
      case Op::group_id:
        return define(
            id, "uint",
            fmt::format("uint(int(gl_FragCoord.y) * {} + int(gl_FragCoord.x))", target_.texture_width));
      case Op::load: return print_load(id, instruction.access(), instruction.slots[0]);
      case Op::variable: {
        const std::string first =
            body_.is_set_at_once(id) ? body_.spelling(kernel_.code[id + 1].slots[1]) : literal(type, 0);
        return body_.line(fmt::format("{} {} = {};", name_of(type), body_.name(id), first));
      }
      case Op::array: return body_.line(fmt::format("uint {}[{}];", body_.name(id), immediate));
      case Op::set:
      case Op::array_set: return body_.line(fill(text::common_pattern(instruction.op)) + ';');
      case Op::store:
        expect(instruction.access().bytes == 16, "a fragment shader stores whole texels");
        return body_.line(buffers_[instruction.access().buffer] + fill(" = uvec4($1, $2, $3, $4);"));
      case Op::mul_high: use(mul_high); break;
      case Op::select: use(pick_function(name_of(type))); break;
      case Op::find_msb:
        use(pick_function("uint"));
        use(find_msb);
        break;
      default: break;
    }
    define(id, name_of(type), fill(pattern_of(instruction.op, type)));
  }

  void print_load(ir::Id id, ir::BufferAccess access, ir::Id index) {
    const int words = access.bytes / 4;
    const std::string& buffer = buffers_[access.buffer];
    if (words == 4 && kernel_.code[index].op == Op::group_id)
      return define(id, "uvec4", fmt::format("texelFetch({}, ivec2(gl_FragCoord.xy), 0)", buffer));
    if (words < 4) use(pick_function("uint"));
    use(load_function(words, target_.texture_width));
    define(id, words == 1 ? "uint" : fmt::format("uvec{}", words),
           fmt::format("load{}({}, {})", words, buffer, body_.spelling(index)));
  }

  void use(std::string_view function) { find_or_add(functions_, std::string(function)); }

  const ir::Kernel& kernel_;
  const Target& target_;
  std::vector<std::string> buffers_ = text::buffer_names(kernel_);
  std::vector<std::string> functions_;
  text::Body body_{kernel_, "for (;;)"};
};

}  // namespace

std::string emit(const ir::ValidKernel& kernel, const Target& target) {
  expect(target.gathers() && kernel->workgroup_size == 1, "a fragment shader's kernel gathers");
  expect(length(kernel->buffers) <= target.max_bindings, "a kernel's buffers fit the device");
  return Printer(*ir::lower_for(kernel, target), target).run();
}

}  // namespace tensel::glsl
