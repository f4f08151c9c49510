// The target that users' kernels are lifted for.
#pragma once

#include <memory>

#include "graph/body.h"

namespace tensel::kernel {

/// While one exists, the kernels that its thread calls are made for this target, and not for their device's.
class LiftFor {
 public:
  explicit LiftFor(const Target& target);
  LiftFor(const LiftFor&) = delete;
  LiftFor& operator=(const LiftFor&) = delete;
  ~LiftFor();
};

/// What the same call of the same kernel gives for another target. The body must be from `Kernel::call`.
std::shared_ptr<const graph::Body> lift_again(const graph::Body& body, const Target& target);

}  // namespace tensel::kernel
