// Making tensors, and changing their type, layout or device.
#include "bindings.h"

namespace tensel::python {
namespace {

Tensor moved(const Tensor& x, const DeviceLike& device) {
  return device ? without_gil([&] { return to_device(x, *device_from(device)); }) : x;
}

bool is_already(nb::handle data, std::optional<DType> dtype, const DeviceLike& device,
                const std::optional<Layout>& layout) {
  if (!nb::isinstance<Tensor>(data)) return false;
  const auto& x = nb::cast<const Tensor&>(data);
  return dtype.value_or(x.dtype()) == x.dtype() && device_from(device).value_or(x.device()) == x.device() &&
         layout.value_or(x.layout()) == x.layout();
}

Tensor as_tensor(const ArrayLike& data, const std::optional<DTypeLike>& dtype, const DeviceLike& device,
                 const std::optional<Layout>& layout, std::optional<bool> copies = {}) {
  const std::optional<DType> type = optional_dtype_from(dtype);
  if (copies == false) {
    if (!is_already(data, type, device, layout))
      throw ValueError(
          "asarray: this takes a copy, as the data is not a tensor of that type, device and layout");
    return nb::cast<Tensor>(data);
  }
  const Tensor given = tensor_from(data, device_from(device), type);
  const Tensor tensor = moved(astype(given, type.value_or(given.dtype())), device);
  if (!layout) return tensor.snapshot();
  // Now, or whatever reads it would fuse the packing and never see the layout.
  const Tensor placed = to_layout(tensor, *layout);
  if (!nb::isinstance<Tensor>(data)) without_gil([&] { eval(placed); });
  return placed.snapshot();
}

Tensor stored(nb::handle data, const ShapeLike& shape, const DTypeLike& dtype, const Layout& layout,
              const DeviceLike& device) {
  const DType type = dtype_from(dtype);
  const Bytes bytes(data);
  return without_gil(
      [&] { return from_storage(bytes.span(), shape_from(shape), type, layout, device_from(device)); });
}

Tensor filled(const ShapeLike& shape, const ArrayLike& value, const std::optional<DTypeLike>& dtype,
              const DeviceLike& device) {
  if (const std::optional<Scalar> number = number_from(value)) {
    return full(shape_from(shape), *number, optional_dtype_from(dtype), device_from(device));
  }
  return broadcast_to(as_tensor(value, dtype, device, {}), shape_from(shape)).snapshot();
}

Tensor filled_like(const ArrayLike& model, const ArrayLike& value, const std::optional<DTypeLike>& dtype,
                   const DeviceLike& device) {
  const Tensor x = tensor_from(model);
  return filled(x.shape(), value, dtype ? *dtype : nb::borrow<DTypeLike>(to_python(x.dtype())),
                device ? device : x.device());
}

void bind_constant_like(nb::module_& m, const char* name, bool value, const char* doc) {
  m.def(
      name,
      [value](const ArrayLike& x, const std::optional<DTypeLike>& dtype, const DeviceLike& device) {
        return filled_like(x, nb::borrow<ArrayLike>(nb::bool_(value)), dtype, device);
      },
      "x"_a, "dtype"_a = nb::none(), "device"_a = nb::none(), doc);
}

void bind_constant(nb::module_& m, const char* name, decltype(zeros)* make, const char* doc) {
  m.def(
      name,
      [make](const ShapeLike& shape, const std::optional<DTypeLike>& dtype, const DeviceLike& device) {
        return make(shape_from(shape), dtype_or_float(dtype), device_from(device));
      },
      "shape"_a, "dtype"_a = nb::none(), "device"_a = nb::none(), doc);
}

nb::typed<nb::object, Tensor> cast(const ArrayLike& x, const DTypeLike& dtype, bool copies,
                                   const DeviceLike& device) {
  const DType type = dtype_from(dtype);
  if (!copies && is_already(x, type, device, {})) return x;
  return nb::cast(moved(astype(tensor_from(x, device_from(device), type), type), device));
}

Tensor move_to(const ArrayLike& x, const DeviceLike& device, nb::handle stream) {
  if (!stream.is_none()) throw ValueError("to_device: a device has one queue, so the stream must be None");
  return moved(tensor_from(x, device_from(device)), device);
}

}  // namespace

void bind_creation(nb::module_& m) {
  m.def("asarray", &as_tensor, "data"_a, "dtype"_a = nb::none(), "device"_a = nb::none(),
        "layout"_a = nb::none(), nb::kw_only(), "copy"_a = nb::none(),
        R"(A snapshot of the data, on a device. An array keeps its type; Python's floats become float32.

With `copy=False`, the data must be a tensor that needs no change, and the result shares its assignments.

>>> ts.asarray([1.5, 2.5]).dtype
dtype('float32'))");
  m.def(
      "from_storage", &stored, "data"_a, "shape"_a, "dtype"_a, "layout"_a, "device"_a = nb::none(),
      R"(A tensor whose storage in `layout` is a copy of the bytes of `data`. Their padding may hold anything.

>>> ts.from_storage(bytes([1, 2, 3, 9]), (3,), ts.uint8, ts.Layout.pack4()).tolist()
[1, 2, 3])");
  m.def("full", &filled, "shape"_a, "fill_value"_a, "dtype"_a = nb::none(), "device"_a = nb::none(),
        R"(One value throughout. Without a dtype, a Python number gives bool, int64 or float32.

>>> ts.full(2, 7).tolist()
[7, 7])");
  bind_constant(m, "zeros", &zeros, R"(Zeros, by default float32.

>>> ts.zeros((1, 2)).tolist()
[[0.0, 0.0]])");
  bind_constant(m, "ones", &ones, R"(Ones, by default float32.

>>> ts.ones(2, ts.int8).tolist()
[1, 1])");
  bind_constant(m, "empty", &zeros,
                R"(A tensor to assign to. It holds zeros, which cost nothing until it is evaluated.

>>> ts.empty((2, 3)).shape
(2, 3))");
  m.def("full_like", &filled_like, "x"_a, "fill_value"_a, "dtype"_a = nb::none(), "device"_a = nb::none(),
        R"(One value throughout, with the shape, type and device of x.

>>> ts.full_like([1, 2], 7).tolist()
[7, 7])");
  bind_constant_like(m, "zeros_like", false, R"(Zeros with the shape, type and device of x.

>>> ts.zeros_like([1, 2]).tolist()
[0, 0])");
  bind_constant_like(m, "ones_like", true, R"(Ones with the shape, type and device of x.

>>> ts.ones_like([1.5]).tolist()
[1.0])");
  bind_constant_like(m, "empty_like", false, R"(A tensor to assign to, with the shape, type and device of x.

>>> ts.empty_like([[1, 2]]).shape
(1, 2))");
  m.def(
      "promote_types",
      [](const DTypeLike& a, const DTypeLike& b) {
        return to_python(result_type(dtype_from(a), dtype_from(b)));
      },
      "type1"_a, "type2"_a, R"(The type of an elementwise operation on tensors of the two types.

>>> ts.promote_types(ts.int32, ts.float16)
dtype('float32'))");
  m.def(
      "astype", &cast, "x"_a, "dtype"_a, nb::kw_only(), "copy"_a = true, "device"_a = nb::none(),
      R"(Casts. A float that an integer type cannot hold saturates at 32 or 64 bits and then wraps; NaN gives 0.

>>> ts.astype(ts.asarray([1.9, -1.9]), ts.int32).tolist()
[1, -1])");
  m.def(
      "to_layout", [](const ArrayLike& x, const Layout& layout) { return to_layout(tensor_from(x), layout); },
      "x"_a, "layout"_a, R"(Packs, unpacks or repacks.

>>> list(ts.to_layout(ts.asarray([[1, 2, 3]], ts.uint8), ts.Layout.texel2x2()).storage_bytes())
[1, 2, 0, 0, 3, 0, 0, 0])");
  m.def(
      "copy", [](const ArrayLike& x) { return copy(tensor_from(x)).snapshot(); }, "x"_a,
      R"(The same elements in the same layout, in a buffer of their own once evaluated.

>>> ts.copy(ts.asarray([1, 2])).tolist()
[1, 2])");
  m.def("to_device", &move_to, "x"_a, "device"_a, nb::kw_only(), "stream"_a = nb::none(),
        R"(The tensor on another device. It goes through the host.

>>> ts.to_device(ts.ones(2), "vulkan:0").device.id
'vulkan:0')");
}

}  // namespace tensel::python
