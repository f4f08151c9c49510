// The tensel command: its subcommands, their common options, and how it fails.
#include "command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "command.h"

namespace tensel::cli {
namespace {

struct Subcommand {
  const char* name;
  const char* summary;
  const char* example;
  void (*define)(CLI::App&);
};

constexpr Subcommand subcommands[] = {
    {"devices", "List the devices, best first", "tensel devices", define_devices},
    {"blur", "Blur PNG or JPEG pictures", "tensel blur photo.jpg -o out.png --radius 7", define_blur},
    {"permute", "Reorder the axes of a .npy array", "tensel permute a.npy -o b.npy --axes 2,0,1",
     define_permute},
    {"cumsum", "Take running sums of a .npy array", "tensel cumsum a.npy -o b.npy --axis 1", define_cumsum},
    {"run", "Run an ONNX model or your own GLSL kernel", "tensel run kernel.glsl --input A=a.npy -o b.npy",
     define_run},
    {"explain", "List the kernels of an ONNX model, with their times", "tensel explain model.onnx",
     define_explain},
    {"export", "Write a model or a kernel as a module for the browser",
     "tensel export kernel.glsl --input A=float32:64,64 --web out", define_export},
    {"bench", "Time a model, or the main kernels against a plain copy", "tensel bench --device vulkan:0",
     define_bench},
};

constexpr int work_failed = 1;
constexpr int bad_usage = 2;

int report(int status, const std::string& message) {
  report_error(message);
  return status;
}

void add_device_option(CLI::App& command) {
  // The library reads the variable when it first needs a device, which is after the options are parsed.
  command
      .add_option_function<std::string>(
          "--device", [](const std::string& id) { setenv("TENSEL_DEVICE", id.c_str(), 1); },
          "An id from 'tensel devices'; by default TENSEL_DEVICE, else the best")
      ->type_name("ID");
}

int parse_and_run(const std::vector<std::string>& arguments) {
  CLI::App app("Runs tensor operations as fused GPU shaders.", "tensel");
  app.set_version_flag("--version", "tensel " TENSEL_VERSION);
  app.require_subcommand(0, 1);
  add_device_option(app);
  std::string examples = "Examples:";
  for (const auto& [name, summary, example, define] : subcommands) {
    CLI::App& command = *app.add_subcommand(name, summary);
    command.footer(fmt::format("Example:\n  {}", example));
    define(command);
    add_device_option(command);
    examples += fmt::format("\n  {}", example);
  }
  app.footer(examples);
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    if (app.get_subcommands().empty()) throw CLI::RequiredError::Subcommand(1);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    return report(bad_usage, fmt::format("{}; see 'tensel {}--help'", error.what(),
                                         chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }
  return EXIT_SUCCESS;
}

}  // namespace

int run_command_line(const std::vector<std::string>& arguments) {
  try {
    return parse_and_run(arguments);
  } catch (const std::bad_alloc&) {
    return report(work_failed, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(work_failed, error.what());
  }
}

}  // namespace tensel::cli
