// Random numbers in Python.
#include "bindings.h"

namespace tensel::python {
namespace {

using random::Generator;
using Size = std::optional<ShapeLike>;
using Seed = std::optional<std::uint64_t>;

Shape shape_or_scalar(const Size& size) { return size ? shape_from(*size) : Shape(); }

template <auto method>
Tensor with_dtype(const Generator& self, const Size& size, const std::optional<DTypeLike>& dtype) {
  return (self.*method)(shape_or_scalar(size), dtype_or_float(dtype));
}

template <auto method>
Tensor with_parameters(const Generator& self, const ArrayLike& first, const ArrayLike& second,
                       const Size& size) {
  const std::vector<Operand> given = operands_from(std::array<nb::handle, 2>{first, second});
  return (self.*method)(given[0], given[1], size ? std::optional(shape_from(*size)) : std::nullopt);
}

Tensor integers(const Generator& self, const Scalar& low, const std::optional<Scalar>& high, const Size& size,
                const std::optional<DTypeLike>& dtype, bool endpoint) {
  return self.integers(high ? low : std::int64_t{0}, high.value_or(low), shape_or_scalar(size),
                       optional_dtype_from(dtype).value_or(DType::int64), endpoint);
}

Tensor permutation(const Generator& self, const ArrayLike& x, int axis) {
  std::int64_t count = 0;
  const bool is_count = !nb::isinstance<Tensor>(x) && nb::try_cast(x, count);
  return is_count ? self.permutation(count) : self.permutation(tensor_from(x), axis);
}

}  // namespace

void bind_random(nb::module_& m) {
  nb::class_<Generator>(m, "RandomGenerator",
                        R"(A source of random tensors. They are lazy, and the same on every device.

A compiled function that draws from one gets new numbers at each call.

>>> ts.random.Generator(7).random((2, 3)).shape
(2, 3))")
      .def(
          "__init__",
          [](Generator* self, Seed seed, const DeviceLike& device) {
            new (self) Generator(seed, device_from(device));
          },
          "seed"_a = nb::none(), "device"_a = nb::none())
      .def("seed", &Generator::seed, "seed"_a = nb::none(),
           R"(Starts again from a seed, or from one of the system's.

>>> ts.random.seed(7))")
      .def("random", &with_dtype<&Generator::random>, "size"_a = nb::none(), "dtype"_a = nb::none(),
           R"(Floats in [0, 1), by default float32.

>>> all(0 <= x < 1 for x in ts.random.random(5).tolist())
True)")
      .def("uniform", &with_parameters<&Generator::uniform>, "low"_a = 0.0, "high"_a = 1.0,
           "size"_a = nb::none(),
           R"(Floats from low to high.

>>> all(2 <= x <= 3 for x in ts.random.uniform(2, 3, 5).tolist())
True)")
      .def("standard_normal", &with_dtype<&Generator::standard_normal>, "size"_a = nb::none(),
           "dtype"_a = nb::none(),
           R"(Normal floats of mean 0 and standard deviation 1, by default float32.

>>> ts.random.standard_normal((2, 3)).shape
(2, 3))")
      .def("normal", &with_parameters<&Generator::normal>, "loc"_a = 0.0, "scale"_a = 1.0,
           "size"_a = nb::none(),
           R"(Normal floats of mean `loc` and standard deviation `scale`.

>>> ts.random.normal(5, 0, 2).tolist()
[5.0, 5.0])")
      .def("integers", &integers, "low"_a, "high"_a = nb::none(), "size"_a = nb::none(),
           "dtype"_a = nb::none(), "endpoint"_a = false,
           R"(Integers from low up to high, or from 0 up to low. Only `endpoint` includes the end.

>>> set(ts.random.integers(1, 4, 100).tolist()) <= {1, 2, 3}
True)")
      .def("permutation", &permutation, "x"_a, "axis"_a = 0,
           R"(The numbers below x, or the slices of a tensor, in a random order.

>>> sorted(ts.random.permutation(4).tolist())
[0, 1, 2, 3])");
}

}  // namespace tensel::python
