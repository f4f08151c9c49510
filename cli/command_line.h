// The whole command as a function, so that the Python package can offer it without a second copy of Tensel.
#pragma once

#include <string>
#include <vector>

namespace tensel::cli {

/// Takes the arguments after the program's name, and returns the exit status. Call it once, before any device
/// is used.
int run_command_line(const std::vector<std::string>& arguments);

}  // namespace tensel::cli
