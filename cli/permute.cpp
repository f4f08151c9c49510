// tensel permute: a .npy array with its axes reordered.
#include <CLI/CLI.hpp>

#include "command.h"

namespace tensel::cli {

void define_permute(CLI::App& command) {
  struct PermuteOptions {
    Files files;
    std::vector<int> axes;
  };
  const auto options = std::make_shared<PermuteOptions>();
  add_files(command, options->files, "The .npy array");
  command
      .add_option("--axes", options->axes,
                  "For each axis of the output, the input's axis, with commas between")
      ->required()
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(decimal);
  command.callback([options] {
    run(options->files, {.compute = [&](const Tensor& x) { return permute_dims(x, options->axes); }});
  });
}

}  // namespace tensel::cli
