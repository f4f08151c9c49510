// Trained models, read from ONNX files.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "tensel/web.h"

namespace tensel {

/// An extent that the model fixes, one that it names (such as "batch"), or one that it leaves open.
using Dimension = std::variant<std::monostate, std::int64_t, std::string>;

/// An input or an output of a model.
struct Port {
  std::string name;
  DType dtype = DType::float32;
  /// Absent where the model does not even fix the rank.
  std::optional<std::vector<Dimension>> shape{};
};

/// Such as "float32 [batch, 3, ?, 224]".
std::string to_string(const Port& port);

using NamedTensors = std::map<std::string, Tensor>;

struct LoadOptions {
  OptionalDevice device{};
  /// With float16, the float32 weights and activations of matrix products and convolutions are stored in half
  /// precision. Sums, normalisation, inputs and outputs stay float32.
  std::optional<DType> precision{};
};

/// The bytes that a model was read from: its own under the empty name, and its external data by location.
using ModelFiles = std::map<std::string, std::span<const std::byte>>;

struct ModelKernel {
  KernelReport kernel;
  /// The model's nodes that it computes, each as "operator name".
  std::vector<std::string> nodes;
  /// The type, the shape and the order in memory of what it writes.
  std::string result;
  /// The device's time for it alone.
  double ms = 0;
};

struct ModelProfile {
  std::vector<ModelKernel> kernels;
  std::int64_t weight_bytes = 0;
  std::int64_t output_bytes = 0;
  std::int64_t temporary_bytes = 0;
  /// The largest set of temporary values that are alive at once: the least that the kernels could do with.
  std::int64_t live_bytes = 0;
};

/// As a table.
std::string to_string(const ModelProfile& profile);

/// A cheap handle, which several threads may call. It runs as a compiled function: one trace for each
/// signature of the inputs, replayed. Where a shape or a branch depends on the inputs' values, each call
/// instead goes through the model and waits for those values.
class Model {
 public:
  /// Copies the files. Throws as `load` does.
  explicit Model(const ModelFiles& files, const LoadOptions& options = {});

  [[nodiscard]] const std::vector<Port>& inputs() const;
  [[nodiscard]] const std::vector<Port>& outputs() const;
  [[nodiscard]] const LoadOptions& options() const;
  [[nodiscard]] Device device() const { return *options().device; }
  /// They last as long as the model.
  [[nodiscard]] ModelFiles files() const;

  /// Queues the work without waiting. Throws ValueError for a wrong name or shape, TypeError for a wrong
  /// type.
  NamedTensors operator()(const NamedTensors& inputs) const;
  /// The same, in the order of `inputs()` and `outputs()`.
  [[nodiscard]] Tensors call(const Tensors& inputs) const;
  /// Checks the names, and puts the tensors in the order of `inputs()`.
  [[nodiscard]] Tensors ordered(const NamedTensors& inputs) const;

  /// From the inputs to the outputs, in their order. Its calls throw ValueError if a shape or a branch
  /// depends on the inputs' values.
  [[nodiscard]] CompiledFunction function() const;
  /// Zeros for each input, in its shape from `shapes`, else in the model's. There, an open first extent is 1;
  /// any other throws ValueError.
  [[nodiscard]] Tensors example_inputs(const std::map<std::string, Shape>& shapes = {}) const;
  /// Runs the model, and times each of its kernels.
  [[nodiscard]] ModelProfile profile(const Tensors& inputs) const;

 private:
  struct State;
  explicit Model(std::shared_ptr<State> state) : state_(std::move(state)) {}
  friend Model load(const std::filesystem::path& path, const LoadOptions& options);

  std::shared_ptr<State> state_;
};

/// Reads an ONNX file of opset 7 or later. Throws OSError if a file cannot be read, and ValueError if it is
/// damaged or inconsistent, or has nodes that Tensel cannot run, all of which the message lists.
Model load(const std::filesystem::path& path, const LoadOptions& options = {});

/// Exports a model, with its own names for its inputs and outputs. An input that is not among `inputs` has
/// the shape that `example_inputs` gives it.
std::vector<std::filesystem::path> export_web(const Model& model, const std::filesystem::path& folder,
                                              const std::vector<WebInput>& inputs = {},
                                              WebOptions options = {});

}  // namespace tensel
