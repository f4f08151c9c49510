// The target that users' kernels are lifted for.
#pragma once

#include "core/target.h"

namespace tensel::kernel {

/// While one exists, the kernels that its thread calls are made for this target, and not for their device's.
class LiftFor {
 public:
  explicit LiftFor(const Target& target);
  LiftFor(const LiftFor&) = delete;
  LiftFor& operator=(const LiftFor&) = delete;
  ~LiftFor();
};

}  // namespace tensel::kernel
