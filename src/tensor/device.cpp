// The public face of devices.
#include "tensel/device.h"

#include "core/fail.h"
#include "device/context.h"
#include "device/none.h"
#include "device/settings.h"
#include "tensel/wait.h"

namespace tensel {
namespace {

device::Context& find(std::string_view id) {
  if (id == "none") return device::none_context();
  if (device::Context* found = device::find_context(id)) return *found;
  device::check_not_forked();
  const std::vector<device::Context*> all = device::contexts();
  if (all.empty()) {
    throw DeviceError(
        "no Vulkan 1.1 device was found, and no OpenGL ES 3.0 device; install your GPU's Vulkan driver, or "
        "for a machine without a GPU, the packages libvulkan1 and mesa-vulkan-drivers");
  }
  std::string known;
  for (const device::Context* context : all) {
    known += fmt::format("{}{} ({})", known.empty() ? "" : ", ", context->id, context->adapter.name);
  }
  fail<ValueError>("there is no device '{}'; this machine has {}", id, known);
}

}  // namespace

Device::Device(std::string_view id) : context_(&find(id)) {}

const std::string& Device::id() const { return context_->id; }
const std::string& Device::name() const { return context_->adapter.name; }
bool Device::is_software() const { return context_->adapter.is_software; }
bool Device::supports(DType dtype) const {
  return dtype != DType::float64 || context_->adapter.target.float64;
}
std::int64_t Device::max_buffer_bytes() const { return context_->adapter.target.max_buffer_bytes(); }

void Device::ping() const {
  const std::scoped_lock lock(context_->mutex);
  context_->backend().ping();
}

std::vector<Device> devices() {
  std::vector<Device> all;
  for (device::Context* context : device::contexts()) all.emplace_back(*context);
  return all;
}

Device default_device() {
  static const Device chosen(device::settings().device);
  return chosen;
}

void synchronize(const OptionalDevice& device) {
  for (device::Context* context : device::known_contexts()) {
    if (device && &device->context() != context) continue;
    const std::scoped_lock lock(context->mutex);
    if (context->is_open()) context->backend().synchronize();
  }
}

void keep_devices_until_exit() {
  // Longer than a compile, but bounded, as a thread may have been stopped with the lock.
  constexpr std::chrono::seconds patience(5);
  for (device::Context* context : device::known_contexts()) context->mutex.try_lock_for(patience);
}

}  // namespace tensel
