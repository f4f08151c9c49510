// Explanations, timings and counters in Python.
#include "bindings.h"

namespace tensel::python {
namespace {

void bind_explain(nb::module_& m) {
  nb::class_<KernelReport>(m, "KernelReport", "One launch of a kernel.")
      .def_ro("name", &KernelReport::name, "Its family, such as 'map', 'transpose', 'scan' or 'blur'.")
      .def_ro("operations", &KernelReport::operations, "The operations that are fused into it.")
      .def_ro("workgroups", &KernelReport::workgroups)
      .def_ro("workgroup_size", &KernelReport::workgroup_size)
      .def_ro("shared_bytes", &KernelReport::shared_bytes)
      .def(
          "source", [](const KernelReport& self, std::string_view language) { return self.source(language); },
          "language"_a = "spirv", "Its code: 'spirv' for SPIR-V assembly, 'glsl-es', 'wgsl' or 'ir'.")
      .def("__repr__", [](const KernelReport& self) {
        return nb::str("<{} kernel of {} workgroups: {}>")
            .format(self.name, self.workgroups, nb::str(", ").attr("join")(self.operations));
      });
  nb::class_<Explanation>(m, "Explanation", "What evaluating a tensor would run. It prints as a table.")
      .def_ro("kernels", &Explanation::kernels)
      .def_ro("output_bytes", &Explanation::output_bytes)
      .def_ro("temporary_bytes", &Explanation::temporary_bytes, "Memory besides the inputs and the outputs.")
      .def("__repr__", [](const Explanation& self) { return to_string(self); });
  m.def("explain", nb::overload_cast<const Tensor&>(&explain), "x"_a, WithoutGil(),
        R"(What evaluating the tensor would run. Runs and compiles nothing.

>>> len(ts.explain(ts.asarray([1.0, 2.0]) * 2 + 1).kernels)
1)");
}

Timing time_calls(const nb::typed<nb::callable, nb::object()>& call, double warm_up_ms, int batches,
                  const DeviceLike& device) {
  const auto queue = [&] {
    const GilTaken gil;
    return results_from("benchmark", call());
  };
  return without_gil([&] { return benchmark(queue, {warm_up_ms, batches, device_from(device)}); });
}

void bind_benchmark(nb::module_& m) {
  nb::class_<Timing>(m, "Timing", "The device's time for one call, over the batches.")
      .def_ro("median_ms", &Timing::median_ms)
      .def_ro("min_ms", &Timing::min_ms)
      .def_ro("max_ms", &Timing::max_ms)
      .def_ro("calls_per_batch", &Timing::calls_per_batch)
      .def("__repr__", [](const Timing& self) {
        return nb::str("Timing(median_ms={:.4g}, min_ms={:.4g}, max_ms={:.4g})")
            .format(self.median_ms, self.min_ms, self.max_ms);
      });
  const BenchmarkOptions defaults;
  m.def("benchmark", &time_calls, "call"_a, nb::kw_only(), "warm_up_ms"_a = defaults.warm_up_ms,
        "batches"_a = defaults.batches, "device"_a = nb::none(),
        R"(The device's time for the work that `call` queues and the tensors that it returns, after a warm-up.

>>> x = ts.asarray(np.ones(1000, np.float32))
>>> timing = ts.benchmark(lambda: ts.cumsum(x), warm_up_ms=10))");
}

void bind_stats(nb::module_& m) {
  nb::class_<Stats>(m, "Stats", "Totals over all devices since the process began.")
      .def_ro("kernels_compiled", &Stats::kernels_compiled)
      .def_ro("dispatches", &Stats::dispatches)
      .def_ro("bytes_in_use", &Stats::bytes_in_use, "Device memory that live tensors hold now.")
      .def("__repr__", [](const Stats& self) {
        return nb::str("Stats(kernels_compiled={}, dispatches={}, bytes_in_use={})")
            .format(self.kernels_compiled, self.dispatches, self.bytes_in_use);
      });
  m.def("stats", &stats, WithoutGil(), R"(Counts of kernels, dispatches and memory.

>>> before = ts.stats().dispatches
>>> ts.eval(ts.ones(3) + 1)
>>> ts.stats().dispatches - before
1)");
}

}  // namespace

void bind_inspect(nb::module_& m) {
  bind_explain(m);
  bind_benchmark(m);
  bind_stats(m);
}

}  // namespace tensel::python
