// Compiled functions in Python.
#include <algorithm>
#include <set>
#include <tuple>

#include "bindings.h"

namespace tensel::python {
namespace {

/// What a trace depends on besides the tensors' signature. A number promotes differently from a 0-d tensor,
/// and an integer is refused by the types that cannot hold it, so it counts the limits that it is past.
int kind_of_argument(const Operand& operand) {
  if (!operand.is_number) return 0;
  const auto* integer = operand.example ? std::get_if<std::int64_t>(&*operand.example) : nullptr;
  if (integer == nullptr) return 1;
  const std::int64_t magnitude = *integer < 0 ? ~*integer : *integer;
  const auto passed = std::ranges::count_if(std::array{7, 8, 15, 16, 31, 32},
                                            [&](int bits) { return magnitude >> bits != 0; });
  return (*integer < 0 ? -1 : 1) * (2 + static_cast<int>(passed));
}

using Signature = std::vector<std::tuple<Shape, DType, std::string>>;

Signature signature_of(const Tensors& arguments) {
  Signature signature;
  for (const Tensor& x : arguments) signature.emplace_back(x.shape(), x.dtype(), to_string(x.layout()));
  return signature;
}

class Compiled {
 public:
  Compiled(nb::object function, DynamicAxes dynamic)
      : function_(std::move(function)), dynamic_(std::move(dynamic)) {}

  nb::object call(const nb::args& given) {
    Tensors arguments;
    const Variant& variant = prepare(given, arguments);
    Tensors results = without_gil([&] { return variant.compiled(arguments); });
    if (results.empty()) return nb::none();
    if (results.size() == 1 && !variant.gives_sequence(arguments))
      return nb::cast(std::move(results.front()));
    return nb::tuple(nb::cast(std::move(results)));
  }

  Explanation explain(const nb::args& given) {
    Tensors arguments;
    const Variant& variant = prepare(given, arguments);
    return without_gil([&] { return variant.compiled.explain(arguments); });
  }

  [[nodiscard]] const nb::object& function() const { return function_; }
  [[nodiscard]] const DynamicAxes& dynamic() const { return dynamic_; }

  // The function usually refers to its module, which refers to this: the collector must see that cycle.
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<Compiled>(self)->function_.ptr());
    return 0;
  }
  static int clear(PyObject* self) {
    nb::inst_ptr<Compiled>(self)->function_ = nb::none();
    return 0;
  }

 private:
  /// The traces for one pattern of `kind_of_argument`.
  struct Variant {
    explicit Variant(const Compiled& owner)
        : compiled([this, &owner](const Tensors& arguments) { return trace(owner.function_, arguments); },
                   owner.dynamic_) {}

    Tensors trace(nb::handle function, const Tensors& arguments) {
      const GilTaken gil;
      const nb::object result = function(*traced_arguments(arguments, numbers));
      Tensors results = results_from("compile", result);
      if (results.size() == 1) {
        const bool is_sequence = !nb::isinstance<Tensor>(result);
        if (!usually_sequence) usually_sequence = is_sequence;
        if (is_sequence != *usually_sequence) unusual.insert(signature_of(arguments));
      }
      return results;
    }

    [[nodiscard]] bool gives_sequence(const Tensors& arguments) const {
      return usually_sequence.value_or(false) !=
             (!unusual.empty() && unusual.contains(signature_of(arguments)));
    }

    CompiledFunction compiled;
    /// By position, those of the latest call.
    std::map<int, std::optional<Scalar>> numbers;
    /// Whether the first trace with only one result put it in a sequence, and the signatures that differ.
    std::optional<bool> usually_sequence;
    std::set<Signature> unusual;
  };

  /// Fills in the arguments as tensors, and gives the variant for them.
  const Variant& prepare(const nb::args& given, Tensors& arguments) {
    const std::vector<nb::handle> objects(given.begin(), given.end());
    const OptionalDevice device = device_among(objects);
    std::vector<int> kinds;
    const std::vector<Operand> operands = operands_from(objects);
    for (const Operand& operand : operands) {
      const auto* number = std::get_if<Scalar>(&operand.value);
      arguments.push_back(number != nullptr ? run_time_number(*number, device)
                                            : std::get<Tensor>(operand.value));
      kinds.push_back(kind_of_argument(operand));
    }
    Variant& variant = variants_.try_emplace(kinds, *this).first->second;
    variant.numbers.clear();
    for (int i = 0; i < std::ssize(operands); ++i) {
      if (operands[i].is_number) variant.numbers.emplace(i, operands[i].example);
    }
    return variant;
  }

  nb::object function_;
  DynamicAxes dynamic_;
  std::map<std::vector<int>, Variant> variants_;
};

}  // namespace

void bind_compile(nb::module_& m) {
  static const std::array<PyType_Slot, 3> slots{
      {{Py_tp_traverse, reinterpret_cast<void*>(&Compiled::traverse)},
       {Py_tp_clear, reinterpret_cast<void*>(&Compiled::clear)},
       {0, nullptr}}};
  nb::class_<Compiled>(m, "CompiledFunction", nb::type_slots(slots.data()), "What `compile` returns.")
      .def("__call__", &Compiled::call,
           nb::sig("def __call__(self, *arguments: numpy.typing.ArrayLike) -> typing.Any"),
           "Queues the work without waiting.")
      .def_prop_ro("function", &Compiled::function, "What was compiled.")
      .def_prop_ro("dynamic", &Compiled::dynamic, "The dynamic axes of each argument.")
      .def("explain", &Compiled::explain,
           nb::sig("def explain(self, *arguments: numpy.typing.ArrayLike) -> Explanation"),
           "What a call with these arguments would run.");

  m.def(
      "compile",
      [](const nb::callable& function, const std::optional<DynamicAxes>& dynamic) {
        return Compiled(function, dynamic.value_or(DynamicAxes()));
      },
      "function"_a, "dynamic"_a = nb::none(),
      nb::sig("def compile(function: collections.abc.Callable[..., object], "
              "dynamic: collections.abc.Mapping[int, collections.abc.Sequence[int]] | None = None) "
              "-> CompiledFunction"),
      R"(Traces a function once for each signature, makes kernels with the sizes built in, and replays them.

The function takes tensors, arrays and numbers by position, and returns a tensor or a tuple of them. Numbers
and 0-d tensors are run-time scalars. `dynamic` maps an argument's position to the axes whose extents will
vary, so that a new extent rarely compiles. Assignments to arguments and captured tensors happen at each call.

>>> @ts.compile
... def scale(x, gain):
...     return x * gain
>>> scale(ts.asarray([1.0, 2.0]), 3).tolist()
[3.0, 6.0])");
}

}  // namespace tensel::python
