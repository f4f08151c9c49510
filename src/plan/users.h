// Which kernel uses each node, and the buffers that are worth having for the sake of an anchor's kernel.
#pragma once

#include <functional>

#include "plan/cuts.h"
#include "plan/partition.h"

namespace tensel::plan {

/// For each node, the one buffered node whose computation uses it. Filled in from the last node to the first.
class Users {
 public:
  static constexpr int nobody = -1;
  static constexpr int several = -2;

  /// Calls `visit(node, user)` for each node that is needed. It may change whether that node is buffered.
  Users(const graph::Snapshot& snapshot, const Cuts& cuts,
        const std::function<void(int node, int user)>& visit = nullptr);

  int operator[](int node) const { return users_[node]; }

 private:
  std::vector<int> users_;
};

/// An anchor needs a buffer anyway. If several kernels would each do the same work on that, the buffer holds
/// the work's result instead.
void keep_shared_epilogues(const graph::Snapshot& snapshot, Cuts& cuts);

/// Finds the concatenations whose every part comes from a routine, and buffers those parts. Each can then be
/// stored in its place in the whole, which needs no kernel of its own.
std::map<int, Lodging> lodge_parts(const graph::Snapshot& snapshot, Cuts& cuts);

/// After a cut within a concatenation, a kernel reads some of its parts, so they need buffers of their own.
void evict_parts_of_cut_wholes(std::map<int, Lodging>& lodgings, const Users& users);

}  // namespace tensel::plan
