// Loading, running and timing ONNX models, for the subcommands that take one.
#include "model.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <future>
#include <set>

#include "json.h"
#include "progress.h"

namespace tensel::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// Leaves room for a number and an extension in the 255 bytes that file systems allow a name.
constexpr std::size_t longest_stem = 200;

double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// An output's name is any text, so only its letters and digits reach the file system.
fs::path file_for(std::string name, std::set<std::string>& taken) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  name.resize(std::min(name.size(), longest_stem));
  std::string stem = name;
  for (int i = 2; !taken.insert(CLI::detail::to_lower(stem)).second; ++i)
    stem = fmt::format("{}_{}", name, i);
  return stem + ".npy";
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
      shape = shape_from(value);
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
    report_written(file, outputs[i]);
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

  const Timing timing = benchmark([&] { return model.call(inputs); }, benchmark_options(device));
  std::vector<double> times(BenchmarkOptions().batches * timing.calls_per_batch);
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

}  // namespace tensel::cli
