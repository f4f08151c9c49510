// The tensel program.
#include "command_line.h"

int main(int argc, char** argv) { return tensel::cli::run_command_line({argv + 1, argv + argc}); }
