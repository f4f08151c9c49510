// The kernel families.
#pragma once

#include "core/fail.h"
#include "schedule/problem.h"

namespace tensel::schedule {

Schedule schedule_map(const Problem& problem, const Target& target);
/// A map whose inputs `crossed` run across the output's order.
Schedule schedule_transpose(const Problem& problem, const std::vector<int>& crossed, const Target& target);
Schedule schedule_scan(const Problem& problem, const ScanFamily& scan, const Target& target);
Schedule schedule_reduce(const Problem& problem, const ReduceFamily& reduce, const Target& target);
Schedule gather_reduce(const Problem& problem, const ReduceFamily& reduce, const Target& target);
/// Both directions in one kernel, or nothing if the window is too wide for that.
std::optional<Schedule> schedule_narrow_blur(const Problem& problem, const BlurFamily& blur,
                                             const Target& target);
/// The same by way of the image filters' tiles, or nothing if the narrow kernel suits the pixels better.
std::optional<Schedule> schedule_column_blur(const Problem& problem, const BlurFamily& blur,
                                             const Target& target);
Schedule schedule_wide_blur(const Problem& problem, const BlurFamily& blur, const Target& target);
Schedule schedule_user_kernel(const Problem& problem, const KernelFamily& kernel, const Target& target);

/// Calls `write(shrink)` with 1, 2, 4, ... until what it makes fits the workgroup memory.
template <class Write>
auto first_that_fits(const Write& write) {
  for (i64 shrink = 1;; shrink *= 2) {
    expect(shrink <= 256, "a kernel fits in workgroup memory");
    if (auto written = write(shrink)) return std::move(*written);
  }
}

/// Each radius up to this gets a kernel of its own, with its window unrolled.
inline constexpr i64 largest_narrow_radius = 16;

}  // namespace tensel::schedule
