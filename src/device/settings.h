// Settings from the environment.
#pragma once

#include <string>

#include "core/target.h"

namespace tensel::device {

struct Settings {
  /// TENSEL_DEVICE: the default device.
  std::string device;
  /// TENSEL_CACHE_DIR, or the user's cache folder. Empty turns the disk cache off.
  std::string cache_folder;
  /// TENSEL_VALIDATE: every module goes through the SPIR-V validator, and the validation layer's findings
  /// throw.
  bool validate = false;
  /// TENSEL_MINIMAL: kernels use only what every device has.
  bool minimal_target = false;
  /// TENSEL_TEST_LARGE: small tensors take the ways of large ones.
  bool all_large = false;
};

/// Read once.
const Settings& settings();

/// What the device's API guarantees, with the quirks of the real device.
Target minimal_target(const Target& real);
/// The target with bindings, pages and narrow indices so short that all but the smallest tensors pass them.
Target with_all_large(Target target);

}  // namespace tensel::device
