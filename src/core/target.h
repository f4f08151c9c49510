// What a device can do. The defaults are what every Vulkan 1.1 device guarantees.
#pragma once

#include <algorithm>

#include "core/math.h"

namespace tensel {

/// Indices have 32 bits and a sign, unless they are wide.
inline constexpr i64 largest_index = INT32_MAX;
/// The most elements that such indices reach, as a tile may go a little past an end.
inline constexpr i64 most_narrow_elements = (i64{1} << 31) - (i64{1} << 24);

/// The `loop_budget` of Mesa's software drivers.
inline constexpr i64 mesa_loop_budget = 65535;

struct Target {
  i64 max_invocations = 128;
  i64 shared_bytes = 16384;
  /// Workgroups along the first axis of one launch.
  i64 max_groups = 65535;
  /// Storage buffers in one kernel, and the bytes that each can span.
  i64 max_bindings = 4;
  i64 max_binding_bytes = i64{1} << 27;
  /// A buffer past one binding's range lies in pages of this size, a power of two, which kernels reach by
  /// their addresses. 0 if they cannot. Pages come with `int64`.
  i64 page_bytes = 0;
  /// The largest buffer in pages.
  i64 max_paged_bytes = 0;
  /// A kernel that meets more elements than this needs `wide_indices`, which only a target with pages has.
  i64 narrow_elements = most_narrow_elements;
  i64 push_constant_bytes = 128;
  /// Loop iterations after which the driver silently ends an invocation's loops; 0 if it never does.
  i64 loop_budget = 0;
  /// Where kernels are fragment shaders, the 16-byte texels in a row of a buffer's texture; otherwise 0.
  i64 texture_width = 0;
  /// Processors that each run whole workgroups. Only a guess where the driver does not tell.
  i64 cores = 16;
  /// The side of the square float16 matrices that a subgroup multiplies into float32; 0 if it cannot.
  i64 matrix_size = 0;
  /// The invocations that hold one such matrix.
  i64 subgroup_size = 0;

  /// Kernels are downloaded and compiled while a visitor waits, so short code is worth some speed. The driver
  /// is not known.
  bool in_browser = false;
  /// One program serves a range of sizes, so its kernels should not be chosen by a product of them.
  bool for_many_sizes = false;
  /// Set for one schedule: an index whose range passes `narrow_elements` has 64 bits.
  bool wide_indices = false;

  bool storage8 = false;
  bool storage16 = false;
  bool int64 = false;
  bool float64 = false;
  /// Converts to and from float16 with rounding to nearest even, and keeps its subnormals.
  bool exact_float16 = false;
  /// float32 division is correctly rounded. Vulkan allows an error of 2.5 units in the last place.
  bool exact_division = false;
  /// Float arithmetic runs as written: `fma` rounds once, nothing is reordered, and comparisons see NaN.
  bool strict_floats = false;
  /// The driver can be asked to keep NaN, infinities and signed zeros, in 32 and 64 bits.
  bool preserve_specials = false;
  /// The driver can be asked to keep float32 subnormals.
  bool preserve_subnormals = false;

  /// There is no workgroup memory and no scattered write: invocation t makes texel t of what it writes.
  [[nodiscard]] bool gathers() const { return texture_width > 0; }
  /// Whether work on so many elements is better done without workgroups, in a form that is far shorter.
  [[nodiscard]] bool prefers_short_form(i64 elements) const {
    // A full-HD plane. Up to here the short form costs a large GPU some 20 microseconds more. But it compiles
    // sooner, and a visitor with no GPU waits over ten times as long for a kernel with barriers.
    return in_browser && elements <= 1 << 21;
  }
  [[nodiscard]] i64 max_buffer_bytes() const { return std::max(max_paged_bytes, max_binding_bytes); }
  [[nodiscard]] bool is_paged(i64 bytes) const { return page_bytes > 0 && bytes > max_binding_bytes; }
};

/// What every OpenGL ES 3.0 and WebGL2 device guarantees.
inline Target minimal_gles_target() {
  constexpr i64 texel_bytes = 16;
  Target target;
  target.texture_width = 2048;
  target.max_groups = largest_index;
  target.max_bindings = 16;
  target.max_binding_bytes = target.texture_width * target.texture_width * texel_bytes;
  target.push_constant_bytes = 224 * texel_bytes;
  return target;
}

}  // namespace tensel
