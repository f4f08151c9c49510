// tensel run: a model or a user's kernel, from files to files.

#include <CLI/CLI.hpp>

#include "batch.h"
#include "model.h"
#include "progress.h"

namespace tensel::cli {
namespace {

namespace fs = std::filesystem;

struct RunOptions {
  std::string source;
  std::string destination;
  std::vector<std::string> inputs;
  KernelArguments kernel;
  ModelArguments model;
};

void run_kernel(const RunOptions& options) {
  const fs::path destination = options.destination;
  const bool one_file = destination.extension() == ".npy" || names_picture(destination);
  if (one_file && options.kernel.outputs.size() > 1)
    throw CLI::ValidationError("with several outputs, -o names a folder");
  auto [declared, call] = options.kernel.parse();
  std::vector<fs::path> paths;
  for (const std::string& input : options.inputs) {
    const auto [name, path] = split(input, '=', "NAME=FILE");
    declared.inputs.push_back(name);
    paths.emplace_back(path);
  }

  std::optional<Progress> progress(std::in_place, "running the kernel");
  const Kernel kernel(read_source(options.source), declared);
  std::vector<KernelInput> inputs;
  for (const fs::path& path : paths)
    inputs.emplace_back(names_picture(path) ? image::read(path) : load_npy(path));
  // A picture made from a picture keeps its depth and its colour profile.
  image::WriteOptions picture;
  if (names_picture(destination) && !paths.empty() && names_picture(paths[0])) {
    picture.profile = image::read_profile(paths[0]);
    if (options.kernel.dtypes.empty()) call.dtypes = {std::get<Tensor>(inputs[0]).dtype()};
  }
  const std::vector<Tensor> outputs = kernel.call(inputs, call);
  eval(outputs);
  synchronize();
  progress.reset();

  if (!one_file) fs::create_directories(destination);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& output = outputs[i];
    const fs::path path = one_file ? destination : destination / (options.kernel.outputs[i] + ".npy");
    if (names_picture(path)) {
      image::write(path, output, picture);
    } else {
      save_npy(path, output);
    }
    report_written(path, output);
  }
}

}  // namespace

void define_run(CLI::App& command) {
  const auto options = std::make_shared<RunOptions>();
  command.add_option("source", options->source, "A .onnx model, or a GLSL kernel")
      ->required()
      ->type_name("FILE");
  command
      .add_option("-o,--output", options->destination,
                  "A .npy, .png or .jpg file, or a folder for NAME.npy files")
      ->required()
      ->type_name("PATH");
  command.add_option("-i,--input", options->inputs, "A .npy array or a picture; repeat for each")
      ->allow_extra_args(false)
      ->type_name("NAME=FILE");
  options->kernel.add_to(command, "Such as gain:float=2; repeat for each");
  options->model.add_precision(command);
  command.callback([options, &command] {
    if (!chooses_model(command, options->source)) return run_kernel(*options);
    options->model.inputs = options->inputs;
    run_model(options->source, options->model, options->destination);
  });
}

}  // namespace tensel::cli
