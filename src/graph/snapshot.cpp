// Ordering and hashing of graphs.
#include "graph/snapshot.h"

#include <unordered_map>

#include "index/placement.h"

namespace tensel::graph {
namespace {

struct RecipeDigester {
  Digester& digester;

  void operator()(const Stored& /*recipe*/) const {}
  void operator()(const Constant& /*recipe*/) const {}
  void operator()(const Convert& /*recipe*/) const {}
  void operator()(const Select& /*recipe*/) const {}
  void operator()(const Argument& argument) const { digester << argument.position << argument.is_scalar; }
  void operator()(const Map& map) const { digester << map.op - ir::scalar_ops().data(); }
  void operator()(const Reindex& reindex) const { digester << reindex.view; }
  void operator()(const Iota& iota) const { digester << iota.axis; }
  void operator()(const Bitcast& /*recipe*/) const {}
  void operator()(const Gather& gather) const { digester << gather.axis; }
  void operator()(const Overlay& overlay) const { digester << overlay.view; }
  void operator()(const Check& check) const { digester << check.message; }
  void operator()(const Reduce& reduce) const { digester << reduce.combine << reduce.axes; }
  void operator()(const Routine& routine) const {
    routine.family->digest(digester << routine.family->name() << routine.numbers);
  }
  void operator()(const Scan& scan) const {
    digester << scan.combine << scan.axis << scan.exclusive << scan.reverse;
  }
  void operator()(const BoxBlur& blur) const { digester << blur.radius.value_or(-1) << blur.alpha; }
  void operator()(const Kernel& kernel) const {
    digester << kernel.body->digest << kernel.output << kernel.groups;
  }
};

}  // namespace

Snapshot::Snapshot(std::span<const NodePtr> nodes) {
  std::unordered_map<const Node*, int> positions;
  std::vector<Entry> path;
  const auto visit = [&](const NodePtr& node, std::vector<int>& consumer) {
    if (const auto found = positions.find(node.get()); found != positions.end()) {
      consumer.push_back(found->second);
    } else {
      Entry& entry = path.emplace_back();
      entry.node = node;
      entry.recipe = node->recipe;
    }
  };
  for (const NodePtr& root : nodes) {
    visit(root, roots);
    while (!path.empty()) {
      Entry& entry = path.back();
      if (entry.inputs.size() < entry.node->inputs.size()) {
        visit(entry.node->inputs[entry.inputs.size()], entry.inputs);
        continue;
      }
      positions.emplace(entry.node.get(), length(entries));
      entries.push_back(std::move(entry));
      path.pop_back();
      (path.empty() ? roots : path.back().inputs).push_back(length(entries) - 1);
    }
  }
}

Digest Snapshot::structure() const {
  Digester digester;
  digester << roots;
  for (const Entry& entry : entries) {
    digester << entry.node->dtype << entry.node->shape << entry.node->layout << entry.inputs
             << entry.recipe.index();
    std::visit(RecipeDigester{digester}, entry.recipe);
  }
  return digester.digest();
}

}  // namespace tensel::graph
