// Calling back into Python from a thread that the interpreter's exit may stop.
#pragma once

#include "bindings.h"

namespace tensel::python {

/// `function(*arguments)`, for a program's own code, which may run for long.
nb::object call_back(nb::handle function, const nb::tuple& arguments);

}  // namespace tensel::python
