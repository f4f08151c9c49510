// Users' own kernels in Python.
#include "sizes.h"

namespace tensel::python {
namespace {

using Uniforms = std::map<std::string, ArrayLike>;
using DTypes = std::variant<std::vector<DTypeLike>, DTypeLike>;

std::vector<Scalar> numbers_in(nb::handle array) {
  std::vector<Scalar> numbers;
  for (const nb::handle item : array.attr("ravel")().attr("tolist")())
    numbers.push_back(number_from(item).value());
  return numbers;
}

KernelInput input_from(nb::handle object, const OptionalDevice& device) {
  if (!is_array_like(object)) {
    throw TypeError(std::string("kernel: an input is a ") + nb::inst_name(object).c_str() +
                    ", not a tensor or an array");
  }
  if (nb::isinstance<Tensor>(object)) return nb::cast<Tensor>(object);
  const nb::object array = argument_array(object);
  if (nb::cast<std::int64_t>(array.attr("size")) > SmallInput::most_elements)
    return tensor_from(object, device);
  return SmallInput{nb::cast<Shape>(array.attr("shape")), natural_dtype(object, array), numbers_in(array)};
}

/// Flattens numbers, tensors and arrays, and sequences of them.
void add_components(std::vector<Operand>& components, nb::handle object, int depth = 0) {
  if (nb::isinstance<Tensor>(object)) {
    components.emplace_back(nb::cast<Tensor>(object));
  } else if (is_sequence(object) && depth < max_rank) {
    for (const nb::handle item : object) add_components(components, item, depth + 1);
  } else {
    const nb::object array = argument_array(object);
    dtype_from(array.attr("dtype"));
    for (const Scalar& number : numbers_in(array)) components.emplace_back(number);
  }
}

nb::object call_kernel(const Kernel& kernel, const nb::args& arguments, const std::optional<ShapeLike>& shape,
                       const std::optional<DTypes>& dtype, const std::optional<Uniforms>& uniforms,
                       const std::optional<ShapeLike>& groups, const DeviceLike& device) {
  KernelCall call;
  if (shape) call.shape = shape_from(*shape);
  if (groups) call.groups = shape_from(*groups);
  if (dtype) {
    const auto* one = std::get_if<DTypeLike>(&*dtype);
    call.dtypes.clear();
    for (const DTypeLike& each : one != nullptr ? std::vector{*one} : std::get<0>(*dtype)) {
      call.dtypes.push_back(dtype_from(each));
    }
  }
  for (const auto& [name, value] : uniforms.value_or(Uniforms())) add_components(call.uniforms[name], value);
  const std::vector<nb::handle> objects(arguments.begin(), arguments.end());
  call.device = device ? device_from(device) : device_among(objects);
  std::vector<KernelInput> inputs;
  for (const nb::handle object : objects) inputs.push_back(input_from(object, call.device));
  const Tensors outputs = without_gil([&] { return kernel.call(inputs, call); });
  return outputs.size() == 1 ? nb::cast(outputs.front()) : nb::tuple(nb::cast(outputs));
}

}  // namespace

void bind_kernel(nb::module_& m) {
  using Names = std::vector<std::string>;
  using Types = std::map<std::string, std::string>;
  nb::class_<Kernel>(m, "Kernel",
                     R"(A few lines of GLSL in logical coordinates, fused with the operations around them.

>>> twice = ts.Kernel("void main() { setOutput(gain * getAAtOutCoords()); }", ["A"], {"gain": "float"})
>>> twice(ts.asarray([1.0, 2.0]), uniforms={"gain": 2}).tolist()
[2.0, 4.0])")
      .def(
          "__init__",
          [](Kernel* self, std::string_view glsl, Names inputs, const std::optional<Types>& uniforms,
             bool packed_inputs, bool packed_output, Names outputs) {
            new (self) Kernel(glsl, {std::move(inputs), uniforms.value_or(Types()), packed_inputs,
                                     packed_output, std::move(outputs)});
          },
          "glsl"_a, "inputs"_a = Names(), "uniforms"_a = nb::none(), "packed_inputs"_a = false,
          "packed_output"_a = false, "outputs"_a = KernelOptions().outputs,
          "`uniforms` maps names to GLSL types. Where packed, the code sees a vec4 as a 2x2 block.")
      .def("__call__", &call_kernel, "inputs"_a, "shape"_a = nb::none(), "dtype"_a = nb::none(),
           "uniforms"_a = nb::none(), "groups"_a = nb::none(), "device"_a = nb::none(),
           nb::sig("def __call__(self, *inputs: numpy.typing.ArrayLike, "
                   "shape: int | collections.abc.Sequence[int] | None = None, "
                   "dtype: numpy.typing.DTypeLike | collections.abc.Sequence[numpy.typing.DTypeLike] | None "
                   "= None, "
                   "uniforms: collections.abc.Mapping[str, numpy.typing.ArrayLike] | None = None, "
                   "groups: int | collections.abc.Sequence[int] | None = None, "
                   "device: Device | str | None = None) -> typing.Any"),
           R"(The output, or a tuple of the outputs.

`shape` is by default the inputs' shapes broadcast together, and `dtype` float32. `groups` runs the code in the
tiled form, with that many workgroups along one to three axes.)");
}

}  // namespace tensel::python
