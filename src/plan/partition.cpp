// Cuts a graph into kernels.
#include "plan/partition.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace tensel::plan {
namespace {

// A schedule repeats the fused code for each of an invocation's elements: a few for a map, dozens for the
// rest.
constexpr int most_map_steps = 96;
constexpr int most_anchor_steps = 32;
constexpr i64 most_bindings = 16;
// Reshapes of permutations multiply the size of an index expression, and with it the time to plan.
constexpr i64 most_index_growth = 64;
// The output, and the scratch buffers that one kernel of a gather form reads.
constexpr i64 most_own_gather_bindings = 6;
// A user kernel repeats an input's code at each of its reads. A view of a buffer always fits.
constexpr int most_read_steps = 256;
constexpr int fewest_read_steps = 4;

/// What computing a node inside a kernel takes.
struct Footprint {
  /// One key for each node and each way of viewing it.
  std::vector<u64> steps;
  std::vector<int> buffers;
  /// How many times over the index expressions repeat the node's own coordinates.
  i64 index_growth = 1;
};

template <class T>
void merge_into(std::vector<T>& into, const std::vector<T>& from) {
  into.insert(into.end(), from.begin(), from.end());
  std::sort(into.begin(), into.end());
  into.erase(std::unique(into.begin(), into.end()), into.end());
}

/// A reshape that splits or joins axes puts its flat position into each of the source's coordinates.
i64 index_growth(const index::View& view) {
  Shape from = view.source_shape;
  Shape to = view.shape;
  std::erase(from, 1);
  std::erase(to, 1);
  return view.walks || from == to ? 1 : std::max(length(from), 1);
}

class Partitioner {
 public:
  Partitioner(const graph::Snapshot& snapshot, const Target& target)
      : entries_(snapshot.entries),
        target_(target),
        bindings_(std::min(target.max_bindings, most_bindings)),
        anchor_inputs_(bindings_ - (target.gathers() ? most_own_gather_bindings : 2)),
        is_root_(entries_.size()),
        buffered_(entries_.size()),
        footprints_(entries_.size()) {
    for (const int root : snapshot.roots) is_root_[root] = true;
    for (int i = 0; i < length(entries_); ++i)
      buffered_[i] = is_root_[i] || is_input(entries_[i].recipe) || is_anchor(i);
  }

  Partition run() {
    // A cut changes what the node's earlier consumers bind, so they are checked again.
    for (bool cut = true; cut;) {
      cut = false;
      for (int i = 0; i < length(entries_); ++i) {
        for (measure(i); is_too_large(i); measure(i)) {
          cut_largest_input(i);
          cut = true;
        }
      }
    }
    const std::vector<int> users = find_users();
    std::map<int, Group> groups;
    for (int i = length(entries_) - 1; i >= 0; --i) {
      if (!buffered_[i] || is_input(entries_[i].recipe) || (users[i] == nobody && !is_root_[i])) continue;
      const std::vector<int> siblings = siblings_of(i, users);
      // The first of a kernel's outputs computes them all.
      if (!siblings.empty() && siblings.front() < i) continue;
      const auto user = groups.find(users[i]);
      const bool movable = is_anchor(i) && !is_root_[i] && siblings.empty() && user != groups.end();
      if (movable && absorb(user->second, i)) continue;
      groups[i] = {i, is_anchor(i) ? std::optional(i) : std::nullopt, {}, siblings};
    }
    Partition result{{}, buffered_};
    for (auto& [root, group] : groups) result.groups.push_back(std::move(group));
    return result;
  }

 private:
  static constexpr int nobody = -1;
  static constexpr int several = -2;

  template <class Recipe>
  [[nodiscard]] bool is(int i) const {
    return std::holds_alternative<Recipe>(entries_[i].recipe);
  }
  [[nodiscard]] bool is_anchor(int i) const {
    return is<graph::Scan>(i) || is<graph::BoxBlur>(i) || is<graph::Kernel>(i);
  }
  [[nodiscard]] const graph::Kernel* kernel_at(int i) const {
    return std::get_if<graph::Kernel>(&entries_[i].recipe);
  }

  /// The other outputs of the same call of a user kernel that something needs.
  [[nodiscard]] std::vector<int> siblings_of(int i, const std::vector<int>& users) const {
    std::vector<int> siblings;
    const graph::Kernel* kernel = kernel_at(i);
    // Outputs of different types fill texels at different rates, so a gather makes one at a time.
    if (kernel == nullptr || kernel->body->outputs == 1 || target_.gathers()) return siblings;
    // A repeated call gives the same output again, so the nth of one output goes with the nth of each other.
    std::map<int, std::vector<int>> calls;
    for (int j = 0; j < length(entries_); ++j) {
      const graph::Kernel* other = kernel_at(j);
      if (other != nullptr && (users[j] != nobody || is_root_[j]) &&
          other->body->digest == kernel->body->digest && other->groups == kernel->groups &&
          entries_[j].inputs == entries_[i].inputs && entries_[j].node->shape == entries_[i].node->shape) {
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

  /// The input of a user kernel that should get a buffer of its own next, if any.
  [[nodiscard]] std::optional<int> oversized_input(int i) const {
    const graph::Body& body = *kernel_at(i)->body;
    const bool crowded = length(footprints_[i].buffers) > most_input_buffers(body, target_);
    for (int k = 0; k < length(entries_[i].inputs); ++k) {
      const int input = entries_[i].inputs[k];
      const int most_steps =
          std::clamp(most_read_steps / std::max(body.reads[k], 1), fewest_read_steps, most_map_steps);
      const Footprint& footprint = footprints_[input];
      if (buffered_[input]) continue;
      if (length(footprint.steps) > most_steps || (crowded && footprint.buffers.size() > 1)) return input;
    }
    return std::nullopt;
  }

  /// A blur's radius is read by the host, so it is not among these.
  [[nodiscard]] std::span<const int> operands(int i) const {
    return std::span(entries_[i].inputs).first(is<graph::BoxBlur>(i) ? 1 : entries_[i].inputs.size());
  }

  void measure(int i) {
    // A constant costs no code for each element.
    Footprint footprint;
    if (!is<graph::Constant>(i)) footprint.steps = {mix(0, i)};
    for (const int input : operands(i)) {
      const Footprint part = buffered_[input] ? Footprint{{mix(0, input)}, {input}} : footprints_[input];
      merge_into(footprint.steps, part.steps);
      merge_into(footprint.buffers, part.buffers);
      footprint.index_growth = std::max(footprint.index_growth, part.index_growth);
    }
    if (const auto* reindex = std::get_if<graph::Reindex>(&entries_[i].recipe)) {
      for (u64& step : footprint.steps) step = mix(step, i);
      footprint.index_growth *= index_growth(reindex->view);
    }
    footprints_[i] = std::move(footprint);
  }

  /// An anchor's kernel also binds scratch memory.
  [[nodiscard]] bool is_too_large(int i) const {
    if (is<graph::Kernel>(i)) return oversized_input(i).has_value();
    return footprints_[i].index_growth > most_index_growth ||
           length(footprints_[i].steps) > (is_anchor(i) ? most_anchor_steps : most_map_steps) ||
           length(footprints_[i].buffers) > (is_anchor(i) ? anchor_inputs_ : bindings_ - 1);
  }

  void cut_largest_input(int i) {
    const bool for_buffers =
        length(footprints_[i].steps) <= most_anchor_steps || length(footprints_[i].buffers) >= bindings_;
    const auto size = [&](int candidate) {
      if (buffered_[candidate]) return std::pair(0, 0);
      return std::pair(for_buffers ? length(footprints_[candidate].buffers) : 0,
                       length(footprints_[candidate].steps));
    };
    const int input = is<graph::Kernel>(i) ? *oversized_input(i) : std::ranges::max(operands(i), {}, size);
    // A broadcast would take more memory than what it repeats.
    const auto* reindex = std::get_if<graph::Reindex>(&entries_[input].recipe);
    const bool below =
        reindex != nullptr && !reindex->view.is_invertible() && !buffered_[entries_[input].inputs[0]];
    buffered_[below ? entries_[input].inputs[0] : input] = true;
    measure(input);
  }

  /// For each node, the one buffered node whose computation uses it.
  [[nodiscard]] std::vector<int> find_users() const {
    std::vector<int> users(entries_.size(), nobody);
    for (int i = length(entries_) - 1; i >= 0; --i) {
      if (users[i] == nobody && !is_root_[i]) continue;
      const int user = buffered_[i] ? i : users[i];
      for (const int input : operands(i))
        users[input] = users[input] == nobody || users[input] == user ? user : several;
    }
    return users;
  }

  /// Moves an anchor into the kernel of its only user, if that reaches it through one chain of invertible
  /// views.
  bool absorb(Group& group, int anchor) {
    const graph::Kernel* kernel = kernel_at(anchor);
    // What a tiled kernel leaves unwritten would miss the work that follows.
    if (kernel != nullptr && kernel->body->is_tiled()) return false;
    std::vector<int> buffers = footprints_[group.root].buffers;
    std::erase(buffers, anchor);
    merge_into(buffers, footprints_[anchor].buffers);
    if (group.anchor || length(buffers) > anchor_inputs_ ||
        length(footprints_[group.root].steps) > most_anchor_steps) {
      return false;
    }
    std::map<int, std::vector<std::vector<int>>> known{{anchor, {{}}}};
    const std::vector<std::vector<int>>& chains = view_chains(group.root, known);
    const auto is_invertible = [&](int view) {
      return std::get<graph::Reindex>(entries_[view].recipe).view.is_invertible();
    };
    if (chains.size() != 1 || !std::ranges::all_of(chains.front(), is_invertible)) return false;
    group.anchor = anchor;
    group.views = chains.front();
    buffered_[anchor] = false;
    return true;
  }

  /// The different chains of views that lead from the anchor in `known` up to node i.
  const std::vector<std::vector<int>>& view_chains(int i,
                                                   std::map<int, std::vector<std::vector<int>>>& known) {
    std::vector<std::vector<int>> chains;
    for (const int input : operands(i)) {
      if (known.contains(input)) {
        merge_into(chains, known.at(input));
      } else if (!buffered_[input]) {
        merge_into(chains, view_chains(input, known));
      }
    }
    if (const auto* reindex = std::get_if<graph::Reindex>(&entries_[i].recipe)) {
      Digester view;
      const int first = first_with_view_.try_emplace((view << reindex->view).digest(), i).first->second;
      for (std::vector<int>& chain : chains) chain.push_back(first);
    }
    return known[i] = std::move(chains);
  }

  const std::vector<graph::Snapshot::Entry>& entries_;
  const Target& target_;
  i64 bindings_;
  i64 anchor_inputs_;
  std::vector<bool> is_root_;
  std::vector<bool> buffered_;
  std::vector<Footprint> footprints_;
  /// A view that is written twice is one view.
  std::unordered_map<Digest, int, Digest::Hash> first_with_view_;
};

}  // namespace

i64 most_input_buffers(const graph::Body& body, const Target& target) {
  return std::min(target.max_bindings, most_bindings) - body.outputs - (body.needs_alarm(target) ? 1 : 0);
}

bool is_input(const graph::Recipe& recipe) {
  const auto* argument = std::get_if<graph::Argument>(&recipe);
  return std::holds_alternative<graph::Stored>(recipe) || (argument != nullptr && !argument->is_scalar);
}

Partition partition(const graph::Snapshot& snapshot, const Target& target) {
  return Partitioner(snapshot, target).run();
}

}  // namespace tensel::plan
