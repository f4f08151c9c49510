// Indexing and item assignment in Python.
#include <algorithm>

#include "arguments.h"

namespace tensel::python {
namespace {

/// Clamps an integer of any size to 64 bits, as Python's own slices do.
std::int64_t position_from(nb::handle object) {
  const Py_ssize_t position = PyNumber_AsSsize_t(object.ptr(), nullptr);
  if (position == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return position;
}

/// An empty list has no type of its own, and as indices it is of integers.
Tensor indices_from(nb::handle object, const Device& device) {
  const Tensor indices = tensor_from(object, device);
  return indices.size() == 0 && !nb::hasattr(object, "dtype") ? astype(indices, DType::int64) : indices;
}

Key key_from(nb::handle key, const Device& device) {
  if (PyLong_CheckExact(key.ptr())) return position_from(key);
  if (PySlice_Check(key.ptr())) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(key.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
    return Slice{start, stop, step};
  }
  if (key.is_none()) return NewAxis{};
  if (key.is(nb::ellipsis())) return Ellipsis{};
  // To NumPy, a bool is a mask and not a position.
  const bool is_array = nb::isinstance<Tensor>(key) || nb::isinstance(key, numpy().attr("ndarray"));
  if (!is_array && !PyBool_Check(key.ptr()) && PyIndex_Check(key.ptr()) != 0) return position_from(key);
  if (is_array_like(key) && !PyFloat_Check(key.ptr())) return indices_from(key, device);
  throw IndexError(
      std::string("index: a key is an integer, a slice, None, ..., or an array of integers or bool, not a ") +
      nb::inst_name(key).c_str());
}

std::vector<Key> keys_from(nb::handle key, const Device& device) {
  if (!PyTuple_Check(key.ptr())) return {key_from(key, device)};
  std::vector<Key> keys;
  keys.reserve(nb::len(key));
  for (const nb::handle part : nb::borrow<nb::tuple>(key)) keys.push_back(key_from(part, device));
  return keys;
}

/// Only a tensor among the keys can make the call wait.
template <class Call>
auto with_keys(const std::vector<Key>& keys, const Call& call) {
  const bool waits =
      std::ranges::any_of(keys, [](const Key& key) { return std::holds_alternative<Tensor>(key); });
  return waits ? without_gil(call) : call();
}

Tensor get_item(const Tensor& x, nb::handle key) {
  const std::vector<Key> keys = keys_from(key, x.device());
  return with_keys(keys, [&] { return subscript(x, keys); });
}

void set_item(const Tensor& x, nb::handle key, const ArrayLike& data) {
  const std::vector<Key> keys = keys_from(key, x.device());
  // NumPy casts host data, so float64 can go into float32 on any device.
  const Operand value = nb::isinstance<Tensor>(data) || number_from(data)
                            ? operands_from(std::array<nb::handle, 1>{data}).front()
                            : tensor_from(data, x.device(), x.dtype());
  with_keys(keys, [&] { assign(x, keys, value); });
}

}  // namespace

void bind_indexing(nb::module_& m) {
  m.def(
      "take",
      [](const ArrayLike& data, const ArrayLike& indices, std::optional<int> axis) {
        const Tensor x = tensor_from(data, device_among(std::array<nb::handle, 1>{indices}));
        return take(x, indices_from(indices, x.device()), axis);
      },
      "x"_a, "indices"_a, "axis"_a = nb::none(),
      R"(The elements at the indices along an axis, or of the flattened tensor.

An index that is out of range raises IndexError when the result is read.

>>> ts.take([10, 20, 30], [2, 0, -1]).tolist()
[30, 10, 30])");
  m.def(
      "take_along_axis",
      [](const ArrayLike& x, const ArrayLike& indices, std::optional<int> axis) {
        const Tensors both = tensors_from(nb::make_tuple(x, indices));
        return take_along_axis(axis ? both[0] : reshape(both[0], {both[0].size()}), both[1],
                               axis.value_or(0));
      },
      "x"_a, "indices"_a, "axis"_a.none() = -1,
      R"(From each line along the axis, the elements that the same line of `indices` names.

>>> ts.take_along_axis([[10, 20], [30, 40]], [[1], [0]]).tolist()
[[20], [30]])");
  tensor_class()
      .def("__getitem__", &get_item, "key"_a.none())
      .def("__setitem__", &set_item, "key"_a.none(), "value"_a);
}

}  // namespace tensel::python
