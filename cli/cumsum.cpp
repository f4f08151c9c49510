// tensel cumsum: running sums of a .npy array.
#include <CLI/CLI.hpp>

#include "command.h"

namespace tensel::cli {

void define_cumsum(CLI::App& command) {
  struct CumsumOptions {
    Files files;
    std::optional<int> axis;
    ScanOptions scan;
  };
  const auto options = std::make_shared<CumsumOptions>();
  add_files(command, options->files, "The .npy array");
  command.add_option("--axis", options->axis, "The axis to sum along; without it, the array is flattened")
      ->transform(decimal);
  command.add_flag("--exclusive", options->scan.exclusive, "Leave each element out of its own sum");
  command.add_flag("--reverse", options->scan.reverse, "Sum from the end of the axis");
  command.callback([options] {
    run(options->files,
        {.compute = [&](const Tensor& x) { return cumsum(x, options->axis, options->scan); }});
  });
}

}  // namespace tensel::cli
