// What the binders share: the forms that arguments take in Python, and their conversions.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <span>

#include "tensel/tensel.h"

namespace nb = nanobind;

namespace tensel::python {

using namespace nb::literals;

/// For every call that may compile, copy or wait for long.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

template <class Call>
auto without_gil(const Call& call) {
  const nb::gil_scoped_release released;
  return call();
}

/// For a program's own code, which may run for long. From Python 3.15, nanobind's form makes the exit wait.
struct GilTaken {
  GilTaken() = default;
  GilTaken(const GilTaken&) = delete;
  GilTaken& operator=(const GilTaken&) = delete;
  ~GilTaken() { PyGILState_Release(state); }

  PyGILState_STATE state = PyGILState_Ensure();
};

nb::handle numpy();

/// A list or a tuple.
bool is_sequence(nb::handle object);
bool is_array_like(nb::handle object);
bool is_dtype_like(nb::handle object);

/// A tensor, a number, nested sequences, or anything that NumPy sees as an array.
class ArrayLike : public nb::object {
  NB_OBJECT_DEFAULT(ArrayLike, object, "numpy.typing.ArrayLike", is_array_like)
};
using OptionalArray = std::optional<ArrayLike>;

class DTypeLike : public nb::object {
  NB_OBJECT_DEFAULT(DTypeLike, object, "numpy.typing.DTypeLike", is_dtype_like)
};

class NumPyDType : public nb::object {
  NB_OBJECT_DEFAULT(NumPyDType, object, "numpy.dtype[typing.Any]", is_dtype_like)
};

class NumPyArray : public nb::object {
  NB_OBJECT_DEFAULT(NumPyArray, object, "numpy.typing.NDArray[typing.Any]", is_array_like)
};

using DeviceLike = std::optional<std::variant<Device, std::string>>;
using ShapeLike = std::variant<std::int64_t, Shape>;

/// Stands for a Python number while a function is traced, so it takes its width from the tensors beside it.
struct TracedNumber : Tensor {
  explicit TracedNumber(const Tensor& tensor, const std::optional<Scalar>& example = {})
      : Tensor(tensor.node()), example(example) {}
  /// As in Operand.
  std::optional<Scalar> example;
};

/// The memory of a contiguous Python buffer, for as long as this lives.
class Bytes {
 public:
  explicit Bytes(nb::handle object, int flags = PyBUF_SIMPLE);
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;
  ~Bytes() { PyBuffer_Release(&view_); }

  [[nodiscard]] std::span<std::byte> span() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

OptionalDevice device_from(const DeviceLike& device);
Shape shape_from(const ShapeLike& shape);
DType dtype_from(nb::handle dtype);
std::optional<DType> optional_dtype_from(const std::optional<DTypeLike>& dtype);
/// float32 for None.
DType dtype_or_float(const std::optional<DTypeLike>& dtype);
NumPyDType to_python(DType dtype);

/// Nothing unless it is Python's own bool, int or float: NumPy's scalars have a width.
std::optional<Scalar> number_from(nb::handle object);
/// The element type of `array`, which NumPy made of `object`; float32 for Python's own floats.
DType natural_dtype(nb::handle object, nb::handle array);
/// At the width that Python has, as far as the device allows. Operations narrow it as they would the number.
Tensor run_time_number(const Scalar& number, const OptionalDevice& device);
/// A tensor as it is; anything else is uploaded.
Tensor tensor_from(nb::handle object, const OptionalDevice& device = {}, std::optional<DType> dtype = {});
/// An optional argument. An array goes to the device of x.
std::optional<Tensor> tensor_beside(const Tensor& x, const std::optional<ArrayLike>& object);
/// A number stays one, and an array goes to the device of x.
Operand operand_beside(const Tensor& x, nb::handle object);
/// The device of the first tensor among the objects.
OptionalDevice device_among(std::span<const nb::handle> objects);
/// Arrays among the objects go to the device of the tensors.
std::vector<Operand> operands_from(std::span<const nb::handle> objects);
/// What a traced function is called with. `numbers` has the positions of Python's numbers, with examples.
nb::tuple traced_arguments(const Tensors& arguments, const std::map<int, std::optional<Scalar>>& numbers);
/// The tensors of a function's result: one, a sequence of them, or None.
Tensors results_from(std::string_view operation, nb::handle result);
NumPyArray to_numpy(const Tensor& tensor);

/// For binders that add methods.
inline nb::class_<Tensor> tensor_class() { return nb::borrow<nb::class_<Tensor>>(nb::type<Tensor>()); }

}  // namespace tensel::python
