// Counting a kernel's instructions, by following what its first invocation knows before it reads any data.
#include "device/effort.h"

#include <algorithm>

#include "ir/fold.h"

namespace tensel::device {
namespace {

using ir::Op;

// For loops whose length depends on data. Nested ones count once, as most are short.
constexpr double unknown_passes = 16;
// A part has enough invocations to keep every core busy.
constexpr i64 invocations_per_core = 1024;
// Bounds the cost of an estimate that is far too high, as for a long loop that is left early.
constexpr i64 most_parts = 1024;

/// In the time of a multiplication.
double cost_of(Op op) {
  switch (op) {
    case Op::constant:
    case Op::parameter:
    case Op::variable:
    case Op::get:
    case Op::set:
    case Op::word: return 0;
    case Op::matrix_multiply_add: return 16;
    default: return ir::accesses_buffer(op) ? 8 : 1;
  }
}

class Counter {
 public:
  explicit Counter(const plan::Launch& launch)
      : launch_(launch), code_(launch.stage->kernel->code), values_(code_.size()) {}

  double count() {
    for (ir::Id id = 0; id < length(code_); ++id) {
      const ir::Instruction& instruction = code_[id];
      loops_.back().cost += cost_of(instruction.op);
      values_[id] = value_of(instruction);
      if (instruction.op == Op::begin_loop) loops_.emplace_back();
      if (instruction.op == Op::end_loop) close_loop();
      if (instruction.op == Op::atomic_load) loops_.back().polls = true;
      if (instruction.op == Op::set) assign(instruction.slots[0], instruction.slots[1]);
      if (ir::info(instruction.op).signature == ir::Signature::comparison) note_test(instruction);
    }
    return loops_.back().cost;
  }

 private:
  struct Loop {
    double cost = 0;
    bool holds_unknown = false;
    /// It waits for another workgroup, which is seldom late.
    bool polls = false;
    /// The read of a local that the loop's first test compares, and how far that is from its bound.
    std::optional<ir::Id> counter;
    i64 distance = 0;
    std::optional<double> passes;
  };

  [[nodiscard]] std::optional<u32> value_of(const ir::Instruction& instruction) const {
    if (instruction.type != ir::Type::u32) return {};
    const u64 immediate = instruction.immediate;
    switch (instruction.op) {
      case Op::constant: return static_cast<u32>(immediate);
      case Op::local_id:
      case Op::group_id: return 0;
      case Op::get: return values_[instruction.slots[0]];
      case Op::parameter: {
        const auto is_it = [&](const auto& use) { return std::cmp_equal(use.parameter, immediate); };
        if (std::ranges::any_of(launch_.scalars, is_it)) return {};
        return launch_.parameters[immediate];
      }
      default: break;
    }
    if (instruction.count != 2) return {};
    const std::optional<u32> a = values_[instruction.slots[0]];
    const std::optional<u32> b = values_[instruction.slots[1]];
    return a && b ? std::optional<u32>(ir::fold_constants(instruction.op, instruction.type, *a, *b))
                  : std::nullopt;
  }

  [[nodiscard]] std::optional<i64> difference(ir::Id from, ir::Id to) const {
    const std::optional<u32> a = values_[from];
    const std::optional<u32> b = values_[to];
    return a && b ? std::optional<i64>(static_cast<std::int32_t>(*b - *a)) : std::nullopt;
  }

  void note_test(const ir::Instruction& test) {
    Loop& loop = loops_.back();
    for (const int side : {0, 1}) {
      const ir::Id read = test.slots.at(side);
      const std::optional<i64> distance = difference(read, test.slots.at(1 - side));
      if (loop.counter || code_[read].op != Op::get || !distance) continue;
      loop.counter = read;
      loop.distance = *distance;
    }
  }

  void assign(ir::Id local, ir::Id value) {
    values_[local] = values_[value];
    Loop& loop = loops_.back();
    const ir::Instruction& next = code_[value];
    if (!loop.counter || code_[*loop.counter].slots[0] != local) return;
    if (next.op != Op::add && next.op != Op::sub) return;
    if (const i64 step = difference(*loop.counter, value).value_or(0); step != 0)
      loop.passes = std::max(static_cast<double>(loop.distance) / static_cast<double>(step), 1.0);
  }

  void close_loop() {
    const Loop loop = loops_.back();
    loops_.pop_back();
    const double passes = loop.polls ? 1 : loop.passes.value_or(loop.holds_unknown ? 1 : unknown_passes);
    loops_.back().cost += loop.cost * passes;
    loops_.back().holds_unknown |= loop.holds_unknown || loop.polls || !loop.passes;
  }

  const plan::Launch& launch_;
  const std::vector<ir::Instruction>& code_;
  /// In the first pass of each loop. A local has the value that it was last given.
  std::vector<std::optional<u32>> values_;
  /// The kernel itself, then the loops that are open.
  std::vector<Loop> loops_{1};
};

}  // namespace

double instructions_of(const plan::Launch& launch) { return Counter(launch).count(); }

Pace::Pace(const plan::Launch& launch, const Adapter& adapter) {
  const Target& target = adapter.target;
  const i64 invocations = launch.stage->kernel->workgroup_size;
  effort = instructions_of(launch) * static_cast<double>(invocations) / adapter.instructions_per_submission;
  const i64 groups = i64{launch.groups[0]} * launch.groups[1];
  if (effort * static_cast<double>(groups) <= 1) return;
  const i64 busy = adapter.is_software ? 1 : ceil_div(target.cores * invocations_per_core, invocations);
  // Whole waves, so that no core idles at the end of each part. A draw covers whole rows.
  const i64 unit = target.gathers() ? round_up(busy, target.texture_width) : busy;
  const i64 wanted = round_up(std::max(static_cast<i64>(1 / effort), ceil_div(groups, most_parts)), unit);
  if (wanted < groups) part = wanted;
}

void Pace::add(Command command, std::vector<Command>& commands) const {
  const i64 columns = command.groups[0];
  const i64 rows = command.groups[1];
  if (part == 0) {
    command.effort = effort * static_cast<double>(columns * rows);
    commands.push_back(std::move(command));
    return;
  }
  const i64 height = std::max<i64>(part / columns, 1);
  for (i64 y = 0; y < rows; y += height) {
    for (i64 x = 0; x < columns; x += part) {
      command.first = {static_cast<u32>(x), static_cast<u32>(y)};
      command.groups = {static_cast<u32>(std::min(part, columns - x)),
                        static_cast<u32>(std::min(height, rows - y))};
      // Each ends its submission, even if the rounding has left it a little short.
      command.effort = 1;
      commands.push_back(command);
      command.cleared.clear();
    }
  }
}

}  // namespace tensel::device
