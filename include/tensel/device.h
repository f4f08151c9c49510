// Devices.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensel/dtype.h"

namespace tensel {

namespace device {
class Context;
}

/// A cheap handle. Devices last as long as the process.
class Device {
 public:
  /// By id ("vulkan:0"), or the best of an API ("vulkan"). Throws ValueError if there is no such device.
  /// "none" needs no driver: it holds data for an export, and runs nothing.
  explicit Device(std::string_view id);
  explicit Device(device::Context& context) : context_(&context) {}

  [[nodiscard]] const std::string& id() const;
  [[nodiscard]] const std::string& name() const;
  /// Whether a driver runs it on the processor. Its results are right, but its timings say nothing of a GPU.
  [[nodiscard]] bool is_software() const;
  [[nodiscard]] bool supports(DType dtype) const;
  /// The largest buffer that one tensor can have.
  [[nodiscard]] std::int64_t max_buffer_bytes() const;

  /// Submits no work and waits for it: the least time that any waited-for call takes.
  void ping() const;

  [[nodiscard]] device::Context& context() const { return *context_; }
  bool operator==(const Device&) const = default;

 private:
  device::Context* context_;
};

/// Where an operation takes one of these, nothing means the default device.
using OptionalDevice = std::optional<Device>;

/// Best first. Empty if no driver is installed.
std::vector<Device> devices();
/// The one that TENSEL_DEVICE names, else the best. Throws DeviceError if there is none.
Device default_device();

/// Waits for the work that is queued on a device, or on all of them.
void synchronize(const OptionalDevice& device = {});

}  // namespace tensel
