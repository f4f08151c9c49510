// One device at work: its back end, its caches, and the running of programs.
#pragma once

#include "device/backend.h"
#include "device/effort.h"
#include "device/fork.h"
#include "plan/program.h"

namespace tensel::device {

/// A program whose kernels have been compiled.
struct Executable {
  struct Step {
    PipelinePtr pipeline;
    Pace pace;
  };

  plan::Program program;
  /// One for each launch.
  std::vector<Step> steps;
};

using ExecutablePtr = std::shared_ptr<const Executable>;

class Context {
 public:
  Context(std::string id, Adapter adapter);

  const std::string id;
  const Adapter adapter;
  /// Held for every call below, and whenever a node of this device is evaluated or walked.
  DeviceMutex mutex;

  /// Opens the device on first use, and again after it is lost.
  Backend& backend();
  /// Finishes the queued work, and lets go of the device even if that throws.
  void close();
  [[nodiscard]] bool is_open() const { return backend_ && !backend_->is_lost(); }
  /// As the back end's, for work that may catch a loss and go on.
  double time(const std::function<void()>& work);

  plan::Program plan(const graph::Snapshot& snapshot, const plan::Options& options);
  /// Compiles the kernels that are not cached, side by side.
  ExecutablePtr prepare(plan::Program program);
  /// `leaf(i)` is the node that holds the data or the bits for entry i of the snapshot. Returns the outputs.
  /// A `destination` is the only output's buffer, in a program with `own_outputs`.
  std::vector<BufferPtr> run(const Executable& executable, const std::function<const graph::Node&(int)>& leaf,
                             bool repeats, const BufferPtr& destination = nullptr);
  /// Runs a snapshot on its own nodes' data, with sizes passed at launch. It is planned and prepared unless
  /// that was done lately for the same structure. Of the options, only those for the outputs may be set.
  std::vector<BufferPtr> evaluate(const graph::Snapshot& snapshot, const plan::Options& options,
                                  const BufferPtr& destination = nullptr);

  PipelinePtr load(const ForeignShader& shader);
  void dispatch(const ForeignCommand& command);

  [[nodiscard]] i64 kernels_compiled() const { return kernels_compiled_; }
  [[nodiscard]] i64 dispatches() const { return dispatches_; }

 private:
  std::shared_ptr<Backend> backend_;
  plan::Planner planner_;
  LruCache<PipelinePtr> pipelines_{512};
  LruCache<ExecutablePtr> executables_{256};
  i64 kernels_compiled_ = 0;
  i64 dispatches_ = 0;
};

// Devices are found once, when a question first needs their API, and last as long as the process.

/// Every device, best first.
std::vector<Context*> contexts();
/// By id, the best of an API, or for an empty name the best of all. Null if there is none.
Context* find_context(std::string_view name);
/// One that no search finds.
Context& add_context(Adapter adapter);
/// Those that have been found so far.
std::vector<Context*> known_contexts();

}  // namespace tensel::device
