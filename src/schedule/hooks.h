// The load and store hooks, through which every schedule reaches its tensors. Fusion is what they expand to.
#pragma once

#include <map>

#include "schedule/memory.h"

namespace tensel::schedule {

/// One element that an invocation handles, if `valid` holds.
struct Point {
  Coordinates coordinates;
  Predicate valid;
};

/// An invocation passes all its points in one call, which lets neighbours share an access.
using Points = std::vector<Point>;

/// Variables that only stand for any value take ids from here, far from those that a kernel's own have.
inline constexpr int first_spare_id = 1 << 20;

class Hooks {
 public:
  Hooks(Writer& writer, const Problem& problem) : writer_(writer), problem_(problem) {}

  /// The source at each point; garbage where `exists` is false.
  Values load(const Points& points);
  Value exists(const Point& point);
  /// One of the problem's loads alone.
  Values read(int load, const Points& points);
  /// From now on, the formulas take these values for that load. They belong to the points that will be
  /// passed.
  void provide(int load, Values values) { provided_[load] = std::move(values); }

  /// One of the problem's formulas where the source exists. `computed[k]` has reduction k at each point.
  Values evaluate(const Formula& formula, const Points& points, const std::vector<Values>& computed);

  /// Passes what the family computed at each valid point through the result's formula.
  Values result(const Points& points, const Values& computed) { return result_of(points, {computed}); }
  Values result_of(const Points& points, const std::vector<Values>& computed);
  /// Puts results into the output.
  void write(const Points& points, const Values& results) { write(problem_.output, points, results); }
  /// Both, and the same for the output's siblings.
  void store(const Points& points, const Values& computed);

 private:
  /// `points` are restricted to where the values are wanted. For a gather, `indices` has one for each.
  Values read(const Access& access, const Points& points, const Values& indices = {});
  void write(const Access& output, const Points& points, const Values& results);
  Values run(const Formula& formula, const Points& points, const std::vector<Values>& computed);
  Value compute(const Formula& formula, const Step& step, const Point& point, const Values& operands);

  Writer& writer_;
  const Problem& problem_;
  std::map<int, Values> provided_;
};

/// Whether the points reach `access` in aligned vectors of `width` elements.
bool fill_vectors(const Access& access, const Points& points, i64 width);

}  // namespace tensel::schedule
