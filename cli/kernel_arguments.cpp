// The options that describe a user's kernel, and the pieces of their text.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <fstream>

#include "command.h"

namespace tensel::cli {
namespace {

Scalar number_from(const std::string& text) {
  const auto parses = [&](auto& value) {
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && stop == text.data() + text.size();
  };
  if (text == "true" || text == "false") return text == "true";
  if (std::int64_t whole = 0; parses(whole)) return whole;
  if (double real = 0; parses(real)) return real;
  throw CLI::ValidationError("'" + text + "' is not a number");
}

}  // namespace

std::pair<std::string, std::string> split(const std::string& text, char separator, std::string_view form) {
  const std::size_t at = text.find(separator);
  if (at == std::string::npos)
    throw CLI::ValidationError(fmt::format("'{}' is not of the form {}", text, form));
  return {text.substr(0, at), text.substr(at + 1)};
}

DType dtype_named(const std::string& name) {
  const auto* const found = std::ranges::find(all_dtypes, name, [](DType dtype) { return name_of(dtype); });
  if (found == all_dtypes.end())
    throw CLI::ValidationError("'" + name + "' is not a type such as float32 or uint8");
  return *found;
}

std::string read_source(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || !std::filesystem::is_regular_file(path))
    throw OSError("cannot read the kernel " + path.string());
  return {std::istreambuf_iterator<char>(file), {}};
}

void KernelArguments::add_to(CLI::App& command, const std::string& uniform_help) {
  const auto add_list = [&](const std::string& name, auto& values, const std::string& help) {
    return command.add_option(name, values, help)->allow_extra_args(false);
  };
  add_list("-u,--uniform", uniforms, uniform_help)->type_name("NAME:TYPE=VALUE,...");
  add_list("--shape", shape, "The output's; by default the inputs' shapes broadcast together")
      ->delimiter(',')
      ->transform(decimal);
  add_list("--dtype", dtypes, "One for each output, or for all; by default float32")->delimiter(',');
  add_list("--outputs", outputs, "The names of several outputs")->delimiter(',');
  add_list("--groups", groups, "The workgroups of a kernel in the tiled form")
      ->delimiter(',')
      ->transform(decimal);
  command.add_flag("--packed-inputs", packed_inputs, "The kernel reads 2x2 blocks");
  command.add_flag("--packed-output", packed_output, "The kernel writes 2x2 blocks");
}

std::pair<KernelOptions, KernelCall> KernelArguments::parse() const {
  KernelOptions declared{{}, {}, packed_inputs, packed_output, outputs};
  KernelCall call;
  if (!shape.empty()) call.shape = shape;
  if (!groups.empty()) call.groups = groups;
  for (const std::string& uniform : uniforms) {
    const auto [declaration, values] = split(uniform, '=', "NAME:TYPE=VALUE,...");
    const auto [name, type] = split(declaration, ':', "NAME:TYPE");
    if (!declared.uniforms.emplace(name, type).second) throw CLI::ValidationError(name + " is given twice");
    for (const std::string& value : CLI::detail::split(values, ','))
      call.uniforms[name].emplace_back(number_from(value));
  }
  if (!dtypes.empty()) call.dtypes.clear();
  std::ranges::transform(dtypes, std::back_inserter(call.dtypes), dtype_named);
  return {declared, call};
}

}  // namespace tensel::cli
