// Chooses the family that schedules a problem, and its form.
#include "schedule/families.h"

#include "schedule/gather/texel.h"
#include "schedule/routine.h"

namespace tensel::schedule {
namespace {

/// A map, a scan, a blur or a user's code, for a target that gathers.
Schedule schedule_gather(const Problem& problem, const Target& target) {
  if (const auto* scan = std::get_if<ScanFamily>(&problem.family)) return gather_scan(problem, *scan, target);
  if (const auto* blur = std::get_if<BlurFamily>(&problem.family)) return gather_blur(problem, *blur, target);
  if (const auto* kernel = std::get_if<KernelFamily>(&problem.family))
    return gather_user_kernel(problem, *kernel, target);
  OutputWriter writer(target, "map", problem);
  writer.put_results(Hooks(writer, problem).load(writer.lanes()));
  return {{writer.finish()}, {}};
}

}  // namespace

Schedule make_schedule(const Problem& problem, const Target& target) {
  if (problem.wide && !target.wide_indices) {
    Target wide = target;
    wide.wide_indices = true;
    return make_schedule(problem, wide);
  }
  if (const auto* call = std::get_if<RoutineFamily>(&problem.family))
    return dynamic_cast<const Routine&>(*call->routine).schedule(problem, *call, target);
  const bool is_short = prefers_gather(problem, target);
  // The gather forms of these two take no domain that was split into digits or padded.
  const bool is_plain = is_short && !has_vague_extents(problem) && problem.loaded.margins().empty() &&
                        problem.stored.margins().empty();
  if (const auto* reduce = std::get_if<ReduceFamily>(&problem.family)) {
    const bool is_single = reduce->reductions.size() == 1 && !reduce->keeps_rows && !reduce->axes.empty();
    const bool gathers = target.gathers() || (is_plain && is_single);
    return (gathers ? gather_reduce : schedule_reduce)(problem, *reduce, target);
  }
  if (target.gathers()) return schedule_gather(problem, target);
  if (const auto* scan = std::get_if<ScanFamily>(&problem.family))
    return (is_plain && scan->axes.size() == 1 ? gather_scan : schedule_scan)(problem, *scan, target);
  if (const auto* blur = std::get_if<BlurFamily>(&problem.family)) {
    const bool gathers = prefers_gather_blur(problem, target);
    if (gathers && is_short) return gather_blur(problem, *blur, target);
    std::optional<Schedule> narrow = schedule_column_blur(problem, *blur, target);
    if (!narrow) narrow = schedule_narrow_blur(problem, *blur, target);
    if (narrow) return std::move(*narrow);
    return gathers ? gather_blur(problem, *blur, target) : schedule_wide_blur(problem, *blur, target);
  }
  if (const auto* kernel = std::get_if<KernelFamily>(&problem.family)) {
    return schedule_user_kernel(problem, *kernel, target);
  }
  return schedule_map(problem, target);
}

}  // namespace tensel::schedule
