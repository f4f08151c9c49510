// What Tensel needs from a graphics API.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "core/target.h"
#include "device/foreign.h"
#include "ir/validate.h"
#include "tensel/error.h"

namespace tensel::device {

class Fault;

/// One opening of a device. A back end adds what its buffers and pipelines need, as they may outlive it.
struct Opening {
  /// Marks it as lost, and throws DeviceError.
  [[noreturn]] void lose(std::string_view cause);

  std::atomic<bool> is_lost = false;
};

/// Something that is of no more use once its device is lost.
struct Perishable {
  [[nodiscard]] bool is_lost() const { return opening && opening->is_lost; }
  /// Throws DeviceError if it is.
  void check_not_lost() const;

  /// Null for what cannot be lost.
  std::shared_ptr<Opening> opening;
};

/// Device memory. It may be dropped while queued work still uses it.
class Buffer : public Perishable {
 public:
  virtual ~Buffer() = default;

  /// The checks on the way to its contents that are not known to have passed.
  std::vector<std::shared_ptr<Fault>> faults;
  /// It is an application's, which may change it between uses. No assignment writes to it.
  bool is_borrowed = false;
};

class Pipeline : public Perishable {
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
  /// The number of the first workgroup. Not zero only for a pipeline that was compiled `in_parts`.
  std::array<u32, 2> first{};
  /// Its estimated time, where 1 fills a submission.
  double effort = 0;
};

/// Bounds what is left to wait for after an interruption, and still keeps the device busy.
inline constexpr double most_queued_effort = 3;

/// Work runs in the order that it is given. Only `compile` may be called from several threads at once.
/// After a MemoryError every buffer holds what it did, but for those that the call was to fill.
class Backend : public Perishable {
 public:
  virtual ~Backend() = default;

  virtual BufferPtr allocate(i64 bytes) = 0;
  [[nodiscard]] virtual i64 bytes_in_use() const = 0;
  /// Gives the driver back the memory that is only kept for later.
  virtual void trim() = 0;
  /// Calls again after a `trim`, if memory runs out. What a failed call took goes back to the driver.
  template <class Call>
  auto with_room(const Call& call) {
    for (bool is_last = false;; is_last = true) {
      try {
        return call();
      } catch (const MemoryError&) {
        trim();
        if (is_last) throw;
      }
    }
  }

  /// Has finished with `bytes` when it returns.
  virtual void upload(const Buffer& buffer, std::span<const std::byte> bytes) = 0;
  virtual void download(const Buffer& buffer, std::span<std::byte> bytes) = 0;
  virtual BufferPtr copy(const Buffer& buffer) = 0;

  virtual PipelinePtr compile(const ir::ValidKernel& kernel, bool in_parts) = 0;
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

/// Throws MemoryError if the kernel's parameters take more than `limit` bytes.
void check_parameters(const ir::Kernel& kernel, i64 limit);

/// A device that has been found, but not opened.
struct Adapter {
  std::string api;
  std::string name;
  bool is_software = false;
  Target target;
  /// Takes the target that kernels will be made for, which may promise less than the adapter's.
  std::function<std::unique_ptr<Backend>(const Target&)> open;
  /// What a slow device of its kind runs in a few tenths of a second, well within any watchdog's patience.
  double instructions_per_submission = is_software ? 0x1p30 : 0x1p36;
};

}  // namespace tensel::device
