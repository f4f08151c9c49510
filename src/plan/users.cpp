// Follows values to the kernels that use them.
#include "plan/users.h"

#include <algorithm>
#include <set>

namespace tensel::plan {
namespace {

/// For each node, the last anchor of its size that it is fused work on. Negative if there is none, or if the
/// node also needs a reduction, whose kernel it had better join.
std::vector<int> find_feeders(const graph::Snapshot& snapshot, const Cuts& cuts) {
  constexpr int none = -1;
  constexpr int reduction = -2;
  std::vector<int> feeders(snapshot.entries.size(), none);
  for (int i = 0; i < length(feeders); ++i) {
    if (is_anchor(snapshot, i)) {
      feeders[i] = snapshot.as<graph::Reduce>(i) != nullptr ? reduction : i;
      continue;
    }
    for (const int input : operands_of(snapshot.entries[i])) {
      if (cuts.is_result[input] || (cuts.buffered[input] && !is_anchor(snapshot, input))) continue;
      if (feeders[input] == reduction) feeders[i] = reduction;
      if (feeders[i] != reduction && snapshot.elements(input) == snapshot.elements(i))
        feeders[i] = std::max(feeders[i], feeders[input]);
    }
  }
  return feeders;
}

/// Where a patch starts, if it is a box that keeps the order and the spacing of the axes.
std::optional<Shape> corner_of(const index::View& view) {
  if (!view.walks || view.shape.size() != view.source_shape.size()) return std::nullopt;
  Shape corner;
  for (const index::View::Walk& walk : *view.walks) {
    if (walk.axis != length(corner) || walk.step != 1) return std::nullopt;
    corner.push_back(walk.start);
  }
  return corner;
}

/// The patches that a chain of overlays is made of, if they follow each other along one axis and fill the
/// whole.
std::map<int, Lodging> parts_of(const graph::Snapshot& snapshot, const Cuts& cuts, int whole) {
  std::map<int, Lodging> parts;
  Shape rest = snapshot.shape(whole);
  for (int node = whole; element_count(rest) > 0; node = snapshot.entries[node].inputs[0]) {
    const auto* overlay = snapshot.as<graph::Overlay>(node);
    const auto corner = overlay != nullptr ? corner_of(overlay->view) : std::nullopt;
    if (!corner || corner->empty() || (node != whole && cuts.buffered[node])) return {};
    const auto axis = std::ranges::max_element(*corner) - corner->begin();
    Shape expected = rest;
    expected[axis] -= (*corner)[axis];
    rest[axis] = (*corner)[axis];
    const bool is_aligned = std::ranges::count(*corner, 0) >= length(*corner) - 1;
    if (!is_aligned || overlay->view.shape != expected ||
        !parts.emplace(snapshot.entries[node].inputs[1], Lodging{whole, *corner}).second)
      return {};
  }
  return parts;
}

}  // namespace

Users::Users(const graph::Snapshot& snapshot, const Cuts& cuts, const std::function<void(int, int)>& visit)
    : users_(snapshot.entries.size(), nobody) {
  for (int i = length(users_) - 1; i >= 0; --i) {
    if (users_[i] == nobody && !cuts.is_result[i]) continue;
    if (visit) visit(i, users_[i]);
    const int user = cuts.buffered[i] ? i : users_[i];
    for (const int input : operands_of(snapshot.entries[i]))
      users_[input] = users_[input] == nobody || users_[input] == user ? user : several;
  }
}

void keep_shared_epilogues(const graph::Snapshot& snapshot, Cuts& cuts) {
  const std::vector<int> feeders = find_feeders(snapshot, cuts);
  std::vector<int> kept;
  const Users users(snapshot, cuts, [&](int node, int user) {
    if (user != Users::several || cuts.buffered[node] || feeders[node] < 0 ||
        snapshot.as<graph::Reindex>(node) != nullptr)
      return;
    cuts.buffered[node] = true;
    kept.push_back(node);
  });
  for (const int node : kept) cuts.buffered[node] = users[feeders[node]] == node;
}

std::map<int, Lodging> lodge_parts(const graph::Snapshot& snapshot, Cuts& cuts) {
  const std::vector<int> feeders = find_feeders(snapshot, cuts);
  const auto follows_routine = [&](const auto& entry) {
    const int part = entry.first;
    const auto* routine = feeders[part] >= 0 ? snapshot.as<graph::Routine>(feeders[part]) : nullptr;
    return routine != nullptr && routine->family->fuses_result() && !cuts.is_result[part] &&
           snapshot.entries[part].node->layout == Layout() && snapshot.as<graph::Overlay>(part) == nullptr;
  };
  const std::vector<bool> before = cuts.buffered;
  std::vector<std::map<int, Lodging>> wholes;
  for (int whole = 0; whole < length(feeders); ++whole) {
    if (!before[whole] || snapshot.as<graph::Overlay>(whole) == nullptr) continue;
    std::map<int, Lodging> parts = parts_of(snapshot, cuts, whole);
    // With more parts, the chain would be cut.
    if (length(parts) > cuts.most_buffers(whole) || !std::ranges::all_of(parts, follows_routine)) continue;
    for (const auto& [part, lodging] : parts) cuts.buffered[part] = true;
    wholes.push_back(std::move(parts));
  }
  // Nothing else may read a part, or a kernel might read the buffer that it writes.
  const Users users(snapshot, cuts);
  std::map<int, Lodging> lodgings;
  for (std::map<int, Lodging>& parts : wholes) {
    if (std::ranges::all_of(parts,
                            [&](const auto& entry) { return users[entry.first] == entry.second.whole; })) {
      lodgings.merge(parts);
    } else {
      for (const auto& [part, lodging] : parts) cuts.buffered[part] = before[part];
    }
  }
  return lodgings;
}

void evict_parts_of_cut_wholes(std::map<int, Lodging>& lodgings, const Users& users) {
  std::set<int> cut;
  for (const auto& [part, lodging] : lodgings) {
    if (users[part] != lodging.whole) cut.insert(lodging.whole);
  }
  std::erase_if(lodgings, [&](const auto& entry) { return cut.contains(entry.second.whole); });
}

}  // namespace tensel::plan
