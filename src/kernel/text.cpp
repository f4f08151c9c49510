// Checks of source text.
#include "kernel/text.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "kernel/glslang.h"

namespace tensel::kernel {
namespace {

constexpr std::size_t most_kernel_bytes = 256 * 1024;
// A finished shader may hold tables of weights.
constexpr std::size_t most_module_bytes = 4 * 1024 * 1024;
constexpr std::size_t longest_name = 128;
// glslang expands macros without limit, and walks expressions and nested statements by recursion.
constexpr i64 most_tokens = 500'000;
constexpr i64 most_operators = 1000;
constexpr i64 most_commas = 5000;
// Structs that each hold the last twice take glslang twice as long at every level.
constexpr i64 most_members = 4096;
constexpr int deepest_nesting = 128;
constexpr int most_parameters = 256;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

/// As `5e` does in `1.5e-3`, whose sign is then no operator.
bool awaits_exponent(std::string_view word) {
  return (word.ends_with('e') || word.ends_with('E')) && word.size() > 1 &&
         std::all_of(word.begin(), word.end() - 1, is_digit);
}

std::string_view name_of(Text::Kind kind) { return kind == Text::Kind::kernel ? "kernel" : "SpirvModule"; }

struct Token {
  std::string_view text;
  int line = 0;
};
using Tokens = std::vector<Token>;

/// Words, single other characters, and the line ends that are not escaped. Comments are dropped.
Tokens tokens_of(std::string_view code) {
  Tokens tokens;
  for (int line = 1; !code.empty();) {
    std::size_t size = 1;
    if (code.starts_with("//")) {
      size = code.find('\n');
    } else if (code.starts_with("/*")) {
      size = std::min(code.find("*/", 2), code.size()) + 2;
    } else if (code.starts_with("\\\n")) {
      size = 2;
    } else if (code[0] != ' ' && code[0] != '\t') {
      if (is_word(code[0])) size = std::ranges::find_if_not(code, is_word) - code.begin();
      tokens.push_back({code.substr(0, size), line});
    }
    const std::string_view taken = code.substr(0, size);
    line += static_cast<int>(std::ranges::count(taken, '\n'));
    code.remove_prefix(taken.size());
  }
  return tokens;
}

/// Expands macros, in every branch of each `#if`, only to measure what comes out.
class Meter {
 public:
  explicit Meter(const Text& text) : text_(text) {}

  void run() {
    const Tokens tokens = tokens_of(text_.code());
    Tokens plain;
    for (auto token = tokens.begin(); token != tokens.end();) {
      const auto end = std::find_if(token, tokens.end(), [](const Token& t) { return t.text == "\n"; });
      if (end - token > 2 && token[0].text == "#" && token[1].text == "define") {
        measure(expand(std::exchange(plain, {}), 0));
        define({token + 2, end});
      } else {
        plain.insert(plain.end(), token, end);
      }
      token = end == tokens.end() ? end : end + 1;
    }
    measure(expand(plain, 0));
  }

 private:
  struct Macro {
    bool takes_arguments = false;
    std::vector<std::string_view> parameters;
    Tokens body;
    bool active = false;
  };

  /// What lies between two brackets. Heights bound the depth of the tree that glslang builds.
  struct Level {
    bool is_list = false;
    /// Of the expression that is being read: its own, the height of its last operand, and the greatest such.
    i64 operators = 0;
    i64 operand = 0;
    i64 within = 0;
    /// The greatest height of the expressions before it.
    i64 earlier = 0;

    [[nodiscard]] i64 height() const { return operators + within; }
    void hold(i64 height) {
      operand = std::max(operand, height);
      within = std::max(within, operand);
    }
    void restart() { *this = {is_list, 0, 0, 0, std::max(earlier, height())}; }
  };

  void require(bool holds, const Token& token, std::string_view what, i64 limit) const {
    if (!holds)
      throw ValueError(text_.report(token.line, fmt::format("{} past the limit of {}", what, limit)));
  }

  void define(const Tokens& line) {
    Macro macro;
    auto token = line.begin() + 1;
    macro.takes_arguments =
        token != line.end() && token->text == "(" && token->text.begin() == line[0].text.end();
    for (bool open = macro.takes_arguments; open && token != line.end(); ++token) {
      if (is_word(token->text[0])) macro.parameters.push_back(token->text);
      open = token->text != ")";
    }
    require(length(macro.parameters) <= most_parameters, line[0], "a macro's parameters are",
            most_parameters);
    macro.body.assign(token, line.end());
    macros_[line[0].text] = std::move(macro);
  }

  /// Moves `token` from a macro's name to the end of its arguments.
  static std::vector<Tokens> take_arguments(Tokens::const_iterator& token, Tokens::const_iterator end) {
    std::vector<Tokens> arguments(1);
    int depth = 1;
    for (++token; token + 1 != end;) {
      ++token;
      depth += (token->text == "(" ? 1 : 0) - (token->text == ")" ? 1 : 0);
      if (depth == 0) break;
      if (depth == 1 && token->text == ",") {
        arguments.emplace_back();
      } else {
        arguments.back().push_back(*token);
      }
    }
    return arguments;
  }

  void append(Tokens& to, const Tokens& tokens, const Token& origin) {
    spent_ += length(tokens);
    require(spent_ <= most_tokens, origin, "with macros expanded, the tokens are", most_tokens);
    for (const Token& token : tokens) to.push_back({token.text, origin.line});
  }

  Tokens expand(const Tokens& tokens, int depth) {
    Tokens result;
    for (auto token = tokens.begin(); token != tokens.end(); ++token) {
      const Token name = *token;
      const auto found = macros_.find(name.text);
      const bool called = token + 1 != tokens.end() && token[1].text == "(";
      if (found == macros_.end() || found->second.active || (found->second.takes_arguments && !called)) {
        result.push_back(name);
        continue;
      }
      require(depth < deepest_nesting, name, "macros nest", deepest_nesting);
      Macro& macro = found->second;
      std::vector<Tokens> arguments =
          macro.takes_arguments ? take_arguments(token, tokens.end()) : std::vector<Tokens>();
      for (Tokens& argument : arguments) argument = expand(argument, depth + 1);
      Tokens body;
      for (const Token& part : macro.body) {
        const auto parameter = std::ranges::find(macro.parameters, part.text) - macro.parameters.begin();
        append(body,
               parameter < std::min(length(arguments), length(macro.parameters)) ? arguments[parameter]
                                                                                 : Tokens{part},
               name);
      }
      macro.active = true;
      append(result, expand(body, depth + 1), name);
      macro.active = false;
    }
    return result;
  }

  void measure_structs(const Tokens& tokens) {
    for (auto token = tokens.begin(); tokens.end() - token > 2; ++token) {
      if (token->text != "struct") continue;
      const Token name = *++token;
      i64 members = 0;
      for (i64 each = 1; token + 1 != tokens.end() && (++token)->text != "}";) {
        if (const auto inner = structs_.find(token->text); inner != structs_.end()) each = inner->second;
        if (token->text == "," || token->text == ";") members += each;
        if (token->text == ";") each = 1;
      }
      require(members <= most_members, name, "the members of a struct, with those nested, are", most_members);
      structs_[name.text] = members;
    }
  }

  void measure(const Tokens& tokens) {
    measure_structs(tokens);
    for (const Token& token : tokens) {
      const char c = token.text[0];
      if (text_.kind() == Text::Kind::kernel && token.text.starts_with("tensel_")) {
        throw ValueError(text_.report(token.line, "names that start with tensel_ are reserved"));
      }
      if (c == ';' || c == '{') levels_.back().restart();
      if (c == ',') separate(token);
      if (c == ';') commas_ = 0;
      const bool is_member = previous_ == "." && is_word(c) && !is_digit(c) && !is_digit(before_previous_[0]);
      if (is_member || c == '[') levels_.back().hold(levels_.back().operand + 1);
      if (std::string_view("+-*/%&|^!~?=<>").contains(c) && !awaits_exponent(previous_)) {
        ++levels_.back().operators;
        levels_.back().operand = 0;
      }
      if (c == '(' || c == '[' || c == '{') levels_.push_back({opens_list(c)});
      if ((c == ')' || c == ']' || c == '}') && levels_.size() > 1) close(c);
      require(levels_.back().height() <= most_operators, token, "the operators in one expression are",
              most_operators);
      require(length(levels_) - 1 <= deepest_nesting, token, "brackets nest", deepest_nesting);
      before_previous_ = std::exchange(previous_, token.text);
    }
  }

  /// Whether the commas within are those of a call, a constructor or an initializer.
  [[nodiscard]] bool opens_list(char bracket) const {
    constexpr std::array<std::string_view, 8> keywords{"case", "do",     "else",   "for",
                                                       "if",   "return", "switch", "while"};
    if (bracket == '{') return previous_ == "=" || levels_.back().is_list;
    return bracket == '(' &&
           (previous_ == "]" || (is_word(previous_[0]) && !std::ranges::contains(keywords, previous_)));
  }

  void separate(const Token& comma) {
    Level& level = levels_.back();
    level.restart();
    if (!level.is_list)
      require(++commas_ <= most_commas, comma, "the commas in one statement are", most_commas);
  }

  void close(char bracket) {
    Level inner = levels_.back();
    levels_.pop_back();
    inner.restart();
    if (bracket != '}') levels_.back().hold(inner.earlier);
  }

  const Text& text_;
  std::map<std::string_view, Macro> macros_;
  std::map<std::string_view, i64> structs_;
  i64 spent_ = 0;
  i64 commas_ = 0;
  std::vector<Level> levels_ = std::vector<Level>(1);
  std::string_view previous_ = ";";
  std::string_view before_previous_ = ";";
};

}  // namespace

Text::Text(std::string_view glsl, Kind kind) : kind_(kind) {
  const std::size_t most_bytes = kind == Kind::kernel ? most_kernel_bytes : most_module_bytes;
  if (glsl.size() > most_bytes) {
    fail<ValueError>("{}: the source has {} bytes, past the limit of {}", name_of(kind), glsl.size(),
                     most_bytes);
  }
  if (glsl.contains('\0')) {
    fail<ValueError>("{}: the source has zero bytes in it, as UTF-16 does; save it as UTF-8", name_of(kind));
  }
  glsl = without_byte_order_mark(glsl);
  for (std::size_t i = 0; i < glsl.size(); ++i) {
    if (!glsl.substr(i).starts_with("\r\n")) code_ += glsl[i] == '\r' ? '\n' : glsl[i];
  }
  Tokens tokens = tokens_of(code_);
  std::erase_if(tokens, [](const Token& token) { return token.text == "\n"; });
  if (tokens.size() > 1 && tokens[0].text == "#" && tokens[1].text == "version") {
    const auto start = static_cast<std::size_t>(tokens[0].text.data() - code_.data());
    code_.erase(start, code_.find('\n', start) - start);
  }
  Meter(*this).run();
}

std::string Text::report(int line, std::string_view message) const {
  constexpr std::size_t longest_quote = 160;
  std::string_view rest = code_;
  for (int i = 1; i < line && !rest.empty(); ++i)
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  if (line < 1 || line >= first_prelude_line) return fmt::format("{}: {}", name_of(kind_), message);
  rest = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
  std::string report =
      fmt::format("{}: line {}: {}\n    {}", name_of(kind_), line, message, rest.substr(0, longest_quote));
  // The text may be in any encoding, and a message must be UTF-8.
  std::ranges::replace_if(
      report, [](unsigned char c) { return c > '~' || (c < ' ' && c != '\n' && c != '\t'); }, '?');
  return report;
}

void check_name(std::string_view what, std::string_view name) {
  const bool is_identifier = !name.empty() && name.size() <= longest_name &&
                             std::ranges::all_of(name, is_word) && !is_digit(name[0]);
  if (!is_identifier || name.starts_with("gl_") || name.starts_with("tensel_") || name.contains("__")) {
    fail<ValueError>(
        "kernel: '{}' cannot name {}; use up to {} letters, digits and single underscores, with no digit, "
        "gl_ or tensel_ first",
        name, what, longest_name);
  }
}

}  // namespace tensel::kernel
