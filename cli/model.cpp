// The subcommands' work on ONNX models.
#include "model.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <future>
#include <set>

#include "json.h"
#include "progress.h"
#include "tensel/trace.h"

namespace tensel::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// An output's name is any text, so only its letters and digits reach the file system.
fs::path file_for(std::string name, std::set<std::string>& taken) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  name.resize(std::min<std::size_t>(name.size(), 200));
  std::string stem = name;
  for (int i = 2; !taken.insert(CLI::detail::to_lower(stem)).second; ++i)
    stem = fmt::format("{}_{}", name, i);
  return stem + ".npy";
}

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

bool chooses_model(const CLI::App& command, const fs::path& source) {
  const bool is_model = CLI::detail::to_lower(source.extension()) == ".onnx";
  for (const std::string option : {"--precision", "--uniform", "--shape", "--dtype", "--outputs", "--groups",
                                   "--packed-inputs", "--packed-output"}) {
    if (command.count(option) > 0 && is_model != (option == "--precision"))
      throw CLI::ValidationError(option +
                                 (is_model ? " is only for a kernel" : " is only for a .onnx model"));
  }
  return is_model;
}

void ModelArguments::add_precision(CLI::App& command) {
  command.add_option("--precision", precision, "For a model: store its weights and activations in float16")
      ->check(CLI::IsMember({"float16"}));
}

void ModelArguments::add_to(CLI::App& command) {
  command
      .add_option("-i,--input", inputs,
                  "A .npy array, or a shape for zeros; repeat for each. By default zeros")
      ->allow_extra_args(false)
      ->type_name("NAME=FILE|NAME=EXTENT,...");
  add_precision(command);
}

Model ModelArguments::load(const fs::path& path) const {
  const Progress progress("loading the model");
  // Opening a GPU takes longer than reading most models, so they overlap.
  auto opening = std::async(std::launch::async, [device = default_device()] { device.ping(); });
  Model model =
      tensel::load(path, {.precision = precision.empty() ? std::nullopt : std::optional(DType::float16)});
  opening.get();
  return model;
}

Tensors ModelArguments::tensors(const Model& model, bool needs_files) const {
  NamedTensors arrays;
  std::map<std::string, Shape> shapes;
  for (const std::string& input : inputs) {
    const auto [name, value] = split(input, '=', needs_files ? "NAME=FILE" : "NAME=FILE or NAME=EXTENT,...");
    if (shapes.contains(name)) throw CLI::ValidationError(name + " is given twice");
    Shape& shape = shapes[name];
    if (needs_files || value.find_first_not_of("0123456789,") != std::string::npos) {
      shape = arrays.emplace(name, load_npy(value)).first->second.shape();
    } else {
      for (const std::string& extent : CLI::detail::split(value, ','))
        shape.push_back(std::stoi(decimal(extent)));
    }
  }
  if (needs_files) return model.ordered(arrays);
  Tensors all = model.example_inputs(shapes);
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (const auto given = arrays.find(model.inputs()[i].name); given != arrays.end()) all[i] = given->second;
  }
  return all;
}

void run_model(const fs::path& path, const ModelArguments& arguments, const fs::path& destination) {
  const Model model = arguments.load(path);
  const bool one_file = destination.extension() == ".npy";
  if (one_file && model.outputs().size() > 1)
    throw CLI::ValidationError("with several outputs, -o names a folder");
  const Tensors outputs = with_progress("running the model", [&] {
    Tensors results = model.call(arguments.tensors(model, true));
    synchronize();
    return results;
  });
  if (!one_file) fs::create_directories(destination);
  std::set<std::string> taken;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const fs::path file = one_file ? destination : destination / file_for(model.outputs()[i].name, taken);
    save_npy(file, outputs[i]);
    fmt::print("{}: {} [{}] on {}\n", file.string(), name_of(outputs[i].dtype()),
               fmt::join(outputs[i].shape(), ", "), model.device().name());
  }
}

void bench_model(const fs::path& path, const ModelArguments& arguments, bool json) {
  const Device device = default_device();
  note_software(device);
  device.ping();
  const auto start = Clock::now();
  const Model model = arguments.load(path);
  std::optional<Progress> progress(std::in_place, "timing the model");
  const Tensors inputs = arguments.tensors(model, false);
  eval(inputs);
  std::vector<std::vector<std::byte>> arrays;
  for (const Tensor& input : inputs) arrays.push_back(input.storage_bytes());
  const auto host_to_host = [&] {
    Tensors uploaded;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      uploaded.push_back(from_storage(arrays[i], inputs[i].shape(), inputs[i].dtype()));
    for (const Tensor& output : model.call(uploaded)) (void)output.storage_bytes();
  };
  host_to_host();
  const double first_ms = ms_since(start);

  const Timing timing = benchmark([&] { return model.call(inputs); },
                                  {.warm_up_ms = device.is_software() ? 0 : BenchmarkOptions().warm_up_ms});
  std::vector<double> times(5 * timing.calls_per_batch);
  for (double& ms : times) {
    const auto began = Clock::now();
    host_to_host();
    ms = ms_since(began);
  }
  std::ranges::sort(times);
  const double host_to_host_ms = times[times.size() / 2];
  progress.reset();
  if (json) {
    return print_json({{"device", as_json(device)},
                       {"first_result_ms", first_ms},
                       {"device_ms", timing.median_ms},
                       {"host_to_host_ms", host_to_host_ms}});
  }
  fmt::print("{} on {} ({})\n", path.string(), device.name(), device.id());
  fmt::print("{:<24}{:>10.1f} ms\n", "load and first result", first_ms);
  fmt::print("{:<24}{:>10.3f} ms\n", "on the device", timing.median_ms);
  fmt::print("{:<24}{:>10.3f} ms\n", "host to host", host_to_host_ms);
}

void define_explain(CLI::App& command) {
  struct Options {
    std::string path;
    std::string language;
    std::string trace;
    ModelArguments arguments;
  };
  const auto options = std::make_shared<Options>();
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
