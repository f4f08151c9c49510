// The JavaScript that launches a plan: the files of runtime/, which the build turns into strings.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tensel::web {

extern const std::string_view program_js;
extern const std::string_view webgl2_js;
extern const std::string_view webgpu_js;

/// The words after the "#if" of the parts that a program needs.
using Features = std::set<std::string, std::less<>>;

/// Only those parts, without comments and spare spaces.
std::string compact(std::string_view script, const Features& features);

/// A string literal, for JavaScript and TypeScript. Of ASCII text it is JSON too.
std::string quote(std::string_view text);

}  // namespace tensel::web
