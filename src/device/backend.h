// What Tensel needs from a graphics API.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "core/target.h"
#include "device/foreign.h"
#include "ir/validate.h"

namespace tensel::device {

class Fault;

/// Device memory. It may be dropped while queued work still uses it.
class Buffer {
 public:
  virtual ~Buffer() = default;

  /// The checks on the way to its contents that are not known to have passed.
  std::vector<std::shared_ptr<Fault>> faults;
};

class Pipeline {
 public:
  virtual ~Pipeline() = default;
};

using BufferPtr = std::shared_ptr<Buffer>;
using PipelinePtr = std::shared_ptr<const Pipeline>;

struct Command {
  PipelinePtr pipeline;
  std::vector<const Buffer*> buffers;
  /// Zeroed first.
  std::vector<const Buffer*> cleared;
  std::array<u32, 2> groups{};
  std::vector<u32> parameters;
};

/// Work runs in the order that it is given. Only `compile` may be called from several threads at once.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual BufferPtr allocate(i64 bytes) = 0;
  [[nodiscard]] virtual i64 bytes_in_use() const = 0;
  /// Has finished with `bytes` when it returns.
  virtual void upload(const Buffer& buffer, std::span<const std::byte> bytes) = 0;
  virtual void download(const Buffer& buffer, std::span<std::byte> bytes) = 0;
  virtual BufferPtr copy(const Buffer& buffer) = 0;

  virtual PipelinePtr compile(const ir::ValidKernel& kernel) = 0;
  /// Does not wait. With `repeats`, the same commands are likely to come again and are worth recording.
  virtual void run(std::span<const Command> commands, bool repeats) = 0;
  /// Each throws DeviceError, before the driver sees anything, for a feature or a limit that the device
  /// lacks.
  virtual PipelinePtr load(const ForeignShader& shader) = 0;
  virtual void dispatch(const ForeignCommand& command) = 0;

  virtual void synchronize() = 0;
  /// Submits no work at all, and waits for it.
  virtual void ping() = 0;
  /// The device's time, in milliseconds, for what `work` queues.
  virtual double time(const std::function<void()>& work) = 0;
};

/// A device that has been found, but not opened.
struct Adapter {
  std::string api;
  std::string name;
  bool is_software = false;
  Target target;
  /// Takes the target that kernels will be made for, which may promise less than the adapter's.
  std::function<std::unique_ptr<Backend>(const Target&)> open;
};

}  // namespace tensel::device
