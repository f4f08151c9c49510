// tensel explain: a model's kernels, with their times.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "json.h"
#include "model.h"
#include "progress.h"
#include "tensel/trace.h"

namespace tensel::cli {
namespace {

namespace fs = std::filesystem;

Json profile_as_json(const ModelProfile& profile, const std::string& language) {
  Json kernels = Json::array();
  for (const auto& [kernel, nodes, result, ms] : profile.kernels) {
    kernels.push_back({{"name", kernel.name},
                       {"ms", ms},
                       {"nodes", nodes},
                       {"operations", kernel.operations},
                       {"result", result},
                       {"workgroups", kernel.workgroups},
                       {"workgroup_size", kernel.workgroup_size},
                       {"shared_bytes", kernel.shared_bytes}});
    if (!language.empty()) kernels.back()["source"] = kernel.source(language);
  }
  return {{"device", as_json(default_device())},        {"kernels", kernels},
          {"weight_bytes", profile.weight_bytes},       {"output_bytes", profile.output_bytes},
          {"temporary_bytes", profile.temporary_bytes}, {"live_bytes", profile.live_bytes}};
}

}  // namespace

void define_explain(CLI::App& command) {
  struct ExplainOptions {
    std::string path;
    std::string language;
    std::string trace;
    ModelArguments arguments;
  };
  const auto options = std::make_shared<ExplainOptions>();
  command.add_option("model", options->path, "The ONNX file")->required()->type_name("FILE");
  options->arguments.add_to(command);
  command.add_option("--source", options->language, "Also print each kernel's code")
      ->check(CLI::IsMember({"spirv", "glsl-es", "wgsl", "ir"}));
  command.add_option("--trace", options->trace, "Also write the kernels as a trace that Perfetto opens")
      ->type_name("FILE.json");
  command.callback([options, wants_json = add_json_flag(command)] {
    std::error_code missing;
    if (fs::equivalent(options->trace, options->path, missing))
      throw CLI::ValidationError("--trace would replace the model");
    const Model model = options->arguments.load(options->path);
    const ModelProfile profile = with_progress(
        "timing the kernels", [&] { return model.profile(options->arguments.tensors(model, false)); });
    note_software(model.device());
    if (!options->trace.empty()) save_trace(options->trace, profile);
    if (wants_json()) return print_json(profile_as_json(profile, options->language));
    for (const Port& port : model.inputs()) fmt::print("input '{}': {}\n", port.name, to_string(port));
    for (const Port& port : model.outputs()) fmt::print("output '{}': {}\n", port.name, to_string(port));
    fmt::print("{}\n", to_string(profile));
    for (std::size_t i = 0; i < profile.kernels.size() && !options->language.empty(); ++i)
      fmt::print("\n== kernel {}\n{}\n", i, profile.kernels[i].kernel.source(options->language));
  });
}

}  // namespace tensel::cli
