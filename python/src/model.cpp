// ONNX models in Python.
#include <nanobind/stl/filesystem.h>

#include "bindings.h"
#include "tensel/trace.h"

namespace tensel::python {
namespace {

using Inputs = std::map<std::string, ArrayLike>;
using Ports = nb::typed<nb::dict, nb::str, Port>;

Ports by_name(const std::vector<Port>& ports) {
  Ports named;
  for (const Port& port : ports) named[nb::cast(port.name)] = port;
  return named;
}

Tensors model_inputs_from(const Model& model, const Inputs& inputs) {
  NamedTensors named;
  for (const auto& [name, value] : inputs) {
    try {
      named.emplace(name, tensor_from(value, model.device()));
    } catch (const TypeError& error) {
      throw TypeError("input '" + name + "': " + error.what());
    }
  }
  return model.ordered(named);
}

nb::typed<nb::dict, nb::str, Tensor> call(const Model& model, const Inputs& inputs) {
  const Tensors ordered = model_inputs_from(model, inputs);
  nb::dict named;
  for (int i = 0; Tensor& output : without_gil([&] { return model.call(ordered); }))
    named[nb::cast(model.outputs()[i++].name)] = std::move(output);
  return named;
}

std::optional<NumPyDType> precision_of(const Model& model) {
  const std::optional<DType>& precision = model.options().precision;
  return precision ? std::optional(to_python(*precision)) : std::nullopt;
}

// A pickle is a stored format: a change to the state needs a new version, and this one must still load.
constexpr int model_pickle_version = 1;

/// Like a tensor's, it names no device, so that each process that gets it uses its own.
nb::tuple pickled(const Model& model) {
  std::map<std::string, nb::bytes> files;
  // The names of one file share an object, which a pickle holds once.
  std::map<const std::byte*, nb::bytes> distinct;
  for (const auto& [name, bytes] : model.files())
    files.emplace(name, distinct.try_emplace(bytes.data(), bytes.data(), bytes.size()).first->second);
  return nb::make_tuple(model_pickle_version, files, precision_of(model));
}

void unpickle(Model& model, const nb::tuple& state) {
  if (!state[0].equal(nb::int_(model_pickle_version)))
    throw ValueError("this is not a model's pickle of version 1; it may be from a newer Tensel");
  const auto held = nb::cast<std::map<std::string, nb::bytes>>(state[1]);
  ModelFiles files;
  for (const auto& [name, bytes] : held)
    files[name] = {static_cast<const std::byte*>(bytes.data()), bytes.size()};
  const LoadOptions options{.precision = optional_dtype_from(nb::cast<std::optional<DTypeLike>>(state[2]))};
  new (&model) Model(without_gil([&] { return Model(files, options); }));
}

void bind_reports(nb::module_& m) {
  nb::class_<Port>(m, "Port", "An input or an output of a model.")
      .def_ro("name", &Port::name)
      .def_prop_ro("dtype", [](const Port& self) { return to_python(self.dtype); })
      .def_prop_ro(
          "shape",
          [](const Port& self) -> std::optional<nb::typed<nb::tuple, Dimension, nb::ellipsis>> {
            if (!self.shape) return {};
            return nb::tuple(nb::cast(*self.shape));
          },
          "For each axis its extent, a name such as 'batch', or None. None if the rank is open.")
      .def("__repr__", [](const Port& self) { return "<" + to_string(self) + ">"; });
  nb::class_<ModelKernel>(m, "ModelKernel", "One launch of a kernel in a model.")
      .def_ro("kernel", &ModelKernel::kernel)
      .def_ro("nodes", &ModelKernel::nodes, "The model's nodes that it computes.")
      .def_ro("result", &ModelKernel::result,
              "The type, the shape and the order in memory of what it writes.")
      .def_ro("ms", &ModelKernel::ms, "The device's time for it alone.");
  nb::class_<ModelProfile>(m, "ModelProfile", "What a call of a model runs. It prints as a table.")
      .def_ro("kernels", &ModelProfile::kernels)
      .def_ro("weight_bytes", &ModelProfile::weight_bytes)
      .def_ro("output_bytes", &ModelProfile::output_bytes)
      .def_ro("temporary_bytes", &ModelProfile::temporary_bytes)
      .def_ro("live_bytes", &ModelProfile::live_bytes, "The largest set of temporary values alive at once.")
      .def(
          "save_trace",
          [](const ModelProfile& self, const std::filesystem::path& path) { save_trace(path, self); },
          "path"_a, nb::sig("def save_trace(self, path: str | os.PathLike[str]) -> None"),
          "Writes the kernels as a JSON trace that Perfetto opens.")
      .def("__repr__", [](const ModelProfile& self) { return to_string(self); });
}

}  // namespace

void bind_model(nb::module_& m) {
  bind_reports(m);
  nb::class_<Model>(m, "Model", "What `load` returns. It pickles with its weights.")
      .def_prop_ro("inputs", [](const Model& self) { return by_name(self.inputs()); })
      .def_prop_ro("outputs", [](const Model& self) { return by_name(self.outputs()); })
      .def_prop_ro("device", &Model::device)
      .def_prop_ro("precision", &precision_of)
      .def("__call__", &call, "inputs"_a,
           "The outputs by name, in the model's order. Does not wait for them.")
      .def(
          "explain",
          [](const Model& self, const std::optional<Inputs>& inputs) {
            const Tensors given = inputs ? model_inputs_from(self, *inputs) : self.example_inputs();
            return without_gil([&] { return self.profile(given); });
          },
          "inputs"_a = nb::none(), "Runs the model, by default on zeros, and times each of its kernels.")
      .def("__getstate__", &pickled, nb::sig("def __getstate__(self) -> object"))
      .def("__setstate__", &unpickle, nb::sig("def __setstate__(self, state: object, /) -> None"))
      // A model never changes, and through a pickle it would leave its device.
      .def("__copy__", [](const Model& self) { return self; })
      .def("__deepcopy__", [](const Model& self, nb::handle /*memo*/) { return self; })
      .def("__repr__", [](const Model& self) {
        return nb::str("<Model from {} to {}>").format(by_name(self.inputs()), by_name(self.outputs()));
      });
  m.def(
      "load",
      [](const std::filesystem::path& path, const DeviceLike& device,
         const std::optional<DTypeLike>& precision) {
        const LoadOptions options{device_from(device), optional_dtype_from(precision)};
        return without_gil([&] { return load(path, options); });
      },
      "path"_a, "device"_a = nb::none(), "precision"_a = nb::none(),
      nb::sig("def load(path: str | os.PathLike[str], device: Device | str | None = None, "
              "precision: numpy.typing.DTypeLike | None = None) -> Model"),
      R"(Reads an ONNX model of opset 7 or later, or raises ValueError with every node that it cannot run.

With precision="float16", the weights and activations of matrix products and convolutions are stored in half
precision. Sums, normalisation, inputs and outputs stay float32.

>>> import onnx
>>> text = '<opset_import: ["": 17]> g (float[n] x) => (float[n] y) { y = Relu(x) }'
>>> onnx.save(onnx.parser.parse_model(text), "relu.onnx")
>>> model = ts.load("relu.onnx")
>>> model.inputs
{'x': <float32 [n]>}
>>> model({"x": [-1.0, 2.0]})["y"].tolist()
[0.0, 2.0])");
}

}  // namespace tensel::python
