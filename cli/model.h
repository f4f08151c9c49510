// What the subcommands that take an ONNX model share.
#pragma once

#include "command.h"

namespace tensel::cli {

/// Whether the source is a model, by its extension, and not a kernel. Refuses the other kind's options.
bool chooses_model(const CLI::App& command, const std::filesystem::path& source);

struct ModelArguments {
  /// Each NAME=FILE or NAME=EXTENT,...
  std::vector<std::string> inputs;
  std::string precision;

  void add_precision(CLI::App& command);
  /// Both options.
  void add_to(CLI::App& command);

  [[nodiscard]] Model load(const std::filesystem::path& path) const;
  /// In the model's order. Unless it `needs_files`, an input that has no file is zeros.
  [[nodiscard]] Tensors tensors(const Model& model, bool needs_files) const;
};

void run_model(const std::filesystem::path& path, const ModelArguments& arguments,
               const std::filesystem::path& destination);
void bench_model(const std::filesystem::path& path, const ModelArguments& arguments, bool json);

}  // namespace tensel::cli
