// The forms that the array functions' arguments take in Python, beside those in bindings.h.
#pragma once

#include "bindings.h"

namespace tensel::python {

using AxisList = std::variant<int, std::vector<int>>;
using TensorTuple = nb::typed<nb::tuple, Tensor, nb::ellipsis>;

inline std::vector<int> axis_list(const AxisList& axes) {
  const int* axis = std::get_if<int>(&axes);
  return axis != nullptr ? std::vector{*axis} : std::get<std::vector<int>>(axes);
}

inline std::optional<std::vector<int>> axis_list(const std::optional<AxisList>& axes) {
  return axes ? std::optional(axis_list(*axes)) : std::nullopt;
}

inline TensorTuple tuple_of(const Tensors& tensors) { return nb::tuple(nb::cast(tensors)); }

/// The items of an iterable. Arrays among them go to the device of the tensors.
Tensors tensors_from(nb::handle objects);

/// A Python or NumPy number, or a tensor of one element, which is read.
Scalar scalar_from(std::string_view operation, nb::handle object);

}  // namespace tensel::python
