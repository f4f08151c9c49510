// How other libraries take and give tensors: NumPy's protocols, the Array API's, DLPack and pickles.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>

#include "arguments.h"

namespace tensel::python {
namespace {

/// DLPack's kDLCPU.
constexpr int host_memory = 1;

NumPyArray as_array(const Tensor& tensor, const std::optional<DTypeLike>& dtype, std::optional<bool> copy) {
  if (copy == false) throw ValueError("a tensor is on a device, so NumPy cannot have it without a copy");
  return nb::borrow<NumPyArray>(numpy().attr("asarray")(to_numpy(tensor), dtype));
}

/// NumPy's own functions get arrays. Otherwise some, such as `np.sum`, would call the tensor's method of that
/// name with options that only an array has.
nb::object on_host(nb::handle /*self*/, nb::handle function, nb::handle /*types*/, const nb::tuple& args,
                   const nb::dict& kwargs) {
  // These need no data, or write to their argument, where they must fail and not change a copy.
  constexpr auto exempt = std::to_array<std::string_view>(
      {"shape", "ndim", "size", "result_type", "iscomplexobj", "isrealobj", "copyto", "fill_diagonal",
       "place", "put", "put_along_axis", "putmask"});
  const nb::list positional(args);
  if (args.size() > 0 && nb::isinstance<Tensor>(args[0]) &&
      !std::ranges::contains(exempt, nb::cast<std::string>(function.attr("__name__")))) {
    positional[0] = to_numpy(nb::cast<const Tensor&>(args[0]));
  }
  return nb::getattr(function, "_implementation", function)(*positional, **kwargs);
}

nb::module_ array_namespace(nb::handle /*self*/, std::optional<std::string_view> version) {
  constexpr std::array<std::string_view, 5> revisions{"2021.12", "2022.12", "2023.12", "2024.12", "2025.12"};
  if (version && !std::ranges::contains(revisions, *version)) {
    throw ValueError("Tensel follows the Array API's revisions " + std::string(revisions.front()) + " to " +
                     std::string(revisions.back()) + ", not " + std::string(*version));
  }
  return nb::module_::import_("tensel");
}

nb::object to_dlpack(const Tensor& tensor, nb::handle stream, nb::handle max_version, nb::handle dl_device,
                     std::optional<bool> copy) {
  if (copy == false) throw nb::buffer_error("__dlpack__: a tensor is exported as a copy in host memory");
  return to_numpy(tensor).attr("__dlpack__")("stream"_a = stream, "max_version"_a = max_version,
                                             "dl_device"_a = dl_device);
}

nb::typed<nb::object, Tensor> from_dlpack(nb::handle x, const DeviceLike& device, std::optional<bool> copy) {
  const nb::object asarray = nb::module_::import_("tensel").attr("asarray");
  if (nb::isinstance<Tensor>(x)) return asarray(x, "device"_a = device, "copy"_a = copy);
  if (copy == false) throw nb::buffer_error("from_dlpack: the data is copied to the device");
  // Producers from before the standard had a device argument refuse it, so it is only passed where needed.
  const bool is_on_host = nb::int_(x.attr("__dlpack_device__")()[0]).equal(nb::int_(host_memory));
  const nb::object array =
      numpy().attr("from_dlpack")(x, "device"_a = is_on_host ? nb::object(nb::none()) : nb::str("cpu"));
  return asarray(array, "device"_a = device);
}

// A pickle is a stored format: a change to the state needs a new version, and this one must still load.
constexpr int pickle_version = 1;
/// The version, the type's name, the shape, the layout's blocks, alignment and strides, and the little-endian
/// storage. It names no device, so that it loads on any machine.
using State = std::tuple<int, std::string, Shape, std::vector<std::pair<int, int>>, int, std::optional<Shape>,
                         nb::bytes>;

nb::tuple reduce(nb::pointer_and_handle<Tensor> self) {
  const Layout& layout = self.p->layout();
  std::vector<std::pair<int, int>> blocks(layout.blocks.size());
  std::ranges::transform(layout.blocks, blocks.begin(),
                         [](const Layout::Block& block) { return std::pair(block.axis, block.size); });
  const State state{pickle_version,
                    name_of(self.p->dtype()),
                    self.p->shape(),
                    blocks,
                    layout.channel_alignment,
                    layout.strides,
                    nb::bytes(self.h.attr("storage_bytes")())};
  return nb::make_tuple(nb::module_::import_("copyreg").attr("__newobj__"),
                        nb::make_tuple(nb::type<Tensor>()), state);
}

void restore(Tensor& self, const nb::tuple& given) {
  State state;
  if (!nb::try_cast(given, state) || std::get<0>(state) != pickle_version)
    throw ValueError("this is not a tensor's pickle of version 1; it may be from a newer Tensel");
  const auto& [version, dtype, shape, blocks, alignment, strides, data] = state;
  Layout layout{{}, alignment, strides};
  for (const auto& [axis, size] : blocks) layout.blocks.push_back({axis, size});
  const DType type = dtype_from(nb::cast(dtype));
  const Bytes bytes(data);
  const nb::gil_scoped_release released;
  new (&self) Tensor(from_storage(bytes.span(), shape, type, layout));
}

}  // namespace

void bind_exchange(nb::module_& m) {
  const auto snapshot = [](const Tensor& self) {
    return self.is_scalar() ? Tensor(self.node()) : self.snapshot();
  };
  tensor_class()
      .def("__array__", &as_array, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__array_function__", &on_host,
           nb::sig("def __array_function__(self, func: typing.Any, types: typing.Any, args: typing.Any, "
                   "kwargs: typing.Any, /) -> typing.Any"))
      .def("__array_namespace__", &array_namespace, nb::kw_only(), "api_version"_a = nb::none())
      .def("__dlpack__", &to_dlpack, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none(), "Evaluates, and exports a copy in host memory.")
      .def("__dlpack_device__", [](const Tensor& /*self*/) { return std::pair(host_memory, 0); })
      .def("__reduce__", &reduce, nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"))
      .def("__setstate__", &restore,
           nb::sig("def __setstate__(self, state: tuple[typing.Any, ...], /) -> None"))
      .def("__copy__", snapshot)
      .def("__deepcopy__", [snapshot](const Tensor& self, nb::handle /*memo*/) { return snapshot(self); });
  // Makes `array + tensor` the tensor's operation, not NumPy's.
  tensor_class().attr("__array_priority__") = 100;

  m.def("from_dlpack", &from_dlpack, "x"_a, nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none(),
        R"(A snapshot of any library's array that has `__dlpack__`. The data goes through the host.

>>> ts.from_dlpack(np.arange(3)).tolist()
[0, 1, 2])");
}

}  // namespace tensel::python
