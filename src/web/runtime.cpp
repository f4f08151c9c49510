// Cuts the runtime down to what one program needs.
#include "web/runtime.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace tensel::web {
namespace {

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// The runtime has no regular expression, no quote within quotes of its kind, and no nested "#if".
std::string_view first_token(std::string_view script, const Features& features) {
  const auto through = [&](std::string_view end) {
    return script.substr(0, script.find(end, 1) + end.size());
  };
  if (script.starts_with("// #if ")) {
    const std::string_view line = through("\n");
    return features.contains(line.substr(7, line.size() - 8)) ? line : through("// #end");
  }
  if (script.starts_with("//")) return through("\n");
  if (script.starts_with("/*")) return through("*/");
  if (script.front() == '"' || script.front() == '`') return through(script.substr(0, 1));
  return script.substr(
      0, std::max<std::size_t>(std::ranges::find_if_not(script, is_in_word) - script.begin(), 1));
}

}  // namespace

std::string compact(std::string_view script, const Features& features) {
  std::string result = "\n";
  while (!script.empty()) {
    const std::string_view token = first_token(script, features);
    script.remove_prefix(token.size());
    if (token == " " || token == "\n" || token.starts_with("//") || token.starts_with("/*")) continue;
    if (is_in_word(result.back()) && is_in_word(token.front())) result += ' ';
    const bool closes = token == "}" || token == ")" || token == "]";
    if ((closes && result.back() == ',') || (token == "}" && result.back() == ';')) result.pop_back();
    result += token;
  }
  return result;
}

std::string quote(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    // "</script" would end a page's script, if the module were pasted into one.
    if (c == '/' && result.back() == '<') result += '\\';
    result += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
  }
  return result + '"';
}

}  // namespace tensel::web
