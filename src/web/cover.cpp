// Fits a program to the top of a box, tests it all over, and splits the box where it stops being right.
#include "web/cover.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "core/fail.h"

namespace tensel::web {
namespace {

// More than the terms of any likely expression, with every remainder modulo `period` among them.
constexpr int samples_to_fit = 96;
constexpr i64 period = 64;
// Along each size, every value is tested this far up from the least.
constexpr i64 tested_in_a_row = 256;
constexpr int tested_at_random = 48;
// Some seconds of tracing.
constexpr int most_tried = 1 << 14;
constexpr int most_variants = 32;
constexpr int most_misfits = 24;

class Coverer {
 public:
  explicit Coverer(Tracer& tracer) : tracer_(tracer) {}

  void cover(const Box& box) {
    std::vector<Sample> samples;
    for (const Point& point : fitting_points(box)) {
      if (std::optional<Sample> sample = tracer_.try_sample(point)) samples.push_back(std::move(*sample));
    }
    if (samples.empty()) return;
    const Point near = samples.front().point;
    const std::optional<General> general = General::fit(box, std::move(samples));
    if (!general || !is_right(*general, general->point())) {
      const auto widest =
          std::ranges::max_element(box, {}, [](index::Range range) { return range.hi - range.lo; });
      if (++misfits_ > most_misfits || widest == box.end() || widest->lo == widest->hi) refuse(near);
      return split(box, static_cast<int>(widest - box.begin()), std::midpoint(widest->lo, widest->hi));
    }
    if (const std::optional<Point> wrong = find_wrong(box, *general)) {
      if (++splits_ >= most_variants) refuse(*wrong);
      return split_between(box, *general, *wrong);
    }
    variants.push_back(general->variant());
  }

  std::vector<Variant> variants;

 private:
  [[noreturn]] void refuse(const Point& point) const {
    if (point.empty())
      throw ValueError("export_web: the function computes something else each time it is traced");
    fail<ValueError>(
        "export_web: near {}, what the function computes changes with the sizes in a way that a few programs "
        "cannot express; narrow their ranges, or leave an axis out of dynamic",
        tracer_.signature().describe(point));
  }

  bool is_right(const General& general, const Point& point) {
    const std::optional<Sample> sample = tracer_.try_sample(point);
    return sample && general.matches(*sample);
  }

  /// Samples check what the operations do with sizes. The function's own decisions are proved or all tried.
  std::optional<Point> find_wrong(const Box& box, const General& general) {
    const Decisions decisions = general.decisions();
    const std::set<int> unseen = unseen_sizes(decisions, box);
    for (const Point& point : testing_points(box)) {
      if (!is_right(general, point)) return point;
    }
    if (std::optional<Point> point = decisions.find_dissent(box)) {
      if (is_right(general, *point)) refuse(*point);
      return point;
    }
    Point point = general.point();
    for (const int size : unseen) point[size] = box[size].lo;
    for (auto size = unseen.begin(); size != unseen.end();) {
      if (!is_right(general, point)) return point;
      for (size = unseen.begin(); size != unseen.end() && ++point[*size] > box[*size].hi; ++size)
        point[*size] = box[*size].lo;
    }
    return std::nullopt;
  }

  /// Those by which the function may decide anything. Throws if they have too many values to try.
  [[nodiscard]] std::set<int> unseen_sizes(const Decisions& decisions, const Box& box) const {
    const Signature& signature = tracer_.signature();
    std::set<int> unseen = decisions.escaped();
    for (const auto& [axis, size] : signature.size_at) {
      if (signature.branches_on_sizes && !signature.inputs[axis.first].shape.empty()) unseen.insert(size);
    }
    double count = 1;
    std::vector<std::string_view> names;
    for (const int size : unseen) {
      count *= static_cast<double>(box[size].hi - box[size].lo + 1);
      names.emplace_back(signature.sizes[size].name);
    }
    if (count <= most_tried) return unseen;
    fail<ValueError>(
        "export_web: the function may branch on {} unseen, so each extent must be tried. Narrow the ranges "
        "to {} sizes in all, or {}",
        fmt::join(names, " and "), most_tried,
        signature.branches_on_sizes
            ? "set branches_on_sizes to false if it does not"
            : "read the size as x.shape[i] and use only arithmetic and integer comparisons on it: no len, "
              "int, hash, iteration, math or NumPy");
  }

  void split(const Box& box, int size, i64 last_of_lower) {
    Box upper = box;
    Box lower = box;
    upper[size].lo = last_of_lower + 1;
    lower[size].hi = last_of_lower;
    cover(upper);
    cover(lower);
  }

  /// Walks from a good point to a bad one, a size at a time, and bisects the step that fails.
  void split_between(const Box& box, const General& general, const Point& bad) {
    Point point = general.point();
    for (int i = 0; i < length(box); ++i) {
      i64 right = std::exchange(point[i], bad[i]);
      if (is_right(general, point)) continue;
      i64 wrong = point[i];
      while (std::abs(right - wrong) > 1) {
        point[i] = std::midpoint(right, wrong);
        (is_right(general, point) ? right : wrong) = point[i];
      }
      if (right != wrong) return split(box, i, std::min(right, wrong));
    }
    refuse({});
  }

  i64 below(i64 count) { return static_cast<i64>(random_() % static_cast<u64>(count)); }

  /// Each power of two is as likely as the next.
  i64 any_in(index::Range range) {
    const i64 count = range.hi - range.lo + 1;
    return range.lo + below(std::min(count, i64{2} << below(ceil_log2(count) + 1)));
  }

  /// From the upper half of each range, where the planner has the fewest special cases.
  std::set<Point, std::greater<>> fitting_points(const Box& box) {
    std::vector<Point> points(samples_to_fit);
    for (const auto [lo, hi] : box) {
      const i64 count = std::max<i64>(hi - std::max<i64>(lo, 2) + 1, 1);
      const i64 window = std::min(count, std::max<i64>(count / 2, 8));
      std::vector<i64> order(points.size());
      for (int i = 0; i < length(order); ++i) order[i] = std::exchange(order[below(i + 1)], i);
      for (int i = 0; i < length(points); ++i) {
        const i64 periods = below(std::max<i64>(window / period, 1));
        points[i].push_back(hi - order[i] % std::min(window, period) - periods * period);
      }
    }
    return {points.begin(), points.end()};
  }

  /// Small sizes first: they differ most often.
  std::set<Point> testing_points(const Box& box) {
    const Point example = tracer_.signature().example();
    std::set<Point> points;
    const auto add = [&](const auto& choose) {
      Point point;
      for (int i = 0; i < length(box); ++i) point.push_back(std::clamp<i64>(choose(i), box[i].lo, box[i].hi));
      points.insert(std::move(point));
    };
    for (int size = 0; size < length(box); ++size) {
      for (const i64 value : values_to_test(box[size], example[size]))
        add([&](int i) { return i == size ? value : any_in(box[i]); });
    }
    add([&](int i) { return example[i]; });
    for (int k = 0; k < tested_at_random; ++k) {
      const i64 shared = k < 8 || box.empty() ? k : any_in(box.front());
      add([&](int /*i*/) { return shared; });
      add([&](int i) { return box[i].lo + below(4); });
      add([&](int i) { return below(2) == 0 ? box[i].lo : box[i].hi; });
      add([&](int i) { return box[i].lo + below(box[i].hi - box[i].lo + 1); });
    }
    return points;
  }

  /// The least ones, and those around the round numbers that code is likely to compare with.
  static std::set<i64> values_to_test(index::Range range, i64 example) {
    std::set<i64> values{example, range.hi - 1, range.hi};
    for (i64 value = range.lo; value < range.lo + tested_in_a_row; ++value) values.insert(value);
    for (const i64 base : {2, 10}) {
      for (i64 power = base; power <= range.hi; power *= base)
        values.insert({power - 1, power, power + 1, 3 * power, 5 * power});
    }
    std::erase_if(values, [&](i64 value) { return value < range.lo || value > range.hi; });
    return values;
  }

  Tracer& tracer_;
  /// Seeded alike each time, so that an export gives the same files.
  std::mt19937_64 random_;  // NOLINT(cert-msc51-cpp)
  int splits_ = 0;
  int misfits_ = 0;
};

}  // namespace

std::vector<Variant> cover(Tracer& tracer) {
  Coverer coverer(tracer);
  coverer.cover(tracer.signature().box());
  if (coverer.variants.empty())
    throw ValueError("export_web: the function takes few of the sizes in its ranges");
  return std::move(coverer.variants);
}

}  // namespace tensel::web
