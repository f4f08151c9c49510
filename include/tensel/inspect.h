// Seeing what Tensel does, and how long it takes.
#pragma once

#include <functional>
#include <string>

#include "tensel/tensor.h"

namespace tensel {

struct KernelReport {
  /// Its family, such as "map", "transpose", "scan" or "blur".
  std::string name;
  /// The operations that are fused into it.
  std::vector<std::string> operations;
  std::int64_t workgroups = 0;
  int workgroup_size = 0;
  int shared_bytes = 0;
  /// Its code in a language: "spirv" for SPIR-V assembly, "glsl-es", "wgsl" or "ir". Throws ValueError for
  /// any other. WGSL, and GLSL ES from a Vulkan device, are the code that does the same work in a browser.
  std::function<std::string(std::string_view language)> source;
};

struct Explanation {
  std::vector<KernelReport> kernels;
  std::int64_t output_bytes = 0;
  /// Device memory that is needed besides the inputs and the outputs.
  std::int64_t temporary_bytes = 0;
};

/// What evaluating the tensor would run. Runs and compiles nothing.
Explanation explain(const Tensor& tensor);
/// As a table.
std::string to_string(const Explanation& explanation);

struct Timing {
  /// The device's time for one call, over the batches.
  double median_ms = 0;
  double min_ms = 0;
  double max_ms = 0;
  int calls_per_batch = 0;
};

struct BenchmarkOptions {
  /// GPUs need about this long to reach their clocks.
  double warm_up_ms = 300;
  int batches = 5;
  OptionalDevice device{};
};

/// Times the work that `call` queues, and the evaluation of the tensors that it returns. The device is that
/// of those tensors, else the option's, else the default.
Timing benchmark(const std::function<std::vector<Tensor>()>& call, const BenchmarkOptions& options = {});

/// Totals over all devices since the process began.
struct Stats {
  /// Pipelines made, whether or not the disk cache had them.
  std::int64_t kernels_compiled = 0;
  std::int64_t dispatches = 0;
  /// Device memory that live tensors hold now.
  std::int64_t bytes_in_use = 0;
};

Stats stats();

}  // namespace tensel
