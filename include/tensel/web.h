// Export to the browser.
#pragma once

#include <filesystem>

#include "tensel/compile.h"

namespace tensel {

/// Inclusive. The export chooses a bound that is absent.
struct WebRange {
  std::optional<std::int64_t> least;
  std::optional<std::int64_t> most;
};

struct WebInput {
  std::string name;
  DType dtype = DType::float32;
  /// An example. With no axes, the input is a run-time scalar.
  Shape shape;
  /// The page gives the storage in this layout.
  Layout layout;
  /// The axes whose extents vary. By default each goes from 1 to what keeps tensors within 2^26 elements.
  std::map<int, WebRange> dynamic;
  /// What an integer scalar may be. By default that is anything of its type, or 0 to 127 for a blur's radius.
  WebRange values;
  /// For bindings whose plain integers take their width from what they meet. The export calls this with
  /// values that the next traces should assume, and keeps `values` to those that change nothing.
  std::function<void(std::int64_t)> suppose;
};

/// A step in what a function did with the sizes that it read. `a` and `b` are earlier steps' positions.
struct SizeStep {
  /// `given` is a size or another number. `divide` rounds down. `less` and `equal` are decisions. `escape`
  /// says that the `given` at `a` went where its uses cannot be seen.
  enum class Kind : std::uint8_t { given, add, subtract, multiply, divide, remainder, less, equal, escape };
  Kind kind = Kind::given;
  int a = 0;
  int b = 0;
  /// Of a `given`, or whether a decision held.
  std::int64_t value = 0;
};

struct WebOptions {
  /// Of the files.
  std::string name = "program";
  /// By default "output", or "output0", "output1" and so on.
  std::vector<std::string> outputs;
  /// In the order that the page tries them.
  std::vector<std::string> backends{"webgpu", "webgl2"};
  /// Where the tensors that the function captures are. By default the default device, or "none" if there is
  /// no driver.
  OptionalDevice device;
  /// Whether the function's own code may decide something by a dynamic size, unseen. If so it is traced at
  /// every size, which takes narrow ranges. What Tensel's operations do with sizes does not count.
  bool branches_on_sizes = true;
  /// For bindings that can watch such code: the steps of the latest call.
  std::function<std::vector<SizeStep>()> size_steps;
};

/// Writes NAME.js, NAME.d.ts and, if the function captures tensors, NAME.bin, and returns their paths. With
/// dynamic axes it calls the function at many sizes, and throws ValueError if no few programs serve them all.
std::vector<std::filesystem::path> export_web(const Function& function, const std::filesystem::path& folder,
                                              const std::vector<WebInput>& inputs,
                                              const WebOptions& options = {});
/// The axes that `compile` was told are dynamic are so here too.
std::vector<std::filesystem::path> export_web(const CompiledFunction& function,
                                              const std::filesystem::path& folder,
                                              std::vector<WebInput> inputs, const WebOptions& options = {});

/// The device that an export traces on unless it is told another.
Device default_export_device();

}  // namespace tensel
