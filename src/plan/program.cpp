// From a draft to a program: simplify, schedule, and share buffers.
#include "plan/program.h"

#include <algorithm>
#include <numeric>

#include "core/fail.h"
#include "core/parallel.h"
#include "plan/draft.h"
#include "plan/symbolize.h"

namespace tensel::plan {
namespace {

using schedule::Parameter;

Launch make_launch(std::shared_ptr<const schedule::Stage> stage, const Fused& fused,
                   const std::vector<int>& slots, const std::vector<i64>& symbols) {
  Launch launch;
  for (const int slot : stage->slots) launch.buffers.push_back(slots[slot]);
  for (int axis = 0; axis < 2; ++axis)
    launch.groups.at(axis) = static_cast<u32>(stage->groups.at(axis).evaluate({}, symbols));
  for (const Parameter& parameter : stage->parameters) {
    const bool is_scalar = parameter.kind >= Parameter::Kind::scalar_low;
    if (is_scalar) {
      launch.scalars.push_back({length(launch.parameters), fused.scalars[parameter.expr.offset()],
                                parameter.kind == Parameter::Kind::scalar_high ? 32 : 0});
    }
    launch.parameters.push_back(is_scalar ? 0 : parameter.evaluate(symbols));
  }
  launch.operations = fused.operations;
  launch.stage = std::move(stage);
  return launch;
}

/// The launches from a buffer's first use to its last.
struct Life {
  int buffer = 0;
  i64 bytes = 0;
  int first = INT32_MAX;
  int last = -1;
  /// It lives on or is cleared, so it takes no home that is much larger than it needs.
  bool is_snug = false;
};

/// Of the buffers that are used, largest first.
std::vector<Life> lives_of(const Program& program, bool own_outputs) {
  std::vector<Life> lives(program.inputs.size());
  for (const i64 bytes : program.allocations) lives.push_back({length(lives), bytes});
  const auto use = [&](int buffer, int launch, bool is_snug) {
    Life& life = lives[buffer];
    life = {buffer, life.bytes, std::min(life.first, launch), launch, life.is_snug || is_snug};
  };
  const int end = length(program.launches);
  for (int i = 0; i < end; ++i) {
    for (const int buffer : program.launches[i].buffers) use(buffer, i, false);
    for (const int buffer : program.launches[i].cleared) use(buffer, i, true);
  }
  for (const int buffer : program.outputs) {
    if (own_outputs) use(buffer, 0, true);
    use(buffer, end, true);
  }
  for (const int buffer : program.alarms) use(buffer, end, true);
  for (const Check& check : program.checks) use(check.buffer, end, true);
  std::erase_if(lives,
                [&](const Life& life) { return life.buffer < length(program.inputs) || life.last < 0; });
  std::ranges::sort(lives, {},
                    [](const Life& life) { return std::tuple(-life.bytes, life.first, life.buffer); });
  return lives;
}

/// Lets buffers whose lives do not overlap share a home. Each takes the smallest that is free, and none
/// grows, since the largest come first. A home is in pages only if each of its tenants would be.
void share_buffers(Program& program, const Target& target, bool own_outputs) {
  // Bounds the search where thousands of buffers are alive at once.
  constexpr int most_tries = 256;
  const int first = length(program.inputs);
  std::vector<int> homes(first + program.allocations.size());
  std::ranges::iota(homes, 0);
  std::vector<i64> allocations;
  // For each home, the first launch of each of its tenants, by the last.
  std::vector<std::map<int, int>> tenants;
  for (const Life& life : lives_of(program, own_outputs)) {
    int home = length(allocations);
    for (int i = home - 1; i >= std::max(length(allocations) - most_tries, 0); --i) {
      if (life.is_snug && allocations[i] > life.bytes + life.bytes / 8) break;
      if (target.is_paged(allocations[i]) != target.is_paged(life.bytes)) break;
      const auto next = tenants[i].lower_bound(life.first);
      if (next != tenants[i].end() && next->second <= life.last) continue;
      home = i;
      break;
    }
    if (home == length(allocations)) {
      allocations.push_back(life.bytes);
      tenants.emplace_back();
    }
    tenants[home].emplace(life.last, life.first);
    homes[life.buffer] = first + home;
  }
  const auto home_of = [&](int buffer) { return homes[buffer]; };
  for (Launch& launch : program.launches) {
    for (int& buffer : launch.buffers) buffer = home_of(buffer);
    for (int& buffer : launch.cleared) buffer = home_of(buffer);
  }
  for (int& buffer : program.outputs) buffer = home_of(buffer);
  for (int& buffer : program.alarms) buffer = home_of(buffer);
  for (Check& check : program.checks) check.buffer = home_of(check.buffer);
  program.allocations = std::move(allocations);
}

/// Gives each launch that binds a buffer in pages its own form of the kernel.
void mark_pages(Program& program, const graph::Snapshot& snapshot, const Target& target) {
  std::vector<bool> paged(program.inputs.size() + program.allocations.size());
  for (int i = 0; i < length(paged); ++i) paged[i] = is_paged(program, i, snapshot, target);
  for (Launch& launch : program.launches) {
    if (std::ranges::none_of(launch.buffers, [&](int buffer) { return paged[buffer]; })) continue;
    schedule::Stage stage = *launch.stage;
    ir::Kernel kernel = *stage.kernel;
    for (int i = 0; i < length(launch.buffers); ++i) kernel.buffers[i].paged = paged[launch.buffers[i]];
    stage.digest = digest_of(kernel);
    stage.kernel = {std::move(kernel), "mark_pages"};
    launch.stage = std::make_shared<const schedule::Stage>(std::move(stage));
  }
}

using SchedulePtr = std::shared_ptr<const schedule::Schedule>;

/// Makes those that are not cached side by side.
std::vector<SchedulePtr> schedules_for(const std::vector<const schedule::Problem*>& problems,
                                       const Target& target, LruCache<SchedulePtr>& cache) {
  std::vector<Digest> digests;
  for (const schedule::Problem* problem : problems) digests.push_back(problem->digest());
  return cache.get_all(digests, [&](const std::vector<int>& missing) {
    std::vector<SchedulePtr> made(missing.size());
    // With the driver's work cached, this is most of the time to a model's first result.
    parallel_for(length(missing), [&](int i) {
      made[i] = std::make_shared<const schedule::Schedule>(make_schedule(*problems[missing[i]], target));
    });
    return made;
  });
}

}  // namespace

void OutputSet::add(int output) {
  words_.resize(std::max(length(words_), output / 64 + 1));
  words_[output / 64] |= u64{1} << output % 64;
}

void OutputSet::add(const OutputSet& other) {
  words_.resize(std::max(words_.size(), other.words_.size()));
  for (int i = 0; i < length(other.words_); ++i) words_[i] |= other.words_[i];
}

bool OutputSet::contains(int output) const {
  return output / 64 < length(words_) && (words_[output / 64] >> output % 64 & 1) != 0;
}

Program Planner::plan(const graph::Snapshot& snapshot, const Options& options) {
  auto [program, tasks] = draft(snapshot, options, target_);
  std::vector<const schedule::Problem*> problems;
  std::vector<std::vector<i64>> values;
  for (auto& task : tasks) {
    schedule::Problem& problem = task.fused.problem;
    const auto* blur = snapshot.as<graph::BoxBlur>(task.heart);
    simplify(problem, true);
    values.push_back(options.bake || problem.wide ? std::vector<i64>() : symbolize_sizes(problem));
    if (blur != nullptr && !(options.bake && blur->radius))
      symbolize_radius(problem, !blur->radius, values.back());
    problems.push_back(&problem);
  }
  const std::vector<SchedulePtr> schedules = schedules_for(problems, target_, schedules_);
  for (int i = 0; i < length(tasks); ++i) {
    auto& [fused, root, heart, slots, cleared] = tasks[i];
    const graph::Recipe& recipe = snapshot.entries[heart].recipe;
    const SchedulePtr& schedule = schedules[i];
    const std::vector<i64>& symbols = values[i];
    for (const schedule::Scratch& scratch : schedule->scratch) {
      const std::string what = fmt::format("the scratch memory for a {}", name_of(recipe));
      slots.push_back(length(program.inputs) + length(program.allocations));
      program.allocations.push_back(scratch.bytes.evaluate({}, symbols));
      check_bytes(program.allocations.back(), what, snapshot.shape(root), target_);
      if (!fused.problem.wide && program.allocations.back() / 4 > most_narrow_elements) {
        // Scratch memory can outgrow the indices that its tensors need.
        Options wider = options;
        wider.wide = true;
        return plan(snapshot, wider);
      }
      if (scratch.zeroed) cleared.push_back(slots.back());
      if (scratch.alarm) program.alarms.push_back(slots.back());
    }
    for (const schedule::Stage& stage : schedule->stages) {
      program.launches.push_back(make_launch({schedule, &stage}, fused, slots, symbols));
      program.launches.back().cleared = std::exchange(cleared, {});
      program.launches.back().root = root;
    }
  }
  for (i64& bytes : program.allocations) bytes = in_whole_vectors(bytes);
  share_buffers(program, target_, options.own_outputs);
  if (target_.page_bytes > 0) mark_pages(program, snapshot, target_);
  return std::move(program);
}

}  // namespace tensel::plan
