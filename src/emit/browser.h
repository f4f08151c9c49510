// What every browser's GPU can do, with no optional feature and no raised limit.
#pragma once

#include "core/target.h"

namespace tensel {

inline constexpr i64 webgpu_shared_bytes = 16384;
/// WebGPU counts each workgroup variable in multiples of this.
inline constexpr i64 webgpu_variable_bytes = 16;

/// The driver behind a browser is not known, and may be Mesa's software one.
inline Target behind_browser(Target target) {
  target.in_browser = true;
  target.loop_budget = mesa_loop_budget;
  return target;
}

inline Target webgpu_target() {
  Target target;
  target.max_invocations = 256;
  // The emitter may need one more variable.
  target.shared_bytes = webgpu_shared_bytes - webgpu_variable_bytes;
  target.max_bindings = 8;
  target.push_constant_bytes = 0;
  return behind_browser(target);
}

inline Target webgl2_target() {
  Target target = minimal_gles_target();
  // A texture of 16384 rows. Only 2048 are promised, so a page checks the height of each that it makes.
  target.max_binding_bytes = target.texture_width * 16384 * 16;
  return behind_browser(target);
}

}  // namespace tensel
