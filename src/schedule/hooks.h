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

class Hooks {
 public:
  Hooks(Writer& writer, const Problem& problem) : writer_(writer), problem_(problem) {}

  /// The source at each point; garbage where `exists` is false. `ready` has loads that were read already.
  Values load(const Points& points, const std::map<int, Values>& ready = {});
  Value exists(const Point& point);
  /// One of the problem's loads alone.
  Values read(int load, const Points& points);

  /// One of the problem's formulas where the source exists. `computed[k]` has reduction k at each point.
  Values evaluate(const Formula& formula, const Points& points, const std::vector<Values>& computed);

  /// Passes what the family computed at each valid point through the result's formula.
  Values result(const Points& points, const Values& computed);
  /// The same, into the output and its siblings.
  void store(const Points& points, const Values& computed) { store_reduced(points, {computed}); }
  void store_reduced(const Points& points, const std::vector<Values>& computed);

 private:
  /// `points` are restricted to where the values are wanted. For a gather, `indices` has one for each.
  Values read(const Access& access, const Points& points, const Values& indices = {});
  Values run(const Formula& formula, const Points& points, const std::vector<Values>& computed,
             const std::map<int, Values>& ready = {});
  Value compute(const Formula& formula, const Step& step, const Point& point, const Values& operands);

  Writer& writer_;
  const Problem& problem_;
};

/// Whether the points reach `access` in aligned vectors of `width` elements.
bool fill_vectors(const Access& access, const Points& points, i64 width);

}  // namespace tensel::schedule
