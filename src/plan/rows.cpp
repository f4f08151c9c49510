// Follows coordinates from a group's root to a reduction.
#include "plan/rows.h"

#include <algorithm>
#include <map>

namespace tensel::plan {
namespace {

using index::Coordinates;

// What a workgroup's registers hold. Rows that run across memory are taken several at a time.
constexpr i64 longest_row_on_chip = 16384;
constexpr i64 longest_column_on_chip = 2048;

const graph::Reduce& reduce_at(const graph::Snapshot& snapshot, int node) {
  return std::get<graph::Reduce>(snapshot.entries[node].recipe);
}

class Follower {
 public:
  Follower(const graph::Snapshot& snapshot, const std::vector<bool>& buffered, int wanted, Coordinates row)
      : snapshot_(snapshot), buffered_(buffered), wanted_(wanted), row_(std::move(row)) {}

  bool reached = false;
  bool strayed = false;

  void visit(const Read& read) {
    if (read.node == wanted_) {
      reached = true;
      strayed = strayed || read.indexed || read.at != row_;
    } else if (read.node > wanted_ && !buffered_[read.node] &&
               !std::ranges::contains(visited_[read.node], read.at)) {
      visited_[read.node].push_back(read.at);
      visit_inputs(read.node, read.at);
    }
  }

  void visit_inputs(int node, const Coordinates& at) {
    if (is_anchor(snapshot_, node)) return;
    for (const Read& read : reads_of(snapshot_, node, at)) visit(read);
  }

 private:
  const graph::Snapshot& snapshot_;
  const std::vector<bool>& buffered_;
  int wanted_;
  Coordinates row_;
  std::map<int, std::vector<Coordinates>> visited_;
};

}  // namespace

bool fits_on_chip(const Shape& shape, const std::vector<int>& axes) {
  i64 row = 1;
  for (const int axis : axes) row *= shape[axis];
  const bool is_last = element_count(std::span(shape).subspan(axes.back() + 1)) == 1;
  return row <= (is_last ? longest_row_on_chip : longest_column_on_chip);
}

Coordinates root_coordinates(const graph::Snapshot& snapshot, const Group& group, index::Predicate& seen) {
  const int anchor = group.reductions.back();
  const Shape& domain = input_shape(snapshot, anchor);
  Coordinates at = index::coordinates_of(domain);
  if (group.keeps_rows) {
    const Shape& shape = snapshot.shape(group.root);
    return shape == domain ? at : index::View{shape, domain, {}}.source(at);
  }
  at = row_of(reduce_at(snapshot, anchor), at);
  for (const int view : group.views)
    at = std::get<graph::Reindex>(snapshot.entries[view].recipe).view.invert(at, seen);
  return at;
}

bool stays_in_row(const graph::Snapshot& snapshot, const std::vector<bool>& buffered, const Group& group,
                  int reduction) {
  const int anchor = group.reductions.back();
  const graph::Reduce& reduce = reduce_at(snapshot, reduction);
  if (input_shape(snapshot, reduction) != input_shape(snapshot, anchor) ||
      reduce.axes != reduce_at(snapshot, anchor).axes) {
    return false;
  }
  const Coordinates at = index::coordinates_of(input_shape(snapshot, anchor));
  Follower follower(snapshot, buffered, reduction, row_of(reduce, at));
  for (const int later : group.reductions) follower.visit({snapshot.entries[later].inputs[0], at, {}});
  if ((follower.reached || group.keeps_rows) && !fits_on_chip(input_shape(snapshot, reduction), reduce.axes))
    return false;
  index::Predicate seen;
  follower.visit_inputs(group.root, root_coordinates(snapshot, group, seen));
  return !follower.strayed;
}

}  // namespace tensel::plan
