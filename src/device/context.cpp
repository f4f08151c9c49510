// Compiling and running programs.
#include "device/context.h"

#include <algorithm>

#include "core/fail.h"
#include "core/parallel.h"
#include "device/faults.h"
#include "device/gles/backend.h"
#include "device/settings.h"
#include "device/vulkan/backend.h"
#include "device/wait.h"

namespace tensel::device {
namespace {

void finish_queued_work() {
  for (Context* context : known_contexts()) {
    const std::unique_lock lock(context->mutex, std::try_to_lock);
    try {
      if (lock.owns_lock() && context->is_open()) context->backend().synchronize();
    } catch (const Error& error) {
      fmt::print(stderr, "tensel: {}\n", error.what());
    }
  }
}

/// A driver's threads must be idle before its statics go. It may make those at any time, so only a thread's
/// own objects are sure to be destroyed earlier; a handler given to atexit is not.
struct FinishAtThreadExit {
  FinishAtThreadExit() = default;
  FinishAtThreadExit(const FinishAtThreadExit&) = delete;
  FinishAtThreadExit& operator=(const FinishAtThreadExit&) = delete;
  ~FinishAtThreadExit() {
    const Uninterrupted whole;
    finish_queued_work();
  }
};

/// Devices of one API and one kind, which are looked for together.
struct Tier {
  std::string_view api;
  bool software = false;
};

// Best first. Looking for a tier loads its drivers, so none is looked for before it is needed.
constexpr std::array<Tier, 4> tiers{{{"vulkan", false}, {"gles", false}, {"vulkan", true}, {"gles", true}}};

/// Never destroyed: tensors may outlive any static, and drivers unload in an order of their own.
class Registry {
 public:
  static Registry& get() {
    static auto* const registry = new Registry;
    return *registry;
  }

  std::vector<Context*> in(const Tier& tier) {
    const std::unique_lock lock = locked();
    if (tier.api == "vulkan") {
      search(vulkan_, vulkan::find_adapters);
    } else {
      // Hardware has the first numbers.
      search(gles_hardware_, [] { return gles::find_adapters(false); });
      if (tier.software) search(gles_software_, [] { return gles::find_adapters(true); });
    }
    std::vector<Context*> found = known_;
    std::erase_if(found, [&](const Context* context) {
      return context->adapter.api != tier.api || context->adapter.is_software != tier.software;
    });
    return found;
  }

  Context& add(Adapter adapter) {
    const std::unique_lock lock = locked();
    return append(std::move(adapter));
  }

  std::vector<Context*> known() {
    const std::unique_lock lock = locked();
    return known_;
  }

 private:
  /// A forked child changes nothing here, and the lock's holder may not exist in it.
  std::unique_lock<std::mutex> locked() {
    return is_forked() ? std::unique_lock<std::mutex>() : std::unique_lock(mutex_);
  }

  Context& append(Adapter adapter) {
    if (settings().minimal_target) adapter.target = minimal_target(adapter.target);
    if (settings().all_large) adapter.target = with_all_large(adapter.target);
    const auto is_sibling = [&](const Context* other) { return other->adapter.api == adapter.api; };
    std::string id = fmt::format("{}:{}", adapter.api, std::ranges::count_if(known_, is_sibling));
    known_.push_back(new Context(std::move(id), std::move(adapter)));
    return *known_.back();
  }

  void search(bool& searched, std::vector<Adapter> (*find)()) {
    // A forked child can use no device, and loading a driver there could hang.
    if (searched || is_forked()) return;
    watch_for_fork();
    for (Adapter& adapter : find()) append(std::move(adapter));
    searched = true;
  }

  std::mutex mutex_;
  std::vector<Context*> known_;
  bool vulkan_ = false;
  bool gles_hardware_ = false;
  bool gles_software_ = false;
};

}  // namespace

std::vector<Context*> contexts() {
  std::vector<Context*> all;
  for (const Tier& tier : tiers) all.append_range(Registry::get().in(tier));
  return all;
}

Context* find_context(std::string_view name) {
  for (const Tier& tier : tiers) {
    if (!name.empty() && !name.starts_with(tier.api)) continue;
    for (Context* context : Registry::get().in(tier)) {
      if (name.empty() || name == tier.api || name == context->id) return context;
    }
  }
  return nullptr;
}

Context& add_context(Adapter adapter) { return Registry::get().add(std::move(adapter)); }

std::vector<Context*> known_contexts() { return Registry::get().known(); }

Context::Context(std::string id, Adapter adapter)
    : id(std::move(id)), adapter(std::move(adapter)), planner_(this->adapter.target) {}

Backend& Context::backend() {
  thread_local const FinishAtThreadExit finish;
  if (!is_open()) {
    executables_.clear();
    pipelines_.clear();
    // First, so that the new one has its memory.
    backend_.reset();
    backend_ = adapter.open(adapter.target);
  }
  return *backend_;
}

void Context::close() {
  const std::shared_ptr<Backend> closing = std::move(backend_);
  executables_.clear();
  pipelines_.clear();
  planner_ = plan::Planner(adapter.target);
  if (closing && !closing->is_lost()) closing->synchronize();
}

double Context::time(const std::function<void()>& work) {
  backend();
  return std::shared_ptr(backend_)->time(work);
}

plan::Program Context::plan(const graph::Snapshot& snapshot, const plan::Options& options) {
  return planner_.plan(snapshot, options);
}

ExecutablePtr Context::prepare(plan::Program program) {
  Backend& device = backend();
  std::vector<Executable::Step> steps;
  std::vector<Digest> keys;
  for (const plan::Launch& launch : program.launches) {
    steps.push_back({nullptr, Pace(launch, adapter)});
    Digester key;
    keys.push_back((key << launch.stage->digest << (steps.back().pace.part > 0)).digest());
  }
  const std::vector<PipelinePtr> pipelines = pipelines_.get_all(keys, [&](const std::vector<int>& missing) {
    std::vector<PipelinePtr> made(missing.size());
    device.with_room([&] {
      parallel_for(length(missing), [&](int i) {
        // A second attempt keeps what the first made.
        if (made[i]) return;
        made[i] = device.compile(program.launches[missing[i]].stage->kernel, steps[missing[i]].pace.part > 0);
      });
    });
    kernels_compiled_ += length(missing);
    return made;
  });
  for (int i = 0; i < length(steps); ++i) steps[i].pipeline = pipelines[i];
  return std::make_shared<const Executable>(Executable{std::move(program), std::move(steps)});
}

std::vector<BufferPtr> Context::evaluate(const graph::Snapshot& snapshot, const plan::Options& options,
                                         const BufferPtr& destination) {
  // Opening it again empties the caches.
  if (!is_open()) backend();
  Digester key;
  key << snapshot.structure() << options.zero_padding << options.own_outputs;
  const ExecutablePtr executable =
      executables_.get(key.digest(), [&] { return prepare(plan(snapshot, options)); });
  const auto leaf = [&](int entry) -> const graph::Node& { return *snapshot.entries[entry].node; };
  return run(*executable, leaf, false, destination);
}

std::vector<BufferPtr> Context::run(const Executable& executable,
                                    const std::function<const graph::Node&(int)>& leaf, bool repeats,
                                    const BufferPtr& destination) {
  const plan::Program& program = executable.program;
  std::vector<BufferPtr> buffers;
  buffers.reserve(program.inputs.size() + program.allocations.size());
  for (const int input : program.inputs) buffers.emplace_back(leaf(input).buffer)->check_not_lost();
  const int given = destination ? program.outputs.front() : -1;
  expect(!destination || given >= length(buffers), "a destination stands for an allocation");
  for (const i64 bytes : program.allocations)
    buffers.push_back(length(buffers) == given ? destination : backend().allocate(bytes));

  std::vector<Command> commands;
  for (int i = 0; i < length(program.launches); ++i) {
    const plan::Launch& launch = program.launches[i];
    const auto& [pipeline, pace] = executable.steps[i];
    pipeline->check_not_lost();
    Command command{pipeline, {}, {}, launch.groups, launch.parameters};
    for (const int buffer : launch.buffers) command.buffers.push_back(buffers[buffer].get());
    for (const int buffer : launch.cleared) command.cleared.push_back(buffers[buffer].get());
    for (const auto& [parameter, node, shift] : launch.scalars) {
      command.parameters[parameter] =
          static_cast<u32>(std::get<graph::Constant>(leaf(node).recipe).bits >> shift);
    }
    pace.add(std::move(command), commands);
  }
  if (!commands.empty()) backend().with_room([&] { backend_->run(commands, repeats); });
  dispatches_ += length(program.launches);
  for (const int alarm : program.alarms) {
    std::vector<u32> raised(program.allocations[alarm - length(program.inputs)] / 4);
    backend().download(*buffers[alarm], std::as_writable_bytes(std::span(raised)));
    if (std::ranges::max(raised) == 0) continue;
    fail<DeviceError>(
        "kernel: {} cut a loop short, as it does after {} iterations in all for one output; split the work "
        "over several kernels, or use another device",
        adapter.name, adapter.target.loop_budget);
  }

  std::vector<BufferPtr> outputs;
  for (const int buffer : program.outputs) outputs.push_back(buffers[buffer]);
  if (is_open()) pass_on_faults(*backend_, program, buffers);
  // Freed in reverse, so that the next run gets the same buffers and can replay its recording.
  while (!buffers.empty()) buffers.pop_back();
  return outputs;
}

PipelinePtr Context::load(const ForeignShader& shader) {
  PipelinePtr pipeline = backend().with_room([&] { return backend_->load(shader); });
  ++kernels_compiled_;
  return pipeline;
}

void Context::dispatch(const ForeignCommand& command) {
  backend().with_room([&] { backend_->dispatch(command); });
  ++dispatches_;
}

}  // namespace tensel::device
