// Finds the order in which a kernel meets its result's elements.
#include "plan/layouts.h"

#include <algorithm>
#include <set>
#include <utility>

#include "index/placement.h"
#include "plan/domain.h"
#include "plan/reads.h"

namespace tensel::plan {
namespace {

using index::Coordinates;
using schedule::Order;

class OrderFinder {
 public:
  OrderFinder(const graph::Snapshot& snapshot, const Partition& partition, const Group& group)
      : snapshot_(snapshot), partition_(partition), group_(group), shape_(node(group.root).shape) {}

  /// The anchor's order, or else that of the first buffer that varies along every axis.
  Order run() {
    visit(group_.root, index::coordinates_of(shape_));
    return order_;
  }

 private:
  [[nodiscard]] const graph::Node& node(int i) const { return *snapshot_.entries[i].node; }

  void visit(int i, const Coordinates& at) {
    if (!visited_.insert(i).second) return;
    const graph::Snapshot::Entry& entry = snapshot_.entries[i];
    if (i != group_.root && partition_.buffered[i]) {
      if (order_.empty()) consider(partition_.layout_of(snapshot_, i), i, at);
    } else if (!is_anchor(snapshot_, i)) {
      for (const Read& read : reads_of(snapshot_, i, at)) visit(read.node, read.at);
    } else if (std::holds_alternative<graph::Reduce>(entry.recipe) ||
               std::holds_alternative<graph::Scan>(entry.recipe)) {
      visit(entry.inputs[0], at);
    } else {
      consider({}, i, at);
    }
  }

  void consider(const Layout& layout, int i, const Coordinates& at) {
    const index::Placement placement(layout, node(i).shape, node(i).dtype);
    const Order order = order_of(placement.position(at), shape_);
    if (length(order) == std::ranges::count_if(shape_, [](i64 extent) { return extent > 1; })) order_ = order;
  }

  const graph::Snapshot& snapshot_;
  const Partition& partition_;
  const Group& group_;
  const Shape& shape_;
  std::set<int> visited_;
  Order order_;
};

}  // namespace

Layout natural_layout(const graph::Snapshot& snapshot, const Partition& partition, const Group& group) {
  const graph::Node& root = *snapshot.entries[group.root].node;
  if (root.layout != Layout() || root.shape.size() < 2 || element_count(root.shape) == 0) return root.layout;
  const Order order = OrderFinder(snapshot, partition, group).run();
  if (std::ranges::is_sorted(order, std::greater())) return {};
  Shape strides(root.shape.size(), 1);
  i64 stride = 1;
  for (const int axis : order) strides[axis] = std::exchange(stride, stride * root.shape[axis]);
  return Layout::strided(strides);
}

}  // namespace tensel::plan
