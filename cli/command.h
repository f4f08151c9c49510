// What the subcommands share. Each has a file of its own, a declaration here and a row in command_line.cpp.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "tensel/tensel.h"

namespace CLI {
class App;
}

namespace tensel::cli {

// Each declares its options on `command`, and sets the callback that does its work. They all run on the
// default device, which --device sets.
void define_devices(CLI::App& command);
void define_blur(CLI::App& command);
void define_permute(CLI::App& command);
void define_cumsum(CLI::App& command);
void define_run(CLI::App& command);
void define_explain(CLI::App& command);
void define_export(CLI::App& command);
void define_bench(CLI::App& command);

struct Files {
  std::string input;
  std::string output;
};

/// Declares the input, and the output as -o.
void add_files(CLI::App& command, Files& files, const std::string& description);

/// Declares --json, and returns whether it was given once the options are parsed.
std::function<bool()> add_json_flag(CLI::App& command);

/// For `Option::transform`. Accepts only decimal integers: CLI11 would read 010 as 8, and nothing as 0.
std::string decimal(const std::string& text);
/// As strictly: one number, and extents with commas between.
int integer_from(const std::string& text);
Shape shape_from(const std::string& text);

/// At the first separator. `form` is for the error if there is none.
std::pair<std::string, std::string> split(const std::string& text, char separator, std::string_view form);
DType dtype_named(const std::string& name);
std::string read_source(const std::filesystem::path& path);

/// What the command line says of a user's kernel, apart from its inputs.
struct KernelArguments {
  std::vector<std::string> uniforms;
  std::vector<std::string> outputs{"output"};
  std::vector<std::string> dtypes;
  Shape shape;
  Shape groups;
  bool packed_inputs = false;
  bool packed_output = false;

  void add_to(CLI::App& command, const std::string& uniform_help);
  [[nodiscard]] std::pair<KernelOptions, KernelCall> parse() const;
};

/// One tensor from a file, through the device, to a file.
struct Job {
  std::function<Tensor(const std::filesystem::path&)> read = [](const auto& path) { return load_npy(path); };
  std::function<Tensor(const Tensor&)> compute;
  std::function<void(const std::filesystem::path&, const Tensor&)> write = save_npy;
};

/// Prints what was written, and how long each step took.
void run(const Files& files, const Job& job);

/// Prints the line that says what a file now holds.
void report_written(const std::filesystem::path& path, const Tensor& tensor);

/// A software driver has no clocks to warm up.
BenchmarkOptions benchmark_options(const Device& device);

/// Prints one line on standard error.
void report_error(const std::string& message);

/// Tells the user, on standard error, if the device is not a GPU.
void note_software(const Device& device);

}  // namespace tensel::cli
