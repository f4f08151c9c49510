// Shows the sizes of tensors to Python, in a way that an export can follow.
#pragma once

#include "bindings.h"

namespace tensel::python {

/// The `tensel._sizes.Log` of the function that this thread is exporting, if any.
inline thread_local nb::handle size_log;

inline nb::int_ shown_size(std::int64_t size) {
  return size_log.is_valid() ? nb::borrow<nb::int_>(size_log.attr("read")(size)) : nb::int_(size);
}

/// NumPy's array of an operation's argument. Sizes in it go only to that operation, so they do not escape.
inline nb::object argument_array(nb::handle argument) {
  if (size_log.is_valid()) size_log.attr("is_watching") = false;
  nb::object array = numpy().attr("asarray")(argument);
  if (size_log.is_valid()) size_log.attr("is_watching") = true;
  return array;
}

}  // namespace tensel::python
