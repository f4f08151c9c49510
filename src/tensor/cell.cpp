// Assignment, and views that follow it.
#include "tensor/cell.h"

#include <algorithm>

#include "core/fail.h"
#include "tensor/capture.h"
#include "tensor/strides.h"

namespace tensel {
namespace {

/// One view that does what `first` and then `second` do, if they are of one kind.
std::optional<index::View> composed(const index::View& first, const index::View& second) {
  if (first.walks.has_value() != second.walks.has_value()) return {};
  index::View view{first.source_shape, second.shape, first.walks};
  if (!view.walks) return view;
  for (index::View::Walk& walk : *view.walks) {
    if (walk.step == 0) continue;
    const index::View::Walk& next = (*second.walks)[walk.axis];
    walk = {next.axis, walk.start + walk.step * next.start, walk.step * next.step};
  }
  return view;
}

}  // namespace

graph::NodePtr reindexed(graph::NodePtr source, const index::View& view) {
  const graph::Node& node = *source;
  return std::make_shared<graph::Node>(node.device, node.dtype, view.shape, Layout(), graph::Reindex{view},
                                       std::vector{std::move(source)});
}

struct Cell::Step {
  index::View view;
  std::shared_ptr<Step> previous;

  Step(index::View view, std::shared_ptr<Step> previous)
      : view(std::move(view)), previous(std::move(previous)) {}
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  /// Frees a chain of any length without recursion.
  ~Step() {
    while (previous.use_count() == 1) previous = std::exchange(previous->previous, nullptr);
  }

  [[nodiscard]] graph::NodePtr apply(graph::NodePtr node) const {
    std::vector<const Step*> steps;
    for (const Step* step = this; step != nullptr; step = step->previous.get()) steps.push_back(step);
    for (; !steps.empty(); steps.pop_back()) node = reindexed(std::move(node), steps.back()->view);
    return node;
  }
};

Cell::Cell(graph::NodePtr node, bool is_result)
    : device(node->device),
      dtype(node->dtype),
      shape(node->shape),
      layout(node->layout),
      trace(Captures::current_trace()),
      is_scalar(is_result && shape.empty()),
      value_{std::move(node)} {}

Cell::Cell(const std::shared_ptr<Cell>& source, index::View view)
    : device(source->device),
      dtype(source->dtype),
      shape(view.shape),
      trace(Captures::current_trace()),
      strides(strides_through(view, source->strides).value_or(Shape())),
      is_writable(source->is_writable && (view.is_invertible() || element_count(shape) == 0)) {
  const Value seen = source->value();
  value_ = {reindexed(trace == 0 ? seen.node : Captures::node_of(source), view), seen.version};
  const std::scoped_lock lock(source->mutex_);
  root_ = source->root_ ? source->root_ : source;
  const std::shared_ptr<Step>& last = source->last_step_;
  std::optional<index::View> both = last ? composed(last->view, view) : std::nullopt;
  last_step_ = both ? std::make_shared<Step>(std::move(*both), last->previous)
                    : std::make_shared<Step>(std::move(view), last);
}

Cell::Value Cell::value() {
  const std::scoped_lock lock(mutex_);
  if (!root_) return value_;
  const bool is_last_owner = root_.use_count() == 1;
  if (Value source = root_->value(); source.version != value_.version) {
    value_ = {last_step_->apply(std::move(source.node)), source.version};
  }
  // Nothing can assign to the root any more, so its memory need not outlive this view's evaluation.
  if (is_last_owner) {
    root_.reset();
    last_step_.reset();
  }
  return value_;
}

std::shared_ptr<Cell> Cell::root() {
  const std::scoped_lock lock(mutex_);
  return root_;
}

std::vector<index::View> Cell::path() {
  const std::scoped_lock lock(mutex_);
  std::vector<index::View> views;
  for (const Step* step = last_step_.get(); step != nullptr; step = step->previous.get())
    views.push_back(step->view);
  std::ranges::reverse(views);
  return views;
}

graph::NodePtr Cell::view_of(graph::NodePtr source) {
  const std::scoped_lock lock(mutex_);
  return last_step_->apply(std::move(source));
}

void Cell::assign(graph::NodePtr node) {
  const std::scoped_lock lock(mutex_);
  expect(!root_, "a view is not assigned to");
  value_ = {std::move(node), value_.version + 1};
}

std::shared_ptr<Cell> owner_of(const std::shared_ptr<Cell>& cell) {
  // Reading lets go of a root that nothing else can reach.
  cell->value();
  const std::shared_ptr<Cell> root = cell->root();
  return root ? root : cell;
}

}  // namespace tensel
