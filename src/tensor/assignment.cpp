// Writing through chains of views, now or when a trace runs.
#include "tensor/assignment.h"

#include <algorithm>
#include <unordered_set>

#include "core/fail.h"
#include "device/faults.h"
#include "tensel/indexing.h"
#include "tensor/nodes.h"

namespace tensel {
namespace {

/// For a view that shows every element of its source once.
index::View inverse_of(const index::View& view) {
  if (!view.walks) return {view.shape, view.source_shape, {}};
  std::vector<index::View::Walk> walks(view.shape.size());
  for (int axis = 0; axis < length(view.source_shape); ++axis) {
    const index::View::Walk& walk = (*view.walks)[axis];
    if (view.source_shape[axis] > 1) walks[walk.axis] = {axis, walk.start, walk.step};
  }
  return {view.shape, view.source_shape, std::move(walks)};
}

Digest digest_of(const std::vector<index::View>& path) {
  Digester digester;
  for (const index::View& view : path) digester << view;
  return digester.digest();
}

/// Throws the IndexError that the value carries, if any. A tensor that took it could never be read again.
void wait_for_checks(const graph::NodePtr& value) {
  if (!value->may_fail || Captures::current_trace() != 0) return;
  const std::scoped_lock lock(value->device->mutex);
  // Of the value and what it views, the smallest is stored: a broadcast, or the rest of a slice, may be huge.
  graph::NodePtr smallest = value;
  for (graph::NodePtr node = value; std::holds_alternative<graph::Reindex>(node->recipe);) {
    node = graph::NodePtr(node->inputs[0]);
    if (element_count(node->shape) <= element_count(smallest->shape)) smallest = node;
  }
  // That runs every check behind the value, so none of these needs another wait.
  std::vector<graph::NodePtr> doubtful{value};
  std::unordered_set<const graph::Node*> seen{value.get()};
  for (std::size_t i = 0; i < doubtful.size(); ++i) {
    const graph::Node& node = *doubtful[i];
    for (const graph::NodePtr& input : node.inputs) {
      if (input->may_fail && seen.insert(input.get()).second) doubtful.push_back(input);
    }
  }
  evaluate(std::span(&smallest, 1));
  device::raise_faults(value->device->backend(), *smallest->buffer);
  for (const graph::NodePtr& node : doubtful) node->may_fail = false;
}

}  // namespace

void check_writable(std::string_view operation, const Tensor& target) {
  if (target.cell()->is_writable) return;
  fail<ValueError>("{}: the tensor is a broadcast view, which is read-only; write to a copy of it",
                   operation);
}

void write(const Tensor& target, graph::NodePtr value) {
  check_writable("assign", target);
  if (target.size() == 0) return;
  wait_for_checks(value);
  const std::shared_ptr<Cell> owner = owner_of(target.cell());
  const std::vector<index::View> path = target.cell()->path();
  // What each view looks at.
  std::vector<graph::NodePtr> bases;
  for (int i = 0; i < length(path); ++i)
    bases.push_back(i == 0 ? Captures::node_of(owner) : reindexed(bases.back(), path[i - 1]));
  for (int i = length(path) - 1; i >= 0; --i) {
    const index::View& view = path[i];
    value = element_count(view.shape) == element_count(view.source_shape)
                ? reindexed(std::move(value), inverse_of(view))
                : make_node(target.device(), owner->dtype, view.source_shape, graph::Overlay{view},
                            {bases[i], std::move(value)});
  }
  if (value->layout != owner->layout) {
    value = make_node(target.device(), owner->dtype, owner->shape, graph::Convert{}, {std::move(value)},
                      owner->layout);
  }
  if (owner->write_back) owner->write_back(value);
  Captures::assign(owner, std::move(value));
}

bool may_share_memory(const Tensor& a, const Tensor& b) { return owner_of(a.cell()) == owner_of(b.cell()); }

bool is_same_view(const Tensor& a, const Tensor& b) {
  return may_share_memory(a, b) && digest_of(a.cell()->path()) == digest_of(b.cell()->path());
}

Effects::Effects(Captures& captures, const std::vector<Tensor>& placeholders,
                 std::vector<graph::NodePtr>& roots) {
  for (auto& [cell, value] : captures.take_assignments()) {
    const auto argument = std::ranges::find(placeholders, cell, &Tensor::cell);
    if (argument != placeholders.end()) {
      targets_.emplace_back(static_cast<int>(argument - placeholders.begin()));
    } else {
      targets_.emplace_back(Tensor(cell));
    }
    roots.push_back(std::move(value));
  }
}

bool Effects::overlap(const std::vector<Tensor>& arguments, const std::vector<Tensor>& captured) const {
  const auto sharing = [](const std::vector<Tensor>& tensors, const Tensor& x) {
    return std::ranges::count_if(tensors, [&](const Tensor& other) { return may_share_memory(x, other); });
  };
  return std::ranges::any_of(targets_, [&](const std::variant<int, Tensor>& target) {
    if (const auto* tensor = std::get_if<Tensor>(&target)) return sharing(arguments, *tensor) > 0;
    const Tensor& argument = arguments[std::get<int>(target)];
    return sharing(arguments, argument) > 1 || sharing(captured, argument) > 0;
  });
}

std::vector<Tensor> Effects::commit(const std::vector<Tensor>& arguments, std::vector<Tensor> results) const {
  const auto values = results.end() - length(targets_);
  // Either all are assigned or none is.
  for (auto value = values; value != results.end(); ++value) wait_for_checks(value->node());
  for (int i = 0; i < length(targets_); ++i) {
    const int* position = std::get_if<int>(&targets_[i]);
    write(position != nullptr ? arguments[*position] : std::get<Tensor>(targets_[i]), values[i].node());
  }
  results.erase(values, results.end());
  return results;
}

}  // namespace tensel
