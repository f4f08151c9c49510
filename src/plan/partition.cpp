// Gathers a graph's nodes into kernels.
#include "plan/partition.h"

#include <algorithm>
#include <unordered_map>

#include "core/containers.h"
#include "plan/cuts.h"
#include "plan/layouts.h"
#include "plan/rows.h"
#include "plan/users.h"

namespace tensel::plan {
namespace {

// Each keeps a state for every row in flight.
constexpr int most_reductions = 4;

class Partitioner {
 public:
  Partitioner(const graph::Snapshot& snapshot, const Target& target)
      : snapshot_(snapshot), entries_(snapshot.entries), target_(target), cuts_(snapshot, target) {
    for (int i = 0; i < length(entries_); ++i) {
      if (snapshot_.as<graph::Kernel>(i) != nullptr) kernels_on_[entries_[i].inputs].push_back(i);
    }
  }

  Partition run() {
    keep_shared_epilogues(snapshot_, cuts_);
    // A fragment shader draws the whole of its output.
    if (!target_.gathers()) lodgings_ = lodge_parts(snapshot_, cuts_);
    cuts_.settle();
    const Users first_users(snapshot_, cuts_);
    evict_parts_of_cut_wholes(lodgings_, first_users);
    const Users users(snapshot_, cuts_, [&](int i, int user) {
      if (cuts_.buffered[i] && !is_input(entries_[i].recipe)) place(i, user, siblings_of(i, first_users));
    });
    Partition result{{}, cuts_.buffered, {}, lodgings_};
    for (const auto& [part, lodging] : lodgings_) drafts_.at(lodging.whole).merged = true;
    Draft* open = nullptr;
    for (auto& [root, draft] : drafts_) {
      if (!draft.group.siblings.empty()) continue;
      if (!cuts_.is_result[root]) {
        result.layouts[root] = natural_layout(snapshot_, result, draft.group);
      } else if (!draft.merged && can_share_a_map(result, draft.group)) {
        if (open != nullptr) share_a_map(*open, draft);
        // A result that no kernel reads can wait for the next.
        open = users[root] == Users::nobody ? &draft : nullptr;
      }
    }
    for (auto& [root, draft] : drafts_) {
      if (!draft.merged) result.groups.push_back(std::move(draft.group));
    }
    return result;
  }

 private:
  struct Draft {
    Group group;
    Footprint footprint;
    /// Other groups do its work.
    bool merged = false;
  };

  /// Gives a buffered node to its user's kernel, or to one of its own.
  void place(int i, int user, const std::vector<int>& siblings) {
    // The first of a kernel's outputs computes them all.
    if (!siblings.empty() && siblings.front() < i) return;
    const bool anchors = is_anchor(snapshot_, i);
    const auto draft = drafts_.find(user);
    if (anchors && !cuts_.is_result[i] && !lodgings_.contains(i) && siblings.empty() &&
        draft != drafts_.end() && absorb(draft->second, i)) {
      cuts_.buffered[i] = false;
      return;
    }
    Group group{i, anchors ? std::optional(i) : std::nullopt, {}, siblings};
    if (anchors && snapshot_.as<graph::Reduce>(i) != nullptr) group.reductions = {i};
    drafts_[i] = {std::move(group), cuts_.footprint(i)};
  }

  /// The other outputs of the same call of a user kernel that something needs.
  [[nodiscard]] std::vector<int> siblings_of(int i, const Users& users) const {
    std::vector<int> siblings;
    const graph::Kernel* kernel = snapshot_.as<graph::Kernel>(i);
    // Outputs of different types fill texels at different rates, so a gather makes one at a time.
    if (kernel == nullptr || kernel->body->outputs == 1 || target_.gathers()) return siblings;
    // A repeated call gives the same output again, so the nth of one output goes with the nth of each other.
    std::map<int, std::vector<int>> calls;
    for (const int j : kernels_on_.at(entries_[i].inputs)) {
      const graph::Kernel* other = snapshot_.as<graph::Kernel>(j);
      if ((users[j] != Users::nobody || cuts_.is_result[j]) && other->body->digest == kernel->body->digest &&
          other->groups == kernel->groups && snapshot_.shape(j) == snapshot_.shape(i)) {
        calls[other->output].push_back(j);
      }
    }
    const auto nth = std::ranges::find(calls[kernel->output], i) - calls[kernel->output].begin();
    for (const auto& [output, nodes] : calls) {
      if (output != kernel->output && nth < length(nodes)) siblings.push_back(nodes[nth]);
    }
    std::ranges::sort(siblings);
    return siblings;
  }

  /// A view may need no kernel at all, and a map that turns its input needs one to itself.
  [[nodiscard]] bool can_share_a_map(const Partition& partition, const Group& group) const {
    return snapshot_.roots.size() > 1 && !target_.gathers() && !group.anchor &&
           snapshot_.elements(group.root) > 0 && cuts_.footprint(group.root).steps.size() > 1 &&
           natural_layout(snapshot_, partition, group) == Layout();
  }

  /// Results of one shape that read the same data read it once, and share their common work.
  void share_a_map(Draft& earlier, Draft& later) const {
    const int root = later.group.root;
    Footprint both = earlier.footprint;
    both.add(later.footprint);
    const bool shares = std::ranges::any_of(earlier.footprint.buffers, [&](int buffer) {
      return snapshot_.elements(buffer) >= snapshot_.elements(root) &&
             std::ranges::contains(later.footprint.buffers, buffer);
    });
    if (!shares || snapshot_.shape(earlier.group.root) != snapshot_.shape(root) ||
        length(both.steps) > most_map_steps ||
        length(both.buffers) + length(earlier.group.siblings) >= cuts_.most_buffers(root)) {
      return;
    }
    later.group.siblings = earlier.group.siblings;
    later.group.siblings.push_back(earlier.group.root);
    later.footprint = std::move(both);
    earlier.merged = true;
  }

  /// Moves an anchor into the kernel of its only user.
  bool absorb(Draft& draft, int anchor) {
    const bool reduces = snapshot_.as<graph::Reduce>(anchor) != nullptr;
    Footprint footprint = draft.footprint;
    std::erase(footprint.buffers, anchor);
    footprint.add(cuts_.footprint(anchor));
    const bool too_long = reduces ? length(footprint.steps) > most_map_steps + most_anchor_steps
                                  : length(draft.footprint.steps) > most_anchor_steps;
    if (too_long || length(footprint.buffers) > cuts_.most_buffers(anchor)) return false;
    Group group = draft.group;
    if (!(reduces ? add_reduction(group, anchor) : add_anchor(group, anchor))) return false;
    draft = {std::move(group), std::move(footprint)};
    return true;
  }

  /// If the root reaches the anchor through one chain of invertible views.
  bool add_anchor(Group& group, int anchor) {
    const auto* kernel = snapshot_.as<graph::Kernel>(anchor);
    const auto* routine = snapshot_.as<graph::Routine>(anchor);
    // What a tiled kernel leaves unwritten would miss the work that follows.
    if (group.anchor || (kernel != nullptr && kernel->body->is_tiled()) ||
        (routine != nullptr && !routine->family->fuses_result())) {
      return false;
    }
    std::map<int, Chains> known{{anchor, {{}}}};
    const Chains& chains = view_chains(group.root, known);
    const auto is_invertible = [&](int view) {
      return snapshot_.as<graph::Reindex>(view) != nullptr &&
             snapshot_.as<graph::Reindex>(view)->view.is_invertible();
    };
    if (chains.size() != 1 || !std::ranges::all_of(chains.front(), is_invertible)) return false;
    group.anchor = anchor;
    group.views = chains.front();
    return true;
  }

  bool add_reduction(Group& group, int reduction) {
    if (group.anchor && (group.reductions.empty() || length(group.reductions) == most_reductions))
      return false;
    group.reductions.insert(group.reductions.begin(), reduction);
    if (add_anchor(group, reduction)) return true;
    // Invocations that gather cannot share a row.
    const i64 elements = snapshot_.elements(entries_[reduction].inputs[0]);
    if (target_.gathers() || (!target_.for_many_sizes && target_.prefers_short_form(elements))) return false;
    if (!group.anchor) {
      if (snapshot_.elements(group.root) != elements) return false;
      group.anchor = reduction;
      group.keeps_rows = true;
    }
    return stays_in_row(snapshot_, cuts_.buffered, group, reduction);
  }

  using Chains = std::vector<std::vector<int>>;

  /// The different chains of nodes that move elements on the way from the anchor in `known` up to node i.
  const Chains& view_chains(int i, std::map<int, Chains>& known) {
    Chains chains;
    for (int k = 0; k < length(operands_of(entries_[i])); ++k) {
      const int input = entries_[i].inputs[k];
      if (!known.contains(input) && cuts_.buffered[input]) continue;
      Chains below = known.contains(input) ? known.at(input) : view_chains(input, known);
      std::optional<int> mover;
      if (const auto* reindex = snapshot_.as<graph::Reindex>(i)) {
        Digester view;
        mover = first_with_view_.try_emplace((view << reindex->view).digest(), i).first->second;
      } else if (snapshot_.as<graph::Reduce>(i) != nullptr ||
                 (snapshot_.as<graph::Gather>(i) != nullptr && k == 0) ||
                 (snapshot_.as<graph::Overlay>(i) != nullptr && k == 1)) {
        mover = i;
      }
      for (std::vector<int>& chain : below) {
        if (mover) chain.push_back(*mover);
      }
      merge_into(chains, below);
    }
    return known[i] = std::move(chains);
  }

  const graph::Snapshot& snapshot_;
  const std::vector<graph::Snapshot::Entry>& entries_;
  const Target& target_;
  Cuts cuts_;
  std::map<int, Lodging> lodgings_;
  /// The outputs of users' kernels, by their inputs.
  std::map<std::vector<int>, std::vector<int>> kernels_on_;
  /// By their roots.
  std::map<int, Draft> drafts_;
  /// A view that is written twice is one view.
  std::unordered_map<Digest, int, Digest::Hash> first_with_view_;
};

}  // namespace

bool is_input(const graph::Recipe& recipe) {
  const auto* argument = std::get_if<graph::Argument>(&recipe);
  return std::holds_alternative<graph::Stored>(recipe) || (argument != nullptr && !argument->is_scalar);
}

Partition partition(const graph::Snapshot& snapshot, const Target& target) {
  return Partitioner(snapshot, target).run();
}

}  // namespace tensel::plan
