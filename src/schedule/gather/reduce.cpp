// A reduction by gathering: each pass folds small boxes into states, until a row fits in one.
#include <algorithm>

#include "core/fail.h"
#include "schedule/families.h"
#include "schedule/gather/texel.h"
#include "schedule/reduce/reducer.h"
#include "schedule/tile.h"

namespace tensel::schedule {
namespace {

// The elements behind one state: enough that passes are few, and few enough that each has many fragments.
constexpr i64 fan_in = 64;
constexpr i64 last_fan_in = 128;

/// The problem's sources, or scratch memory with a state at each coordinate of a box. A texel holds whole
/// states.
struct Tier {
  std::vector<Expr> extents;
  /// Absent for the sources.
  std::optional<int> slot;
  /// The extents, with the first that has more than one padded to whole texels.
  std::vector<Expr> padded;
};

class GatherReduce {
 public:
  GatherReduce(const Problem& problem, const ReduceFamily& family, const Target& target)
      : problem_(problem),
        family_(family),
        target_(target),
        lead_(leading_access(problem, family)),
        order_(completed(lead_.order, problem.rank())),
        vague_(has_vague_extents(problem)),
        tier_{problem.extents, {}, {}} {
    for (const int axis : order_) {
      if (std::ranges::contains(family.axes, axis)) reduced_.push_back(axis);
    }
    Writer trial(target, "", 1);
    words_ = ceil_pow2(length(to_words(Reducers(trial, problem, family).identity())));
  }

  Schedule run() {
    while (row_limit() > (vague_ ? Problem::small_elements : last_fan_in)) fold_tier();
    OutputWriter writer(target_, "reduce", problem_);
    const Reducers reducers(writer, problem_, family_);
    Points rows = writer.lanes();
    for (Point& row : rows) {
      for (const int axis : reduced_) row.coordinates[axis] = 0;
    }
    writer.put_results(reducers.finish(fold(writer, reducers, rows, tier_.extents)).front());
    schedule_.stages.push_back(writer.finish());
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] i64 row_limit() const {
    i64 limit = 1;
    for (const int axis : reduced_) limit = std::min<i64>(limit * tier_.extents[axis].range().hi, INT32_MAX);
    return vague_ ? std::min(limit, Problem::small_elements) : limit;
  }

  void fold_tier() {
    std::vector<Expr> box(problem_.rank(), 1);
    Tier next{tier_.extents, problem_.scratch_slot(length(schedule_.scratch)), {}};
    i64 room = fan_in;
    for (const int axis : reduced_) {
      const i64 extent = std::min(ceil_pow2(tier_.extents[axis].range().hi), room);
      room /= extent;
      box[axis] = extent;
      next.extents[axis] = ceil_div(tier_.extents[axis], extent);
    }
    const i64 per_texel = texel_words / words_;
    // Padding a short axis would waste most of each texel.
    const auto is_wide = [&](int axis) {
      return next.extents[axis].range().hi >= per_texel - 1 && next.extents[axis] != 1;
    };
    const auto wide = std::ranges::find_if(order_, is_wide);
    const int across = wide != order_.end() ? *wide : order_.front();
    std::vector<Expr> texels = next.extents;
    texels[across] = ceil_div(texels[across], per_texel);
    Order order{across};
    std::ranges::copy_if(order_, std::back_inserter(order), [&](int axis) { return axis != across; });
    next.padded = texels;
    next.padded[across] = texels[across] * per_texel;

    TexelWriter writer(target_, "reduce_partial", product(texels));
    const Coordinates own = writer.bind_digits(writer.texel(), texels, order);
    Points starts(per_texel, {own, {}});
    for (i64 lane = 0; lane < per_texel; ++lane) {
      Coordinates& at = starts[lane].coordinates;
      at[across] = at[across] * per_texel + lane;
      starts[lane].valid.require_below(at[across], next.extents[across]);
      for (const int axis : reduced_) at[axis] = at[axis] * box[axis];
    }
    Values words;
    for (const State& state : fold(writer, Reducers(writer, problem_, family_), starts, box)) {
      words.append_range(to_words(state));
      words.resize(round_up(length(words), words_), writer.word(0));
    }
    writer.put(*next.slot, "next_partials", words);
    schedule_.stages.push_back(writer.finish());
    schedule_.scratch.push_back({product(texels) * vector_bytes});
    tier_ = std::move(next);
    tier_order_ = std::move(order);
  }

  /// For each start, the state of the box that it is the corner of.
  std::vector<State> fold(Writer& writer, const Reducers& reducers, const Points& starts,
                          const std::vector<Expr>& box) {
    const int along = reduced_.front();
    const i64 per_texel = tier_.slot ? texel_words / words_ : vector_bytes / size_of(lead_.dtype);
    // One fetch serves a run along the row, unless it serves the starts, which are then its neighbours.
    const bool runs = (tier_.slot ? tier_order_ : order_).front() == along && !vague_;
    const i64 run =
        runs ? std::min({per_texel, box[along].range().hi, std::max<i64>(32 / length(starts), 4)}) : 1;
    std::vector<Expr> counts(problem_.rank(), 1);
    for (const int axis : reduced_)
      counts[axis] = ceil_div(min(box[axis], tier_.extents[axis]), axis == along ? run : 1);
    Hooks hooks(writer, problem_);
    std::vector<LocalState> totals;
    for (int i = 0; i < length(starts); ++i) totals.emplace_back(reducers.identity());
    writer.repeat(writer.value(product(counts)), [&](Value turn) {
      Coordinates offset = writer.bind_digits(writer.bind(turn, {0, row_limit() - 1}), counts, reduced_);
      offset[along] = offset[along] * run;
      Points points;
      std::vector<int> rows;
      for (i64 i = 0; i < length(starts) * run; ++i) {
        Point& point = points.emplace_back(starts[rows.emplace_back(i / run)]);
        for (const int axis : reduced_) {
          Expr& at = point.coordinates[axis];
          at = at + offset[axis] + (axis == along ? i % run : 0);
          point.valid.require_below(at, tier_.extents[axis]);
        }
      }
      const std::vector<State> states =
          tier_.slot ? read_states(writer, reducers, points) : reducers.fold(hooks, points, rows);
      for (int i = 0; i < length(states); ++i) {
        const LocalState& total = totals[tier_.slot ? rows[i] : i];
        total.set(reducers(total.get(), states[i]));
      }
    });
    return get_each(totals);
  }

  std::vector<State> read_states(Writer& writer, const Reducers& reducers, const Points& points) {
    std::vector<Lane> lanes;
    for (const Point& point : points) {
      const Expr number = flatten(point.coordinates, tier_.padded, tier_order_);
      for (i64 word = 0; word < words_; ++word) lanes.push_back({number * words_ + word, point.valid});
    }
    const Values words =
        load_lanes(writer, writer.buffer(*tier_.slot, "partials", false), DType::uint32, lanes);
    std::vector<State> states;
    for (int i = 0; i < length(points); ++i) {
      const State state = from_words(reducers.identity(), {words.begin() + i * words_, words.end()});
      states.push_back(select(writer.holds(points[i].valid), state, reducers.identity()));
    }
    return states;
  }

  const Problem& problem_;
  const ReduceFamily& family_;
  const Target& target_;
  const Access& lead_;
  Order order_;
  bool vague_;
  Order reduced_;
  /// Of a state, rounded up to divide a texel.
  i64 words_ = 1;
  Tier tier_;
  Order tier_order_;
  Schedule schedule_;
};

}  // namespace

Schedule gather_reduce(const Problem& problem, const ReduceFamily& reduce, const Target& target) {
  expect(reduce.reductions.size() == 1 && !reduce.keeps_rows, "invocations that gather share no row");
  return GatherReduce(problem, reduce, target).run();
}

}  // namespace tensel::schedule
