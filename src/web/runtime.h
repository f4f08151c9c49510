// The JavaScript that launches a plan: the files of runtime/, which the build turns into strings.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tensel::web {

extern const std::string_view names_js;
extern const std::string_view program_js;
extern const std::string_view webgl2_js;
extern const std::string_view webgpu_js;

/// The words after the "#if" of the parts that a program needs.
using Features = std::set<std::string, std::less<>>;

/// Keeps the lines from "// #if feature" to "// #end" only for those features, follows each
/// "// #define word replacement", drops comments and spaces, and shortens variables' names. It reads no more
/// than the runtime uses: statements end in semicolons, and there is no regular expression, class, label or
/// nested "#if".
std::string compact(std::string_view script, const Features& features);

/// A string literal, for JavaScript and TypeScript. Of ASCII text it is JSON too.
std::string quote(std::string_view text);

}  // namespace tensel::web
