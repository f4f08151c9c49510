// What every browser's GPU can do, with no optional feature and no raised limit.
#pragma once

#include "core/target.h"

namespace tensel {

/// The driver behind a browser is not known, and may be Mesa's software one.
inline constexpr i64 browser_loop_budget = 65535;

inline Target webgpu_target() {
  Target target;
  target.max_invocations = 256;
  // The emitter may need one more variable, which WebGPU counts as 16 bytes.
  target.shared_bytes = 16384 - 16;
  target.max_bindings = 8;
  target.push_constant_bytes = 0;
  target.in_browser = true;
  target.loop_budget = browser_loop_budget;
  return target;
}

inline Target webgl2_target() {
  Target target;
  target.texture_width = 2048;
  target.max_groups = INT32_MAX;
  target.max_bindings = 16;
  // A texture of 16384 rows. Only 2048 are promised, so a page checks the height of each that it makes.
  target.max_binding_bytes = target.texture_width * 16384 * 16;
  target.push_constant_bytes = i64{224} * 16;
  target.in_browser = true;
  target.loop_budget = browser_loop_budget;
  return target;
}

}  // namespace tensel
