// Cuts a mixing into passes, and chooses a kernel for each.
#include "schedule/image/pass.h"

namespace tensel::schedule {
namespace {

using Kind = Mixing::Kind;

constexpr int numbers_each = 4;
// Up to this many terms, summing a window at once costs less than a second pass.
constexpr i64 most_terms_at_once = 25;
// Past this, sampling across a tile is bound by workgroup memory, so it is better done on few rows.
constexpr i64 most_taps_on_all_rows = 8;

Stage write_pass(const Pass& pass, const Target& target) {
  std::optional<Stage> tiled = write_tiled(pass, target);
  return tiled ? std::move(*tiled) : write_direct(pass, target);
}

Stage write_nearest(const Pass& pass, const Target& target) {
  return write_elements(target, pass.name, *pass.to, false, [&](Writer& writer, Points points) {
    for (const int axis : pass.mixed_axes()) {
      const std::vector<Expr> starts = pass.taps.at(axis)->starts(writer, taps_at(points, axis, 0));
      for (int i = 0; i < length(points); ++i)
        points[i].coordinates[axis] = clamp(starts[i], 0, pass.from->extents[axis] - 1);
    }
    return Hooks(writer, *pass.from).load(points);
  });
}

void add_two_passes(Schedule& schedule, const Pass& whole, int first_axis, const Target& target) {
  const int second_axis = other_axis(first_axis);
  std::vector<Expr> extents = whole.to->extents;
  extents[second_axis] = whole.from->extents[second_axis];
  const Problem partial = add_scratch(schedule, *whole.to, extents, DType::float32);
  Pass first = whole;
  first.taps.at(second_axis) = nullptr;
  first.to = &partial;
  first.format.unweigh = false;
  first.format.result = DType::float32;
  Pass second = whole;
  second.taps.at(first_axis) = nullptr;
  second.from = &partial;
  second.format.weigh = false;
  schedule.stages.push_back(write_pass(first, target));
  schedule.stages.push_back(write_pass(second, target));
}

void add_both_axes(Schedule& schedule, const Pass& pass, const Target& target) {
  const int across_axis = fast_axis(*pass.from);
  const Taps& across = *pass.taps.at(across_axis);
  const Taps& down = *pass.taps.at(other_axis(across_axis));
  const bool few_terms = (across.count() * down.count()).range().hi <= most_terms_at_once;
  const bool grows = down.stride() < 1;
  std::optional<Stage> single;
  if (!grows || across.count().range().hi <= most_taps_on_all_rows) single = write_tiled(pass, target);
  if (!single && few_terms) single = write_direct(pass, target);
  if (single) {
    schedule.stages.push_back(std::move(*single));
    return;
  }
  // The axis that shrinks more goes first. Between equals, sums down are the quicker, so they get more
  // pixels.
  const double ratio = across.stride() / down.stride();
  const bool across_first = ratio > 4 || (ratio >= 0.25 && grows);
  add_two_passes(schedule, pass, across_first ? across_axis : other_axis(across_axis), target);
}

class MixingRoutine final : public Routine {
 public:
  explicit MixingRoutine(const Mixing& mixing) : mixing_(mixing) {}

  [[nodiscard]] std::string_view name() const override { return label(); }

  void digest(Digester& digester) const override {
    for (const Mixing::Axis& axis : mixing_.axes) digester << axis.kind << axis.taps << axis.stretched;
    digester << mixing_.channels << mixing_.joint << mixing_.interpolant << std::bit_cast<u64>(mixing_.cubic)
             << mixing_.edge.has_value() << mixing_.edge.value_or(Edge::clamp) << mixing_.weigh
             << mixing_.unweigh << mixing_.result;
  }

  [[nodiscard]] Reads reads(int input) const override { return input == 0 ? Reads::once : Reads::often; }
  /// The table of sampled windows. Partial sums take the place of the source or of the result.
  [[nodiscard]] int scratch_bindings(const Target& /*target*/) const override { return is_sampled() ? 1 : 0; }

  [[nodiscard]] Schedule schedule(const Problem& problem, const RoutineFamily& call,
                                  const Target& target) const override {
    const Problem source = with_channels(call.parts.front(), mixing_.channels);
    const Problem result = with_channels(problem, mixing_.channels);
    Pass pass{label(),
              &source,
              &result,
              {},
              mixing_.joint ? &call.parts[1] : nullptr,
              {mixing_.edge.value_or(Edge::clamp), mixing_.weigh, mixing_.unweigh, mixing_.result},
              is_float(source.dtype())};
    std::array<std::optional<Taps>, 2> taps = make_taps(problem, call);
    std::vector<Taps*> mixed;
    for (int i = 0; std::optional<Taps>& axis : taps) {
      if (axis) pass.taps.at(row_axis + i) = mixed.emplace_back(&*axis);
      ++i;
    }

    Schedule schedule;
    Taps::tabulate(schedule, problem, target, mixed);
    if (mixing_.interpolant == Interpolant::nearest) {
      schedule.stages.push_back(write_nearest(pass, target));
    } else if (mixed.size() == 1 || mixing_.joint) {
      schedule.stages.push_back(write_pass(pass, target));
    } else {
      add_both_axes(schedule, pass, target);
    }
    return schedule;
  }

 private:
  [[nodiscard]] bool is_sampled() const {
    return mixing_.axes[0].kind == Kind::sample || mixing_.axes[1].kind == Kind::sample;
  }
  [[nodiscard]] const char* label() const { return is_sampled() ? "resample" : "filter"; }

  [[nodiscard]] std::array<std::optional<Taps>, 2> make_taps(const Problem& problem,
                                                             const RoutineFamily& call) const {
    std::array<std::optional<Taps>, 2> taps;
    std::span<const Expr> numbers = call.numbers;
    int input = 1;
    for (int i = 0; i < 2; ++i) {
      const Mixing::Axis& axis = mixing_.axes.at(i);
      if (axis.kind == Kind::slide) {
        const Problem& weights = call.parts[mixing_.joint ? input : input++];
        const Expr count = axis.taps > 0 ? axis.taps : weights.extents[mixing_.joint ? i : 0];
        taps.at(i).emplace(count, mixing_.joint ? nullptr : &weights);
      } else if (axis.kind == Kind::sample) {
        taps.at(i).emplace(mixing_, axis.stretched, numbers.first(numbers_each),
                           call.parts.front().extents[row_axis + i], problem.extents[row_axis + i]);
        numbers = numbers.subspan(numbers_each);
      }
    }
    return taps;
  }

  Mixing mixing_;
};

}  // namespace

std::shared_ptr<const Routine> mixing_routine(const Mixing& mixing) {
  return std::make_shared<const MixingRoutine>(mixing);
}

}  // namespace tensel::schedule
