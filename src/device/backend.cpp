// What the loss of a device means to its user.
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

}  // namespace tensel::device
