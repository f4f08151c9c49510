// Checks that WebGPU can run a kernel, and prints it as WGSL.
#include "emit/wgsl/emit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/fail.h"
#include "emit/browser.h"
#include "emit/text.h"
#include "emit/wgsl/raise.h"
#include "ir/passes.h"

namespace tensel::wgsl {
namespace {

using ir::Id;
using ir::Op;
using ir::Type;
using Strings = std::vector<std::string>;

constexpr std::string_view components = "xyzw";

constexpr std::string_view mul_high_function = R"(
fn mul_high(a: u32, b: u32) -> u32 {
  let low = (a & 0xffffu) * (b & 0xffffu);
  let first = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
  let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
}
)";

constexpr std::string_view at_run_time_function = R"(
// A constant expression may not overflow, divide by zero, or be infinite or NaN.
fn at_run_time(bits: u32) -> u32 { return bits; }
)";

constexpr std::string_view agreed_function = R"(
var<workgroup> verdict: u32;

// Every invocation has the same condition. This proves it, so that a barrier may depend on it.
fn agreed(condition: bool, local_id: u32) -> bool {
  if (local_id == 0u) { verdict = u32(condition); }
  return workgroupUniformLoad(&verdict) != 0u;
}
)";

/// An operation on values, of which the first has the `type`.
std::string_view pattern_of(Op op, Type type) {
  if (type == Type::boolean && op == Op::bit_xor) return "$0 != $1";
  if (type == Type::boolean && op == Op::bit_not) return "!$0";
  // Compilers disagree on whether != holds for a NaN.
  if (is_float(type) && op == Op::not_equal) return "!($0 == $1)";
  switch (op) {
    case Op::smin: return "u32(min(i32($0), i32($1)))";
    case Op::smax: return "u32(max(i32($0), i32($1)))";
    case Op::sar: return "u32(i32($0) >> $1)";
    case Op::find_msb: return "firstLeadingBit($0)";
    case Op::fma: return "fma($0, $1, $2)";
    case Op::round_even: return "round($0)";
    case Op::signed_less: return "i32($0) < i32($1)";
    case Op::select: return "select($2, $1, $0)";
    case Op::from_unsigned: return "f32($0)";
    case Op::from_signed: return "f32(i32($0))";
    case Op::to_unsigned: return "u32($0)";
    case Op::to_signed: return "u32(i32($0))";
    case Op::bitcast: return is_float(type) ? "bitcast<u32>($0)" : "bitcast<f32>($0)";
    default: break;
  }
  const std::string_view common = text::common_pattern(op);
  if (common.empty()) fail<Error>("internal error in Tensel: WGSL has no '{}'", info(op).name);
  return common;
}

/// The built-in function for an atomic operation.
std::string atomic_function(Op op) {
  const std::string_view name = info(op).name;
  const std::string_view how = name.substr(name.rfind('_') + 1);
  return fmt::format("atomic{}{}", static_cast<char>(how.front() - 'a' + 'A'), how.substr(1));
}

std::string_view name_of(Type type) {
  if (type == Type::boolean) return "bool";
  return is_float(type) ? "f32" : "u32";
}

std::string name_of(Element element) {
  if (element.atomic) return "atomic<u32>";
  return element.bytes == 4 ? "u32" : fmt::format("vec{}u", element.bytes / 4);
}

class Printer {
 public:
  Printer(const ir::Kernel& kernel, std::vector<Id> unproven)
      : kernel_(kernel), unproven_(std::move(unproven)) {}

  std::string run() {
    std::string text = fmt::format("// Tensel's {} kernel.\n", kernel_.name) + declarations();
    for (Id id = 0; id < length(kernel_.code); ++id) print(id);
    for (const std::string_view function : functions_) text += function;
    Strings inputs;
    if (has(Op::group_id)) inputs.emplace_back("@builtin(workgroup_id) group_id: vec3u");
    if (has(Op::local_id) || !unproven_.empty())
      inputs.emplace_back("@builtin(local_invocation_index) local_id: u32");
    return text + fmt::format("\n@compute @workgroup_size({})\nfn main({}) {{\n{}}}\n",
                              kernel_.workgroup_size, fmt::join(inputs, ", "), body_.text());
  }

 private:
  [[nodiscard]] bool has(Op op) const {
    return std::ranges::contains(kernel_.code, op, &ir::Instruction::op);
  }

  /// An automatic layout leaves out a binding that the shader never names, so this names the unused ones.
  std::string declarations() {
    std::string text;
    const std::vector<Element> elements = elements_of(kernel_);
    for (int i = 0; i < length(buffers_); ++i) {
      text +=
          fmt::format("@group(0) @binding({}) var<storage, {}> {}: array<{}>;\n", i,
                      kernel_.buffers[i].written ? "read_write" : "read", buffers_[i], name_of(elements[i]));
      if (!elements[i].used) body_.line(fmt::format("_ = {}[0];", buffers_[i]));
    }
    if (kernel_.parameter_words > 0) {
      text += fmt::format("@group(0) @binding({}) var<uniform> parameters: array<vec4u, {}>;\n",
                          buffers_.size(), kernel_.parameter_vectors());
      if (!has(Op::parameter)) body_.line("_ = parameters[0];");
    }
    if (kernel_.shared_words > 0) {
      text += fmt::format("var<workgroup> tile: array<{}, {}>;\n", name_of(Element{4, atomic_tile_}),
                          kernel_.shared_words);
    }
    return text;
  }

  std::string at_run_time(const ir::Instruction& constant) {
    functions_.insert(at_run_time_function);
    const std::string bits = fmt::format("at_run_time({})", text::word_literal(constant.immediate));
    if (constant.type == Type::boolean) return fmt::format("bool({})", bits);
    return constant.type == Type::u32 ? bits : fmt::format("bitcast<f32>({})", bits);
  }

  std::string literal(const ir::Instruction& constant) {
    if (constant.type == Type::boolean) return constant.immediate != 0 ? "true" : "false";
    if (constant.type == Type::u32) return text::word_literal(constant.immediate);
    const auto number = std::bit_cast<float>(static_cast<u32>(constant.immediate));
    if (!std::isnormal(number) && constant.immediate != 0) return at_run_time(constant);
    // A double's digits, which a compiler reads back exactly whichever way it rounds.
    return fmt::format("{}f", static_cast<double>(number));
  }

  /// The operand, if any, that the compiler would refuse as a constant expression. Code that never runs, or
  /// whose result is not selected, can have such operands.
  [[nodiscard]] std::optional<int> refused_constant(const ir::Instruction& instruction) const {
    const auto operand = [&](int i) -> const ir::Instruction& {
      return kernel_.code[instruction.slots.at(i)];
    };
    const auto is_constant = [&](Id id) { return kernel_.code[id].op == Op::constant; };
    const auto if_past = [&](int i, u64 end) {
      return operand(i).op == Op::constant && operand(i).immediate >= end ? std::optional(i) : std::nullopt;
    };
    const Op op = instruction.op;
    if (op == Op::array_get || op == Op::array_set) return if_past(1, operand(0).immediate);
    if (op >= Op::shared_load && op < Op::barrier) return if_past(0, kernel_.shared_words);
    if (op >= Op::shl && op <= Op::sar) return if_past(1, 32);
    if ((op == Op::udiv || op == Op::fdiv) && is_constant(instruction.slots[1]) && operand(1).immediate == 0)
      return 1;
    // The builder folds integers, and leaves floats to the device.
    if (op >= Op::add && op <= Op::bitcast && std::ranges::all_of(instruction.operands(), is_constant))
      return 0;
    return std::nullopt;
  }

  /// Calls `print` with another spelling for one value, which other uses of it do not get.
  void with_spelling(Id value, std::string spelling, const std::function<void()>& print) {
    std::string usual = body_.spelling(value);
    body_.alias(value, std::move(spelling));
    print();
    body_.alias(value, std::move(usual));
  }

  void print(Id id) {
    const ir::Instruction& instruction = kernel_.code[id];
    if (const auto i = refused_constant(instruction)) {
      const Id constant = instruction.slots.at(*i);
      return with_spelling(constant, at_run_time(kernel_.code[constant]), [&] { print_as_is(id); });
    }
    if (std::ranges::binary_search(unproven_, id)) {
      functions_.insert(agreed_function);
      return with_spelling(instruction.slots[0], body_.fill("agreed($0, local_id)", instruction),
                           [&] { print_as_is(id); });
    }
    print_as_is(id);
  }

  void print_as_is(Id id) {
    const ir::Instruction& instruction = kernel_.code[id];
    const Op op = instruction.op;
    if (op >= Op::begin_if) return body_.region(instruction);
    if (body_.is_set_at_once(id - 1)) return;
    const u64 immediate = instruction.immediate;
    switch (op) {
      case Op::constant: return body_.alias(id, literal(instruction));
      case Op::parameter:
        return body_.alias(id, fmt::format("parameters[{}].{}", immediate / 4, components[immediate % 4]));
      case Op::local_id: return body_.alias(id, "local_id");
      case Op::group_id: return body_.alias(id, fmt::format("group_id.{}", components[immediate]));
      case Op::word: return body_.alias(id, body_.fill("$0.", instruction) + components[immediate]);
      case Op::variable:
        if (body_.is_set_at_once(id))
          return body_.line(
              fmt::format("var {} = {};", body_.name(id), body_.spelling(kernel_.code[id + 1].slots[1])));
        return body_.line(fmt::format("var {}: {};", body_.name(id), name_of(instruction.type)));
      case Op::array: return body_.line(fmt::format("var {}: array<u32, {}>;", body_.name(id), immediate));
      case Op::barrier: return body_.line("workgroupBarrier();");
      case Op::mul_high: functions_.insert(mul_high_function); break;
      default: break;
    }
    const std::string code =
        accesses_buffer(op) || (op >= Op::shared_load && op < Op::barrier)
            ? body_.fill(access_pattern(instruction), instruction)
            : body_.fill(pattern_of(op, kernel_.code[instruction.slots[0]].type), instruction);
    if (!body_.is_used(id)) return body_.line(code + ';');
    if (!body_.try_alias(id, code)) body_.line(fmt::format("let {} = {};", body_.name(id), code));
  }

  [[nodiscard]] std::string access_pattern(const ir::Instruction& instruction) const {
    Op op = instruction.op;
    std::string place = (accesses_buffer(op) ? buffers_[instruction.access().buffer] : "tile") + "[$0]";
    if (atomic_tile_ && op == Op::shared_load) op = Op::atomic_load;
    if (atomic_tile_ && op == Op::shared_store) op = Op::atomic_store;
    if (is_atomic(op))
      return fmt::format("{}(&{}{})", atomic_function(op), place, instruction.count > 1 ? ", $1" : "");
    switch (instruction.count) {
      case 1: return place;
      case 2: return place + " = $1";
      case 3: return place + " = vec2u($1, $2)";
      default: return place + " = vec4u($1, $2, $3, $4)";
    }
  }

  const ir::Kernel& kernel_;
  std::vector<Id> unproven_;
  Strings buffers_ = text::buffer_names(kernel_);
  /// Workgroup memory is one array, so one atomic access makes all of it atomic.
  bool atomic_tile_ = std::ranges::any_of(kernel_.code, [](const ir::Instruction& instruction) {
    return is_atomic(instruction.op) && !accesses_buffer(instruction.op);
  });
  std::set<std::string_view> functions_;
  text::Body body_{kernel_, "loop"};
};

void check_limit(i64 needed, i64 limit, std::string_view what) {
  if (needed > limit)
    fail<ValueError>("the kernel needs {} {}, past WebGPU's limit of {}", needed, what, limit);
}

}  // namespace

std::string emit(const ir::ValidKernel& kernel) {
  const Target target = webgpu_target();
  if (std::ranges::contains(kernel->code, Type::f64, &ir::Instruction::type)) {
    throw TypeError("WebGPU has no float64; use float in the kernel, not double");
  }
  const ir::ValidKernel raised(access_by_element(*ir::lower_for(kernel, target), target),
                               "access_by_element");
  std::vector<Id> unproven = unproven_branches(*raised);
  check_limit(raised->workgroup_size, target.max_invocations, "invocations in a workgroup");
  check_limit(length(raised->buffers), target.max_bindings, "storage buffers");
  check_limit(round_up(i64{4} * raised->shared_words, webgpu_variable_bytes) +
                  (unproven.empty() ? 0 : webgpu_variable_bytes),
              webgpu_shared_bytes, "bytes of workgroup memory");
  return Printer(*raised, std::move(unproven)).run();
}

}  // namespace tensel::wgsl
