// Names, expressions, indentation and regions of shader text.
#include "emit/text.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/fail.h"

namespace tensel::text {
namespace {

using ir::Op;

// With its declaration, an expression of this length fits a line.
constexpr int longest_alias = 64;
constexpr std::array<std::string_view, 6> stems{"local", "table", "loaded", "test", "real", "word"};
// The emitters' own longer names. They become the letters from j on, which no shader uses.
constexpr std::array<std::string_view, 13> helper_names{"mul_high", "load1",    "load4",   "pick",   "words",
                                                        "four",     "even",     "first",   "second", "middle",
                                                        "low",      "group_id", "local_id"};

std::string_view stem_of(const ir::Instruction& instruction) {
  switch (instruction.op) {
    case Op::variable: return "local";
    case Op::array: return "table";
    case Op::load:
    case Op::atomic_load:
    case Op::shared_load: return "loaded";
    default: break;
  }
  if (instruction.type == ir::Type::boolean) return "test";
  return is_float(instruction.type) ? "real" : "word";
}

bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_in_word(char c) { return is_alphanumeric(c) || c == '_'; }

/// Whether an operator lies outside all of the expression's brackets.
bool is_loose(std::string_view expression) {
  int depth = 0;
  for (const char c : expression) {
    if (c == '(' || c == '[') ++depth;
    if (c == ')' || c == ']') --depth;
    if (depth == 0 && (c == ' ' || c == '-')) return true;
  }
  return false;
}

std::string_view without_digits(std::string_view word) {
  return word.substr(0, word.find_last_not_of("0123456789") + 1);
}

/// A capital, then digits: no keyword or built-in name of either language.
std::string short_name(i64 number) {
  const char letter = static_cast<char>('A' + number % 26);
  return number < 26 ? std::string(1, letter) : fmt::format("{}{}", letter, number / 26 - 1);
}

}  // namespace

std::vector<std::string> buffer_names(const ir::Kernel& kernel) {
  std::vector<std::string> names;
  for (const ir::Buffer& buffer : kernel.buffers) {
    std::string name = fmt::format("b{}_", names.size());
    // GLSL reserves names with two underscores in a row.
    for (const char c : buffer.name) {
      if (is_alphanumeric(c) || name.back() != '_') name += is_alphanumeric(c) ? c : '_';
    }
    names.push_back(std::move(name));
  }
  return names;
}

std::string word_literal(u64 bits) {
  return bits < 0xffff ? fmt::format("{}u", bits) : fmt::format("{:#x}u", bits);
}

std::string_view common_pattern(Op op) {
  switch (op) {
    case Op::add: return "$0 + $1";
    case Op::sub: return "$0 - $1";
    case Op::mul: return "$0 * $1";
    case Op::udiv:
    case Op::fdiv: return "$0 / $1";
    case Op::mul_high: return "mul_high($0, $1)";
    case Op::umin: return "min($0, $1)";
    case Op::shl: return "$0 << $1";
    case Op::shr: return "$0 >> $1";
    case Op::neg: return "-$0";
    case Op::fabs: return "abs($0)";
    case Op::floor: return "floor($0)";
    case Op::ceil: return "ceil($0)";
    case Op::trunc: return "trunc($0)";
    case Op::sqrt: return "sqrt($0)";
    case Op::equal: return "$0 == $1";
    case Op::not_equal: return "$0 != $1";
    case Op::less: return "$0 < $1";
    case Op::less_equal: return "$0 <= $1";
    case Op::bit_and: return "$0 & $1";
    case Op::bit_or: return "$0 | $1";
    case Op::bit_xor: return "$0 ^ $1";
    case Op::bit_not: return "~$0";
    case Op::get: return "$0";
    case Op::set: return "$0 = $1";
    case Op::array_get: return "$0[$1]";
    case Op::array_set: return "$0[$1] = $2";
    default: return {};
  }
}

std::string minify(std::string_view shader) {
  std::unordered_map<std::string_view, std::string> names;
  // A name serves again once its block has closed, which makes like code alike for a compressor.
  std::vector<i64> names_in_scope{0};
  std::string result;
  bool spaced = false;
  // The type that the last statement declared, and the variable that this one begins with.
  std::string_view declared;
  std::string_view assigned;
  for (std::size_t end = 0; !shader.empty(); shader.remove_prefix(end)) {
    const char first = shader.front();
    end = std::max<std::size_t>(std::ranges::find_if_not(shader, is_in_word) - shader.begin(), 1);
    if (first == '#' || shader.starts_with("//")) end = std::min(shader.find('\n'), shader.size() - 1) + 1;
    std::string_view token = shader.substr(0, end);
    if (first == ' ' || first == '\n' || token.starts_with("//")) {
      spaced = true;
      continue;
    }
    const bool begins_statement = result.ends_with(';') || result.ends_with('{') || result.ends_with('}');
    if (begins_statement) {
      const bool declares =
          names_in_scope.size() > 1 &&
          (shader.starts_with("uint ") || shader.starts_with("uvec4 ") || shader.starts_with("float "));
      assigned = {};
      if (std::exchange(declared, declares ? token : "") == token && declares && result.ends_with(';')) {
        result.back() = ',';
        continue;
      }
    }
    const std::string_view stem = without_digits(token);
    const std::string_view prefix = token.substr(0, token.find('_'));
    if (stem != token && std::ranges::contains(stems, stem)) {
      if (!names.contains(token)) names.emplace(token, short_name(names_in_scope.back()++));
      token = names.at(token);
      if (begins_statement) assigned = token;
    } else if (first == '+' && !assigned.empty() && result.ends_with(fmt::format("{0}={0}", assigned))) {
      // What follows is one operand, as a body brackets any that is more.
      result.resize(result.size() - assigned.size() - 1);
      token = "+=";
    } else if (const auto* helper = std::ranges::find(helper_names, token); helper != helper_names.end()) {
      token = std::string_view("jklmnopqrstuv").substr(helper - helper_names.begin(), 1);
    } else if (first == '{') {
      names_in_scope.push_back(names_in_scope.back());
    } else if (first == '}') {
      names_in_scope.pop_back();
    } else if (without_digits(prefix) == "b") {
      token = token.substr(0, prefix.size() + 1);
    }
    // In WGSL, "> =" closes a type and then assigns.
    const char last = result.empty() ? ' ' : result.back();
    if (spaced && ((is_in_word(last) && is_in_word(first)) || (last == '>' && first == '='))) result += ' ';
    result += token;
    spaced = false;
  }
  return result;
}

Body::Body(const ir::Kernel& kernel, std::string_view loop)
    : kernel_(kernel), loop_(loop), uses_(kernel.code.size()), steady_(kernel.code.size()) {
  std::vector<ir::Id> regions{-1};
  std::vector<ir::Id> homes;
  for (const ir::Instruction& instruction : kernel.code) {
    const Op op = instruction.op;
    for (const ir::Id operand : instruction.operands())
      uses_[operand] += homes[operand] == regions.back() ? 1 : 2;
    if (op == Op::begin_if || op == Op::begin_loop) regions.push_back(length(homes));
    if (op == Op::end_if || op == Op::end_loop) regions.pop_back();
    homes.push_back(regions.back());
  }
  find_steady_reads();
}

bool Body::can_move(ir::Id id) const {
  // A load stays where the schedule put it, ahead of the arithmetic.
  const Op op = kernel_.code[id].op;
  return uses_[id] == 1 && info(op).effect == ir::Effect::pure && op != Op::load;
}

void Body::find_steady_reads() {
  const std::vector<ir::Instruction>& code = kernel_.code;
  // Going backwards: the last instruction that may spell each value, the next set of each variable, and the
  // ends of the loops around.
  std::vector<ir::Id> needed_until(code.size());
  std::vector<ir::Id> next_set(code.size(), length(code));
  std::vector<ir::Id> loop_ends;
  std::vector<int> depths;
  int depth = 0;
  for (const ir::Instruction& instruction : code) {
    depth +=
        static_cast<int>(instruction.op == Op::begin_loop) - static_cast<int>(instruction.op == Op::end_loop);
    depths.push_back(depth);
  }
  for (ir::Id id = length(code) - 1; id >= 0; --id) {
    const ir::Instruction& instruction = code[id];
    if (instruction.op == Op::end_loop) loop_ends.push_back(id);
    if (instruction.op == Op::begin_loop) loop_ends.pop_back();
    if (instruction.op == Op::set) next_set[instruction.slots[0]] = id;
    if (instruction.op == Op::get) steady_[id] = needed_until[id] <= next_set[instruction.slots[0]];
    for (const ir::Id operand : instruction.operands()) {
      ir::Id until = can_move(id) ? needed_until[id] : id;
      // A value from outside a loop is needed on every pass.
      if (depths[operand] < length(loop_ends)) until = loop_ends[depths[operand]];
      needed_until[operand] = std::max(needed_until[operand], until);
    }
  }
}

bool Body::is_set_at_once(ir::Id id) const {
  if (id < 0 || id + 1 == length(kernel_.code) || kernel_.code[id].op != Op::variable) return false;
  return kernel_.code[id + 1].op == Op::set && kernel_.code[id + 1].slots[0] == id;
}

const std::string& Body::name(ir::Id id) {
  return spellings_[id] = fmt::format("{}{}", stem_of(kernel_.code[id]), names_++);
}

bool Body::try_alias(ir::Id id, const std::string& expression) {
  if (!steady_[id] && !(can_move(id) && length(expression) <= longest_alias)) return false;
  alias(id, expression);
  return true;
}

std::string Body::fill(std::string_view pattern, const ir::Instruction& instruction) const {
  std::string result;
  for (std::size_t at = pattern.find('$'); at != std::string_view::npos; at = pattern.find('$')) {
    result += pattern.substr(0, at);
    const std::string& operand = spellings_[instruction.slots.at(pattern[at + 1] - '0')];
    pattern.remove_prefix(at + 2);
    const bool opens =
        result.ends_with('(') || result.ends_with('[') || result.ends_with(", ") || result.ends_with(" = ");
    const bool closes = pattern.empty() || pattern.find_first_of(")],") == 0;
    result += is_loose(operand) && !(opens && closes) ? fmt::format("({})", operand) : operand;
  }
  return result.append(pattern);
}

void Body::line(std::string_view statement) {
  text_.append(2 * static_cast<std::size_t>(depth_), ' ').append(statement).push_back('\n');
}

void Body::region(const ir::Instruction& instruction) {
  const Op op = instruction.op;
  if (closes_region(op)) --depth_;
  switch (op) {
    case Op::begin_if: line(fmt::format("if ({}) {{", spellings_[instruction.slots[0]])); break;
    case Op::begin_else: line("} else {"); break;
    case Op::begin_loop: line(loop_ + " {"); break;
    case Op::end_if:
    case Op::end_loop: line("}"); break;
    case Op::leave: line("break;"); break;
    case Op::finish: line("return;"); break;
    default: unreachable();
  }
  if (opens_region(op)) ++depth_;
}

}  // namespace tensel::text
