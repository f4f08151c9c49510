// The errors that every back end reports alike.
#include "device/backend.h"

#include "core/fail.h"

namespace tensel::device {

void Opening::lose(std::string_view cause) {
  is_lost = true;
  fail<DeviceError>(
      "the device was lost, with the data of its tensors: {}; make them again, and it will be opened afresh",
      cause);
}

void Perishable::check_not_lost() const {
  if (!is_lost()) return;
  throw DeviceError(
      "a tensor's data went when its device was lost; make the tensor, or load the model, again");
}

void check_parameters(const ir::Kernel& kernel, i64 limit) {
  if (kernel.parameter_bytes() <= limit) return;
  fail<MemoryError>(
      "a kernel's {} bytes of parameters are past this device's limit of {}; pass them as a tensor",
      kernel.parameter_bytes(), limit);
}

}  // namespace tensel::device
