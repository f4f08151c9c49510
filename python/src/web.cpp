// Export to the browser, in Python.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>

#include <algorithm>

#include "sizes.h"

namespace tensel::python {
namespace {

using Names = std::vector<std::string>;
using Examples = std::variant<std::vector<ArrayLike>, std::map<std::string, ArrayLike>>;
using Bound = std::optional<std::int64_t>;
using Ranges = std::map<std::variant<std::string, std::pair<std::string, int>>, std::pair<Bound, Bound>>;

/// The function's own names for its first arguments, as far as it has them.
Names parameter_names(nb::handle function, std::size_t count) {
  Names names;
  if (nb::hasattr(function, "__code__")) {
    const nb::object signature = nb::module_::import_("inspect").attr("signature")(function);
    for (const nb::handle parameter : signature.attr("parameters").attr("values")()) {
      if (parameter.attr("kind") < parameter.attr("VAR_POSITIONAL"))
        names.push_back(nb::cast<std::string>(parameter.attr("name")));
    }
  }
  while (names.size() < count) names.push_back("input" + std::to_string(names.size()));
  names.resize(count);
  return names;
}

/// While one exists, the sizes that its thread reads note what is done with them.
class Watch {
 public:
  Watch() : log_(nb::module_::import_("tensel._sizes").attr("Log")()) { size_log = log_; }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() {
    size_log = {};
    PyObject_SetAttrString(log_.ptr(), "is_watching", Py_False);
  }

  [[nodiscard]] std::vector<SizeStep> finish() const {
    std::vector<SizeStep> steps;
    for (const nb::handle step : log_.attr("finish")()) {
      steps.push_back({static_cast<SizeStep::Kind>(nb::cast<int>(step[0])), nb::cast<int>(step[1]),
                       nb::cast<int>(step[2]), nb::cast<std::int64_t>(step[3])});
    }
    return steps;
  }

 private:
  nb::object log_;
};

/// A Python function as the export calls it.
class Exported {
 public:
  Exported(nb::object function, nb::handle examples) : function_(std::move(function)) {
    Names names = parameter_names(function_, nb::len(examples));
    const bool is_named = nb::hasattr(examples, "keys");
    if (is_named) {
      const auto keys = nb::cast<Names>(nb::list(examples.attr("keys")()));
      if (!std::ranges::is_permutation(keys, names)) names = keys;
    } else if (!is_sequence(examples)) {
      throw TypeError(
          "export_web: example_inputs must be a list or a dict, with one entry for each argument");
    }
    for (const std::string& name : names)
      add(name, is_named ? nb::object(examples[name.c_str()]) : nb::object(examples[inputs.size()]));
  }

  Tensors operator()(const Tensors& arguments) {
    const GilTaken gil;
    const bool is_example = !std::exchange(traced_, true);
    try {
      const Watch watch;
      Tensors results = results_from("export_web", function_(*traced_arguments(arguments, numbers_)));
      steps = watch.finish();
      return results;
    } catch (const nb::python_error& error) {
      // At another size, an exception only says that the function does not take it.
      if (is_example || !error.matches(PyExc_Exception)) throw;
      throw ValueError(std::string("export_web: at a size in the ranges, the function raised ") +
                       nb::repr(error.value()).c_str());
    }
  }

  void set_ranges(const Ranges& ranges) {
    for (const auto& [key, bounds] : ranges) {
      const auto* axis = std::get_if<std::pair<std::string, int>>(&key);
      const std::string& name = axis != nullptr ? axis->first : std::get<std::string>(key);
      const auto input = std::ranges::find(inputs, name, &WebInput::name);
      if (input == inputs.end())
        throw ValueError("export_web: ranges names '" + name + "', which is no input");
      (axis != nullptr ? input->dynamic[axis->second] : input->values) = {bounds.first, bounds.second};
    }
  }

  std::vector<WebInput> inputs;
  OptionalDevice device;
  /// Of the latest call.
  std::vector<SizeStep> steps;

 private:
  void add(const std::string& name, const nb::object& example) {
    const int position = static_cast<int>(inputs.size());
    if (nb::isinstance<Tensor>(example)) {
      const auto& tensor = nb::cast<const Tensor&>(example);
      inputs.push_back({name, tensor.dtype(), tensor.shape(), tensor.layout()});
      device = tensor.device();
      return;
    }
    const nb::object array = numpy().attr("asarray")(example);
    inputs.push_back({name, natural_dtype(example, array), nb::cast<Shape>(array.attr("shape"))});
    const std::optional<Scalar> number = number_from(example);
    if (!number) return;
    numbers_[position] = number;
    if (std::holds_alternative<std::int64_t>(*number))
      inputs.back().suppose = [this, position](std::int64_t value) { numbers_[position] = value; };
  }

  nb::object function_;
  /// By position, what the arguments that are Python's numbers are supposed to be.
  std::map<int, std::optional<Scalar>> numbers_;
  bool traced_ = false;
};

std::vector<std::filesystem::path> export_function(const nb::callable& function,
                                                   const std::filesystem::path& folder, nb::handle examples,
                                                   const std::string& name, const Names& outputs,
                                                   const Ranges& ranges, const Names& backends,
                                                   const DeviceLike& device) {
  const bool is_compiled = nb::hasattr(function, "dynamic") && nb::hasattr(function, "function");
  Exported exported(is_compiled ? nb::object(function.attr("function")) : nb::object(function), examples);
  exported.set_ranges(ranges);
  const CompiledFunction compiled(
      std::ref(exported), is_compiled ? nb::cast<DynamicAxes>(function.attr("dynamic")) : DynamicAxes());
  WebOptions options{name, outputs, backends, device ? device_from(device) : exported.device};
  options.branches_on_sizes = false;
  options.size_steps = [&] { return exported.steps; };
  return without_gil([&] { return export_web(compiled, folder, exported.inputs, options); });
}

std::vector<std::filesystem::path> export_model(const Model& model, const std::filesystem::path& folder,
                                                const std::optional<Examples>& examples,
                                                const std::string& name, const Ranges& ranges,
                                                const Names& backends) {
  nb::dict named;
  if (const auto* listed = examples ? std::get_if<0>(&*examples) : nullptr) {
    if (listed->size() != model.inputs().size())
      throw ValueError("export_web: the model has " + std::to_string(model.inputs().size()) +
                       " inputs; give an example of each");
    for (const Port& port : model.inputs()) named[nb::cast(port.name)] = (*listed)[named.size()];
  } else if (examples) {
    named.update(nb::cast(std::get<1>(*examples)));
  } else {
    for (const Tensor& zeros : model.example_inputs())
      named[nb::cast(model.inputs()[named.size()].name)] = zeros;
  }
  Exported described(nb::none(), named);
  described.set_ranges(ranges);
  return without_gil(
      [&] { return export_web(model, folder, described.inputs, {.name = name, .backends = backends}); });
}

}  // namespace

void bind_web(nb::module_& m) {
  m.def(
      "export_web", &export_model, "model"_a, "folder"_a, "example_inputs"_a = nb::none(), nb::kw_only(),
      "name"_a = WebOptions().name, "ranges"_a = Ranges(), "backends"_a = WebOptions().backends,
      nb::sig("def export_web(model: Model, folder: str | os.PathLike[str], "
              "example_inputs: collections.abc.Sequence[numpy.typing.ArrayLike] | "
              "collections.abc.Mapping[str, numpy.typing.ArrayLike] | None = None, *, name: str = 'program', "
              "ranges: collections.abc.Mapping[typing.Any, tuple[int | None, int | None]] = {}, "
              "backends: collections.abc.Sequence[str] = ['webgpu', 'webgl2']) -> list[pathlib.Path]"),
      "Writes a model as an ES module. Without examples its inputs have their declared shapes, and a batch "
      "of 1.");
  m.def("export_web", &export_function, "function"_a, "folder"_a, "example_inputs"_a, nb::kw_only(),
        "name"_a = WebOptions().name, "outputs"_a = Names(), "ranges"_a = Ranges(),
        "backends"_a = WebOptions().backends, "device"_a = nb::none(),
        nb::sig(
            "def export_web(function: collections.abc.Callable[..., object], folder: str | os.PathLike[str], "
            "example_inputs: collections.abc.Sequence[numpy.typing.ArrayLike] | "
            "collections.abc.Mapping[str, numpy.typing.ArrayLike], *, name: str = 'program', "
            "outputs: collections.abc.Sequence[str] = [], "
            "ranges: collections.abc.Mapping[typing.Any, tuple[int | None, int | None]] = {}, "
            "backends: collections.abc.Sequence[str] = ['webgpu', 'webgl2'], "
            "device: Device | str | None = None) -> list[pathlib.Path]"),
        R"(Writes a function as an ES module for WebGPU and WebGL2, and returns the paths of its files.

Only the shapes, types and layouts of the examples count, and numbers are run-time scalars. Inputs are named by
the function's parameters, or by the keys of a dict. The axes that `compile` was told are dynamic stay so.
`ranges` maps `(input, axis)` to the least and the most extent of a dynamic axis, and `input` to those of an
integer such as a blur's radius.

>>> def scale(x, gain):
...     return x * gain
>>> files = ts.export_web(scale, "out", [np.zeros(8, np.float32), 2.0], name="scale")
>>> [file.name for file in files]
['scale.js', 'scale.d.ts'])");
}

}  // namespace tensel::python
