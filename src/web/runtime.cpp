// Cuts the runtime down to what one program needs.
#include "web/runtime.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "core/math.h"

namespace tensel::web {
namespace {

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$'; }

using Tokens = std::vector<std::string_view>;

bool is_among(std::string_view word, std::string_view words) {
  return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

/// The runtime's own constants are all in capitals, unlike the browser's classes.
bool keeps_its_name(std::string_view word) {
  constexpr std::string_view keywords =
      " async await break catch const else export false finally for if in instanceof let new null of return "
      "throw true try typeof undefined import ";
  constexpr std::string_view globals =
      " URL crypto encodeURIComponent fetch navigator performance setTimeout ";
  constexpr std::string_view shared = " backends div load reciprocal shift spec wordsOf ";
  const bool is_class = std::isupper(word.front()) != 0 && std::ranges::any_of(word, ::islower) &&
                        !is_among(word, " Type Kind ");
  return std::isdigit(word.front()) != 0 || is_class || is_among(word, keywords) || is_among(word, globals) ||
         is_among(word, shared);
}

/// The text of a template literal is a token up to each "${", and from the "}" that ends that.
Tokens tokens_of(std::string_view script, const Features& features) {
  Tokens tokens;
  std::map<std::string_view, std::string_view> defined;
  const auto through = [&](std::string_view end) { return script.find(end, 1) + end.size(); };
  for (bool in_template = false; !script.empty();) {
    std::size_t size =
        std::max<std::size_t>(std::ranges::find_if_not(script, is_in_word) - script.begin(), 1);
    if (script.starts_with("...")) size = 3;
    if (script.starts_with("=>")) size = 2;
    if (script.starts_with("//")) size = through("\n");
    if (script.starts_with("/*")) size = through("*/");
    if (script.front() == '"') size = through("\"");
    if (script.front() == '`' || (in_template && script.front() == '}')) {
      size = through("`");
      in_template = script.substr(0, size).contains("${");
      if (in_template) size = through("${");
    }
    const std::string_view token = script.substr(0, size);
    const std::string_view last_word = token.substr(token.rfind(' ') + 1, size - token.rfind(' ') - 2);
    if (token.starts_with("// #if ") && !features.contains(last_word)) size = through("// #end");
    if (token.starts_with("// #define ")) defined[token.substr(11, token.rfind(' ') - 11)] = last_word;
    script.remove_prefix(size);
    if (token == " " || token == "\n" || token.starts_with("//") || token.starts_with("/*")) continue;
    tokens.push_back(defined.contains(token) ? defined.at(token) : token);
  }
  return tokens;
}

/// Gives each variable the first letter that is free in its scope, which makes like code alike for a
/// compressor.
class Renamer {
 public:
  explicit Renamer(const Tokens& tokens) : tokens_(tokens), places_(tokens.size()) {
    std::vector<int> open;
    for (int i = 1; i + 1 < length(tokens); ++i) {
      const std::string_view token = tokens[i];
      const std::string_view before = tokens[i - 1];
      const bool in_object = !open.empty() && tokens[open.back()] == "{" && !places_[open.back()].opens_block;
      const bool is_key = in_object && is_among(before, " { , async ");
      places_[i].opens_block = token == "{" && is_among(before, " ) => else try finally ");
      if (is_among(token, " ( [ { ")) open.push_back(i);
      if (is_among(token, " ) ] } ")) {
        places_[open.back()].closer = i;
        open.pop_back();
      }
      if (!is_in_word(token.front()) || before == "." || keeps_its_name(token)) continue;
      places_[i].is_shorthand = is_key && is_among(tokens[i + 1], " , } ");
      places_[i].is_variable = !is_key || places_[i].is_shorthand;
    }
    rename_block(0, length(tokens));
  }

  [[nodiscard]] bool is_variable(int i) const { return places_[i].is_variable; }
  [[nodiscard]] bool continues_declaration(int i) const { return places_[i].continues_declaration; }
  [[nodiscard]] std::string spelling(int i) const {
    const Place& place = places_[i];
    if (!place.is_variable) return std::string(tokens_[i]);
    return place.is_shorthand ? fmt::format("{}:{}", tokens_[i], place.name) : std::string(1, place.name);
  }

 private:
  struct Place {
    bool opens_block = false;
    bool is_variable = false;
    /// As in `{ a }`, which is a key too.
    bool is_shorthand = false;
    bool continues_declaration = false;
    int closer = 0;
    char name = 0;
  };

  [[nodiscard]] bool declares(int i) const { return is_among(tokens_[i], " const let "); }

  /// Names the variable at `at` throughout a scope, unless an outer scope has.
  void bind(int at, int first, int end) {
    if (!places_[at].is_variable || places_[at].name != 0) return;
    std::string free = "etnirsaouclhdpfmgbyvwxkqzjABCDEFGHIJKLMNOPQRSTUVWXYZ_$";
    for (int i = first; i < end; ++i) std::erase(free, places_[i].name);
    for (int i = first; i < end; ++i) {
      if (places_[i].is_variable && tokens_[i] == tokens_[at]) places_[i].name = free.at(0);
    }
  }

  /// What a block does not declare, such as a parameter, belongs to the statement that it is in.
  void rename_block(int first, int end) {
    std::vector<int> starts{first};
    for (int i = first; i < end; i = std::max(i, places_[i].closer) + 1) {
      if (tokens_[i] == ";") starts.push_back(i + 1);
      if (!declares(i)) continue;
      for (int k = i; !is_among(tokens_[k], " = ; "); ++k) bind(k, first, end);
    }
    starts.push_back(end);
    for (int k = 0; k + 1 < length(starts); ++k) {
      if (k > 0 && starts[k] < end && declares(starts[k]) && declares(starts[k - 1]))
        places_[starts[k]].continues_declaration = true;
      std::vector<int> blocks;
      for (int i = starts[k]; i < starts[k + 1]; ++i) {
        bind(i, starts[k], starts[k + 1]);
        if (places_[i].opens_block) blocks.push_back(std::exchange(i, places_[i].closer));
      }
      for (const int block : blocks) rename_block(block + 1, places_[block].closer);
    }
  }

  const Tokens& tokens_;
  std::vector<Place> places_;
};

}  // namespace

std::string compact(std::string_view script, const Features& features) {
  const Tokens tokens = tokens_of(script, features);
  const Renamer renamer(tokens);
  std::string result;
  for (int i = 0; i < length(tokens); ++i) {
    const std::string_view token = tokens[i];
    const char last = result.empty() ? ' ' : result.back();
    if (is_in_word(last) && is_in_word(token.front())) result += ' ';
    if ((is_among(token, " ) ] } ") && last == ',') || (token == "}" && last == ';')) result.pop_back();
    if (token == "=>" && tokens[i - 3] == "(" && renamer.is_variable(i - 2) && tokens[i - 4] != "async") {
      result.pop_back();
      result.erase(result.rfind('('), 1);
    }
    if (renamer.continues_declaration(i)) {
      result.back() = ',';
    } else if (token.front() == '"' && result.ends_with("\"+")) {
      result.resize(result.size() - 2);
      result += token.substr(1);
    } else {
      result += token == "const" ? "let" : renamer.spelling(i);
    }
  }
  return result;
}

std::string quote(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    // "</script" would end a page's script, if the module were pasted into one.
    if (c == '/' && result.back() == '<') result += '\\';
    // After "<!--", a page's parser may pass over the real end of the script.
    if (c == '!' && result.back() == '<') {
      result += "\\u0021";
    } else if (c == '\n') {
      result += "\\n";
    } else {
      result += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
    }
  }
  return result + '"';
}

}  // namespace tensel::web
