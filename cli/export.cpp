// tensel export: a model or a kernel as a module for the browser.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "model.h"
#include "progress.h"

namespace tensel::cli {
namespace {

namespace fs = std::filesystem;

struct ExportOptions {
  std::string source;
  std::string folder;
  std::vector<std::string> inputs;
  std::vector<std::string> dynamic;
  WebOptions web;
  KernelArguments kernel;
  ModelArguments model;
};

/// NAME=TYPE:EXTENT,...
WebInput input_from(const std::string& text) {
  constexpr std::string_view form = "NAME=TYPE:EXTENT,...";
  const auto [name, described] = split(text, '=', form);
  const auto [type, extents] = split(described, ':', form);
  return {name, dtype_named(type), shape_from(extents)};
}

/// NAME:AXIS, or NAME:AXIS=LEAST,MOST
void add_dynamic_axis(std::vector<WebInput>& inputs, const std::string& text) {
  constexpr std::string_view form = "NAME:AXIS[=LEAST,MOST]";
  const std::size_t equals = text.rfind('=');
  const auto [name, axis] = split(text.substr(0, equals), ':', form);
  const auto input = std::ranges::find(inputs, name, &WebInput::name);
  if (input == inputs.end()) throw CLI::ValidationError("--dynamic names " + name + ", which is no input");
  WebRange& range = input->dynamic[integer_from(axis)];
  if (equals == std::string::npos) return;
  const auto [least, most] = split(text.substr(equals + 1), ',', form);
  range = {integer_from(least), integer_from(most)};
}

/// A uniform with no value is an input of the page's.
std::vector<fs::path> export_kernel(ExportOptions options) {
  std::vector<WebInput> inputs;
  std::ranges::transform(options.inputs, std::back_inserter(inputs), input_from);
  for (const std::string& axis : options.dynamic) add_dynamic_axis(inputs, axis);
  const auto tensors = std::ssize(inputs);
  const std::map<std::string, DType> scalar_types{
      {"float", DType::float32}, {"int", DType::int32}, {"uint", DType::uint32}, {"bool", DType::bool_}};
  std::map<std::string, std::string> uniforms;
  std::erase_if(options.kernel.uniforms, [&](const std::string& uniform) {
    if (uniform.contains('=')) return false;
    const auto [name, type] = split(uniform, ':', "NAME:TYPE");
    if (!scalar_types.contains(type))
      throw CLI::ValidationError("give " + name +
                                 " its values: only a float, int, uint or bool can come from the page");
    uniforms.emplace(name, type);
    inputs.push_back({name, scalar_types.at(type)});
    return true;
  });
  auto [declared, call] = options.kernel.parse();
  declared.uniforms.merge(uniforms);
  if (!uniforms.empty()) throw CLI::ValidationError(uniforms.begin()->first + " is given twice");
  for (const WebInput& input : std::span(inputs).first(tensors)) declared.inputs.push_back(input.name);

  const Kernel kernel(read_source(options.source), declared);
  options.web.outputs = declared.outputs;
  options.web.device = call.device = Device("none");
  const auto function = [&, call = call](const Tensors& arguments) mutable {
    for (auto i = tensors; i < std::ssize(inputs); ++i) call.uniforms[inputs[i].name] = {arguments[i]};
    return kernel.call({arguments.begin(), arguments.begin() + tensors}, call);
  };
  WebOptions web = options.web;
  web.branches_on_sizes = false;
  const Progress progress("exporting");
  return export_web(function, options.folder, inputs, web);
}

std::vector<fs::path> export_model(ExportOptions options) {
  options.model.inputs = options.inputs;
  const Model model = options.model.load(options.source);
  std::vector<WebInput> inputs;
  for (const Tensor& example : options.model.tensors(model, false))
    inputs.push_back({model.inputs()[inputs.size()].name, example.dtype(), example.shape()});
  for (const std::string& axis : options.dynamic) add_dynamic_axis(inputs, axis);
  const Progress progress("exporting");
  return export_web(model, options.folder, inputs, options.web);
}

}  // namespace

void define_export(CLI::App& command) {
  const auto options = std::make_shared<ExportOptions>();
  const auto add_list = [&](const std::string& name, auto& values, const std::string& help) {
    return command.add_option(name, values, help)->allow_extra_args(false);
  };
  options->web.name.clear();
  command.add_option("source", options->source, "A .onnx model, or a GLSL kernel")
      ->required()
      ->type_name("FILE");
  command.add_option("--web", options->folder, "The folder for the module")->required()->type_name("DIR");
  command.add_option("--name", options->web.name, "Of the files; by default the source's");
  add_list("--backends", options->web.backends, "By default webgpu,webgl2")->delimiter(',');
  add_list("-i,--input", options->inputs,
           "Such as A=float32:480,640, or A=480,640 for a model; repeat for each")
      ->type_name("NAME=TYPE:EXTENT,...");
  add_list("--dynamic", options->dynamic, "An axis whose extent the page chooses; repeat for each")
      ->type_name("NAME:AXIS[=LEAST,MOST]");
  options->kernel.add_to(command,
                         "Such as gain:float=2, or gain:float for the page to give; repeat for each");
  options->model.add_precision(command);
  command.callback([options, &command] {
    const auto write = chooses_model(command, options->source) ? export_model : export_kernel;
    if (options->web.name.empty()) options->web.name = fs::path(options->source).stem();
    for (const fs::path& path : write(*options))
      fmt::print("{}: {} bytes\n", path.string(), fs::file_size(path));
  });
}

}  // namespace tensel::cli
