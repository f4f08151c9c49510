// The tensel command, for the package's entry point.
#include "../../cli/command_line.h"
#include "bindings.h"

namespace tensel::python {

void bind_command(nb::module_& m) {
  // As bytes, because a file's name need not be UTF-8.
  m.def(
      "_run_command_line",
      [](const std::vector<nb::bytes>& given) {
        std::vector<std::string> arguments;
        for (const nb::bytes& argument : given) arguments.emplace_back(argument.c_str(), argument.size());
        return without_gil([&] { return cli::run_command_line(arguments); });
      },
      "arguments"_a);
}

}  // namespace tensel::python
