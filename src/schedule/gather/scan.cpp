// A scan by gathering: totals of blocks go up level by level, and what comes before each block comes down.
//
// Level 0 is the source. A step counts along the scanned axis in the scan's own direction.
#include <algorithm>

#include "schedule/gather/texel.h"
#include "schedule/tile.h"

namespace tensel::schedule {
namespace {

// 2^20 elements take eight passes, and an element's own pass reads half a block on average.
constexpr i64 usual_block = 16;
// For the source, unless one read brings a texel's worth of steps.
constexpr i64 short_block = 4;
// Up to this many, few passes and short code matter more than few reads.
constexpr i64 few_elements = 1 << 14;
// Elements that a lone fold reads at once, so that they can share a texel.
constexpr i64 run = 4;

/// One kernel's reads and folds.
class Folder {
 public:
  Folder(Writer& writer, const Problem& problem, const ScanFamily& scan)
      : combine(writer, scan.combine, problem.dtype(), scan.exclusive),
        writer_(writer),
        problem_(problem),
        axis_(scan.axes.front()),
        reverse_(scan.reverse) {}

  const Combiner combine;

  /// Turns steps into the source's coordinates, and back.
  [[nodiscard]] Point mirrored(Point point) const {
    if (reverse_) point.coordinates[axis_] = problem_.extents[axis_] - 1 - point.coordinates[axis_];
    return point;
  }

  /// Whether each point is `direction` steps on from the one before, in the same row.
  [[nodiscard]] bool follow(const Points& points, i64 direction) const {
    Coordinates expected = points.front().coordinates;
    for (const Point& point : points) {
      if (point.coordinates != expected) return false;
      expected[axis_] = expected[axis_] + direction;
    }
    return true;
  }

  /// From a level, or for null from the source. The identity where a point is not valid.
  std::vector<State> read(const StateGrid* level, Points points) {
    std::vector<State> states;
    if (level != nullptr) {
      states = level->get(writer_, points, combine.identity());
      for (int i = 0; i < length(points); ++i)
        states[i] = select(writer_.holds(points[i].valid), states[i], combine.identity());
      return states;
    }
    for (Point& point : points) point = mirrored(point);
    const Values elements = Hooks(writer_, problem_).load(points);
    for (int i = 0; i < length(points); ++i)
      states.push_back(combine.lift(select(writer_.holds(points[i].valid), elements[i], combine.neutral())));
    return states;
  }

  /// For each end, the fold of its block's steps before it, or with `whole` the block that it numbers.
  std::vector<State> fold(const StateGrid* level, i64 block, const Points& ends, bool whole) {
    const Expr extent = (level != nullptr ? level->extents() : problem_.extents)[axis_];
    const Expr first_end = ends.front().coordinates[axis_];
    const bool abreast =
        std::ranges::all_of(ends, [&](const Point& end) { return end.coordinates[axis_] == first_end; });
    const i64 width = ends.size() == 1 || (whole && block == usual_block && follow(ends, 1)) ? run : 1;
    const Expr turns = ceil_div(abreast && !whole ? first_end % block : min(extent, block), width);
    std::vector<LocalState> totals;
    for (int i = 0; i < length(ends); ++i) totals.emplace_back(combine.identity());
    if (turns == 0) return {ends.size(), combine.identity()};
    writer_.repeat(writer_.value(turns), [&](Value turn) {
      const Expr offset = writer_.bind(turn, {0, block / width - 1}) * width;
      Points points;
      for (const Point& end : ends) {
        const Expr& along = end.coordinates[axis_];
        for (i64 i = 0; i < width; ++i) {
          Point& point = points.emplace_back(end);
          point.coordinates[axis_] = (whole ? along : along / block) * block + offset + i;
          point.valid.require_below(point.coordinates[axis_], whole ? extent : along);
        }
      }
      const std::vector<State> states = read(level, points);
      for (int i = 0; i < length(states); ++i)
        totals[i / width].set(combine(totals[i / width].get(), states[i]));
    });
    return get_each(totals);
  }

  /// The points of the level above, whose steps are these points' blocks.
  [[nodiscard]] Points blocks_of(Points points, i64 block) const {
    for (Point& point : points) point.coordinates[axis_] = point.coordinates[axis_] / block;
    return points;
  }

 private:
  Writer& writer_;
  const Problem& problem_;
  int axis_;
  bool reverse_;
};

class GatherScan {
 public:
  GatherScan(const Problem& problem, const ScanFamily& scan, const Target& target)
      : problem_(problem),
        scan_(scan),
        target_(target),
        axis_(scan.axes.front()),
        writer_(target, "scan", problem),
        folder_(writer_, problem, scan) {}

  Schedule run() {
    // A lane of padding may lie on an element that the lanes after it need.
    Points points;
    for (const Point& lane : writer_.lanes()) {
      Point& point = points.emplace_back(folder_.mirrored({lane.coordinates, {}}));
      for (int axis = 0; axis < problem_.rank(); ++axis) {
        point.valid.require_non_negative(point.coordinates[axis]);
        point.valid.require_below(point.coordinates[axis], problem_.extents[axis]);
      }
    }
    const bool backwards = folder_.follow(points, -1);
    if (backwards) std::ranges::reverse(points);
    if (is_large_ && problem_.limits()[axis_] > usual_block &&
        !(folder_.follow(points, 1) && is_one_stream()))
      first_block_ = short_block;
    make_levels();
    const std::vector<State> earlier = before_each(folder_, 0, points);
    const std::vector<State> own = folder_.read(nullptr, points);
    Values results;
    for (int i = 0; i < length(points); ++i)
      results.push_back(
          folder_.combine.finish(scan_.exclusive ? earlier[i] : folder_.combine(earlier[i], own[i])));
    if (backwards) std::ranges::reverse(results);
    writer_.put_results(results);
    schedule_.stages.push_back(writer_.finish());
    return std::move(schedule_);
  }

 private:
  /// Whether the source has at most one input that varies along the axis, and that one runs along it.
  [[nodiscard]] bool is_one_stream() const {
    int reads = 0;
    for (const Step& step : problem_.source) {
      if (step.kind != Step::Kind::load) continue;
      const Order& order = problem_.loads[step.immediate].order;
      if (std::ranges::contains(order, axis_)) reads += order.front() == axis_ ? 1 : texel_words;
    }
    return reads <= 1;
  }

  [[nodiscard]] i64 block_at(int level) const { return level > 0 ? usual_block : first_block_; }

  [[nodiscard]] const StateGrid* totals_at(int level) const {
    return level > 0 ? &totals_[level - 1] : nullptr;
  }

  StateGrid fill(const char* name, const std::vector<Expr>& extents,
                 const std::function<std::vector<State>(Folder&, const Points&)>& make) {
    const int words = length(to_words(folder_.combine.identity()));
    StateGrid grid = is_large_ && extents.back().range().hi > 2
                         ? StateGrid::bundled(schedule_, problem_, extents, words)
                         : StateGrid(schedule_, problem_, extents, words);
    TexelWriter writer(target_, name, grid.texels());
    Folder folder(writer, problem_, scan_);
    grid.put(writer, joined(make(folder, grid.own_points(writer))));
    schedule_.stages.push_back(writer.finish());
    return grid;
  }

  void make_levels() {
    for (std::vector<Expr> extents = problem_.extents; extents[axis_].range().hi > usual_block;) {
      const int level = length(totals_);
      extents[axis_] = ceil_div(extents[axis_], block_at(level));
      totals_.push_back(fill("scan_totals", extents, [&](Folder& folder, const Points& own) {
        return folder.fold(totals_at(level), block_at(level), own, true);
      }));
    }
    for (int level = length(totals_) - 1; level > 0; --level) {
      prefixes_ = fill("scan_prefixes", totals_at(level)->extents(),
                       [&](Folder& folder, const Points& own) { return before_each(folder, level, own); });
    }
  }

  /// The fold of all of a level's steps before each point. The top level is one block, and needs no pass.
  std::vector<State> before(Folder& folder, int level, const Points& points) {
    std::vector<State> states = folder.fold(totals_at(level), block_at(level), points, false);
    if (level == length(totals_)) return states;
    const Points blocks = folder.blocks_of(points, block_at(level));
    const std::vector<State> earlier = prefixes_
                                           ? folder.read(&*prefixes_, blocks)
                                           : folder.fold(totals_at(level + 1), usual_block, blocks, false);
    for (int i = 0; i < length(states); ++i) states[i] = folder.combine(earlier[i], states[i]);
    return states;
  }

  /// The same, with one fold for all if the points follow each other.
  std::vector<State> before_each(Folder& folder, int level, const Points& points) {
    if (!folder.follow(points, 1)) return before(folder, level, points);
    std::vector<State> states = before(folder, level, {points.front()});
    const std::vector<State> own = folder.read(totals_at(level), points);
    for (int i = 0; i + 1 < length(points); ++i) states.push_back(folder.combine(states[i], own[i]));
    return states;
  }

  const Problem& problem_;
  const ScanFamily& scan_;
  const Target& target_;
  int axis_;
  /// Of the last kernel, which fills the output.
  OutputWriter writer_;
  Folder folder_;
  bool is_large_ = product(problem_.extents).range().hi > few_elements;
  i64 first_block_ = usual_block;
  Schedule schedule_;
  /// From level 1 up.
  std::vector<StateGrid> totals_;
  /// Of the lowest level that has come down so far.
  std::optional<StateGrid> prefixes_;
};

}  // namespace

Schedule gather_scan(const Problem& problem, const ScanFamily& scan, const Target& target) {
  return GatherScan(problem, scan, target).run();
}

}  // namespace tensel::schedule
