// Python objects as Tensel's values, and back.
#include <algorithm>

#include "arguments.h"

namespace tensel::python {
namespace {

bool is_tensor(nb::handle object) { return nb::isinstance<Tensor>(object); }

bool is_number(nb::handle object) {
  return PyLong_Check(object.ptr()) || PyFloat_CheckExact(object.ptr()) ||
         (PyFloat_Check(object.ptr()) && !nb::hasattr(object, "dtype"));
}

/// Whether it is only Python's numbers, so that nothing in it chose a width.
bool is_untyped(nb::handle object) {
  if (!is_sequence(object)) return is_number(object);
  return std::all_of(object.begin(), object.end(), is_untyped);
}

}  // namespace

nb::handle numpy() {
  // Not initialised in its declaration: an import lets go of the GIL, which could deadlock with that guard.
  static nb::handle module;
  if (!module.is_valid()) module = nb::module_::import_("numpy").release();
  return module;
}

bool is_sequence(nb::handle object) {
  return nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object);
}

bool is_array_like(nb::handle object) {
  return is_number(object) || nb::isinstance<Tensor>(object) || is_sequence(object) ||
         PyRange_Check(object.ptr()) || PyObject_CheckBuffer(object.ptr()) != 0 ||
         nb::hasattr(object, "__array__") || nb::hasattr(object, "__array_interface__");
}

bool is_dtype_like(nb::handle object) { return !object.is_none(); }

Bytes::Bytes(nb::handle object, int flags) {
  if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nb::python_error();
}

OptionalDevice device_from(const DeviceLike& device) {
  if (!device) return {};
  return std::visit([](const auto& given) { return Device(given); }, *device);
}

Shape shape_from(const ShapeLike& shape) {
  const auto* extent = std::get_if<std::int64_t>(&shape);
  return extent != nullptr ? Shape{*extent} : std::get<Shape>(shape);
}

DType dtype_from(nb::handle dtype) {
  const nb::object described = numpy().attr("dtype")(dtype);
  // In the order of DTypeKind.
  const std::size_t kind = std::string_view("biuf").find(nb::cast<char>(described.attr("kind")));
  if (kind == std::string_view::npos) {
    throw TypeError("Tensel has no type " + nb::cast<std::string>(nb::str(described)) +
                    "; convert the data to bool, an integer type of up to 64 bits or a float type");
  }
  return make_dtype(static_cast<DTypeKind>(kind), nb::cast<int>(described.attr("itemsize")));
}

std::optional<DType> optional_dtype_from(const std::optional<DTypeLike>& dtype) {
  return dtype ? std::optional(dtype_from(*dtype)) : std::nullopt;
}

DType dtype_or_float(const std::optional<DTypeLike>& dtype) {
  return optional_dtype_from(dtype).value_or(DType::float32);
}

NumPyDType to_python(DType dtype) { return nb::borrow<NumPyDType>(numpy().attr("dtype")(name_of(dtype))); }

std::optional<Scalar> number_from(nb::handle object) {
  if (!is_number(object)) return {};
  if (PyBool_Check(object.ptr())) return nb::cast<bool>(object);
  if (PyFloat_Check(object.ptr())) return nb::cast<double>(object);
  if (std::int64_t value = 0; nb::try_cast(object, value)) return value;
  if (std::uint64_t value = 0; nb::try_cast(object, value)) return value;
  throw ValueError("the integer " + nb::cast<std::string>(nb::str(object)) +
                   " does not fit in 64 bits; write it as a float");
}

DType natural_dtype(nb::handle object, nb::handle array) {
  const DType type = dtype_from(array.attr("dtype"));
  return type == DType::float64 && is_untyped(object) ? DType::float32 : type;
}

Tensor run_time_number(const Scalar& number, const OptionalDevice& device) {
  const Device home = device ? *device : default_device();
  const bool is_double = std::holds_alternative<double>(number) && home.supports(DType::float64);
  return full({}, number, is_double ? std::optional(DType::float64) : std::nullopt, home);
}

Tensor tensor_from(nb::handle object, const OptionalDevice& device, std::optional<DType> dtype) {
  if (is_tensor(object)) {
    const auto& tensor = nb::cast<const Tensor&>(object);
    // A traced float has no width of its own, like the Python float that it stands for.
    const bool is_float_number = tensor.dtype() == DType::float64 && nb::isinstance<TracedNumber>(object);
    return is_float_number ? astype(tensor, dtype.value_or(DType::float32)) : tensor;
  }
  // A list of tensors is joined where they are, so that it stays lazy.
  if (is_sequence(object) && std::any_of(object.begin(), object.end(), is_tensor)) {
    const Tensor joined = stack(tensors_from(object));
    const Tensor cast = astype(joined, dtype.value_or(joined.dtype()));
    return device ? without_gil([&] { return to_device(cast, *device); }) : cast;
  }
  const nb::object asarray = numpy().attr("asarray");
  nb::object array = dtype ? asarray(object, to_python(*dtype)) : asarray(object);
  const DType type = dtype ? *dtype : natural_dtype(object, array);
  // Copies only if the elements are not already in row-major order and in this machine's byte order.
  array = asarray(array, to_python(type), "C");
  const auto shape = nb::cast<Shape>(array.attr("shape"));
  const Bytes bytes(array);
  return without_gil([&] { return from_storage(bytes.span(), shape, type, {}, device); });
}

std::optional<Tensor> tensor_beside(const Tensor& x, const std::optional<ArrayLike>& object) {
  return object ? std::optional(tensor_from(*object, x.device())) : std::nullopt;
}

Operand operand_beside(const Tensor& x, nb::handle object) {
  const nb::object anchor = nb::cast(Tensor(x));
  return operands_from(std::array<nb::handle, 2>{anchor, object}).back();
}

OptionalDevice device_among(std::span<const nb::handle> objects) {
  for (const nb::handle object : objects) {
    if (nb::isinstance<Tensor>(object)) return nb::cast<const Tensor&>(object).device();
  }
  return {};
}

std::vector<Operand> operands_from(std::span<const nb::handle> objects) {
  // Every lazy operation passes here, and comparing types is quicker than nanobind's look-up.
  static const nb::handle tensor_type = nb::type<Tensor>();
  std::vector<Operand> operands;
  operands.reserve(objects.size());
  for (const nb::handle object : objects) {
    if (object.type().is(tensor_type) && nb::inst_ready(object)) {
      operands.emplace_back(*nb::inst_ptr<Tensor>(object));
    } else if (const std::optional<Scalar> number = number_from(object)) {
      operands.emplace_back(*number);
    } else if (nb::isinstance<TracedNumber>(object)) {
      const auto& traced = nb::cast<const TracedNumber&>(object);
      Operand& operand = operands.emplace_back(Tensor(traced));
      operand.is_number = true;
      operand.example = traced.example;
    } else {
      operands.emplace_back(tensor_from(object, device_among(objects)));
    }
  }
  return operands;
}

Tensors tensors_from(nb::handle objects) {
  const nb::tuple items(objects);
  const std::vector<nb::handle> handles(items.begin(), items.end());
  const OptionalDevice device = device_among(handles);
  Tensors tensors;
  for (const nb::handle item : handles) tensors.push_back(tensor_from(item, device));
  return tensors;
}

Scalar scalar_from(std::string_view operation, nb::handle object) {
  const std::optional<Scalar> number =
      number_from(nb::hasattr(object, "item") ? object.attr("item")() : nb::borrow(object));
  if (number) return *number;
  throw TypeError(std::string(operation) + ": it takes a number, not a " + nb::inst_name(object).c_str());
}

nb::tuple traced_arguments(const Tensors& arguments, const std::map<int, std::optional<Scalar>>& numbers) {
  nb::list objects;
  for (int i = 0; i < std::ssize(arguments); ++i) {
    objects.append(numbers.contains(i) ? nb::cast(TracedNumber(arguments[i], numbers.at(i)))
                                       : nb::cast(Tensor(arguments[i])));
  }
  return nb::tuple(objects);
}

Tensors results_from(std::string_view operation, nb::handle result) {
  if (result.is_none()) return {};
  Tensors tensors;
  for (const nb::handle item : is_sequence(result) ? nb::borrow(result) : nb::make_tuple(result)) {
    if (!nb::isinstance<Tensor>(item)) {
      throw TypeError(std::string(operation) + ": the function returned a " + nb::inst_name(item).c_str() +
                      "; return a tensor or a tuple of tensors");
    }
    tensors.push_back(nb::cast<Tensor>(item));
  }
  return tensors;
}

NumPyArray to_numpy(const Tensor& tensor) {
  // First, so that the device works while the array is made, and refuses a size that it cannot hold.
  without_gil([&] { eval(tensor); });
  auto array = nb::borrow<NumPyArray>(numpy().attr("empty")(tensor.shape(), name_of(tensor.dtype())));
  const Bytes bytes(array, PyBUF_WRITABLE);
  without_gil([&] { tensor.read(bytes.span()); });
  return array;
}

}  // namespace tensel::python
