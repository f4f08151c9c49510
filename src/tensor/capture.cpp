// Noting which cells a trace depends on.
#include "tensor/capture.h"

#include <algorithm>
#include <atomic>

#include "tensor/nodes.h"

namespace tensel {
namespace {

thread_local Captures* active = nullptr;

u64 next_trace() {
  static std::atomic<u64> traces = 0;
  return ++traces;
}

}  // namespace

Captures::Captures(bool for_export) : trace_(next_trace()), for_export_(for_export) { active = this; }
Captures::~Captures() { active = nullptr; }

Captures::Pause::Pause() : paused_(std::exchange(active, nullptr)) {}
Captures::Pause::~Pause() { active = paused_; }

u64 Captures::current_trace() { return active != nullptr ? active->trace_ : 0; }

bool Captures::is_exporting() { return active != nullptr && active->for_export_; }

void Captures::note_evaluation() {
  if (active != nullptr) active->evaluated_ = true;
}

graph::NodePtr Captures::node_of(const std::shared_ptr<Cell>& cell) {
  if (active == nullptr) return cell->value().node;
  if (const std::shared_ptr<Cell> root = cell->root()) {
    const auto known = active->captures_.find(root.get());
    if (known != active->captures_.end() && known->second.assigned)
      return cell->view_of(known->second.assigned);
  }
  const Capture& capture = active->entry(cell);
  return capture.assigned ? capture.assigned : capture.node;
}

void Captures::assign(const std::shared_ptr<Cell>& cell, graph::NodePtr node) {
  if (active == nullptr) {
    cell->assign(std::move(node));
  } else {
    active->entry(cell).assigned = std::move(node);
  }
}

Capture& Captures::entry(const std::shared_ptr<Cell>& cell) {
  if (const auto known = captures_.find(cell.get()); known != captures_.end()) return known->second;
  Capture made = capture(cell);
  made.order = length(captures_);
  return captures_.emplace(cell.get(), std::move(made)).first->second;
}

Capture Captures::capture(const std::shared_ptr<Cell>& cell) {
  const auto [node, version] = cell->value();
  if (cell->trace == trace_ || node->traced) return {cell, version, node, true, cell->root() != nullptr};
  const std::scoped_lock lock(cell->device->mutex);
  if (std::holds_alternative<graph::Constant>(node->recipe)) return {cell, version, node, true};
  // A lazy view stays lazy, so that it fuses and a broadcast takes no memory.
  if (const std::shared_ptr<Cell> root = node->buffer ? nullptr : cell->root()) {
    return {cell, version, cell->view_of(node_of(root)), true, true};
  }
  const bool evaluated = evaluated_;
  evaluate(std::span(&node, 1));
  evaluated_ = evaluated;
  return {cell, version, stored_like(*node, node->buffer), false};
}

std::vector<std::pair<std::shared_ptr<Cell>, graph::NodePtr>> Captures::take_assignments() {
  std::erase_if(captures_, [](const auto& entry) { return entry.second.follows_root; });
  std::vector<const Capture*> outliving;
  for (const auto& [cell, capture] : captures_) {
    if (capture.assigned && capture.cell.use_count() > 1) outliving.push_back(&capture);
  }
  // Addresses differ between runs, and the order of a trace's results must not.
  std::ranges::sort(outliving, {}, &Capture::order);
  std::vector<std::pair<std::shared_ptr<Cell>, graph::NodePtr>> assignments;
  assignments.reserve(outliving.size());
  for (const Capture* capture : outliving) assignments.emplace_back(capture->cell, capture->assigned);
  for (auto& [cell, capture] : captures_) capture.assigned = nullptr;
  return assignments;
}

graph::NodePtr Captures::draw(const Device& device, std::function<u64()> next) {
  const graph::Argument argument{-1 - length(active->draws_), false};
  active->draws_.push_back({make_tensor(device, DType::uint64, {}, argument).node(), std::move(next)});
  return active->draws_.back().node;
}

std::vector<Capture> Captures::take() {
  std::erase_if(captures_, [](const auto& entry) { return entry.second.follows_root; });
  std::vector<Capture> taken;
  for (auto& [cell, capture] : captures_) {
    if (capture.node->traced || (capture.pinned && capture.cell.use_count() == 1)) continue;
    capture.pinned |= evaluated_;
    taken.push_back(std::move(capture));
  }
  return taken;
}

}  // namespace tensel
