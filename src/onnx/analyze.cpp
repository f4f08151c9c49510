// What each value depends on, who reads it, and when it dies.
#include <algorithm>
#include <set>

#include "onnx/network.h"
#include "onnx/operator.h"

namespace tensel::onnx {
namespace {

/// Drops dead nodes and outputs, last first. Gives the slots that the graph reads from around it.
std::set<int> prune(Graph& graph) {
  std::set<int> needed(graph.outputs.begin(), graph.outputs.end());
  std::vector<Node> kept;
  for (; !graph.nodes.empty(); graph.nodes.pop_back()) {
    Node& node = graph.nodes.back();
    for (int& output : node.outputs) {
      if (needed.erase(output) == 0) output = absent;
    }
    if (std::ranges::all_of(node.outputs, [](int output) { return output == absent; })) continue;
    std::set<int> read;
    for (Graph& body : node.bodies) read.merge(prune(body));
    node.captures.assign(read.begin(), read.end());
    read.insert(node.inputs.begin(), node.inputs.end());
    read.erase(absent);
    node.releases.clear();
    for (const int slot : read) {
      if (needed.insert(slot).second) node.releases.push_back(slot);
    }
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
  for (const int input : graph.inputs) needed.erase(input);
  // A loop's body runs again, so it releases only what is its own.
  for (Node& node : graph.nodes)
    std::erase_if(node.releases, [&](int slot) { return needed.contains(slot); });
  return needed;
}

void trace_dependence(Graph& graph, std::vector<Slot>& slots) {
  for (const int input : graph.inputs) slots[input].varies = true;
  for (Node& node : graph.nodes) {
    const Precision precision = node.op != nullptr ? node.op->precision : Precision::declared;
    node.is_fixed = node.bodies.empty();
    node.varies = !node.bodies.empty();
    for (int i = 0; i < length(node.inputs); ++i) {
      if (node.inputs[i] == absent) continue;
      Slot& slot = slots[node.inputs[i]];
      node.is_fixed &= slot.is_fixed;
      if (node.is("Shape") || node.is("Size") || (node.is("CastLike") && i == 1)) continue;
      node.varies |= slot.varies;
      ++slot.readers;
      slot.feeds_stored |= precision == Precision::stored;
      // Biases and masks follow the factors.
      slot.feeds_product |=
          precision == Precision::product && i < (node.op->name.ends_with("Attention") ? 3 : 2);
    }
    for (Graph& body : node.bodies) trace_dependence(body, slots);
    for (const int output : node.outputs) {
      if (output != absent) slots[output] = {.is_fixed = node.is_fixed, .varies = node.varies};
    }
  }
  for (const int output : graph.outputs) {
    ++slots[output].readers;
    slots[output].is_output = true;
  }
}

void mark_scores(const Graph& graph, std::vector<Slot>& slots) {
  const auto is_score = [&](int slot) { return slot != absent && slots[slot].feeds_softmax; };
  for (int i = length(graph.nodes) - 1; i >= 0; --i) {
    const Node& node = graph.nodes[i];
    for (const Graph& body : node.bodies) mark_scores(body, slots);
    const auto is = [&](std::string_view type) { return node.is(type); };
    const bool passes_on = (node.op != nullptr && node.op->precision == Precision::stored) ||
                           std::ranges::any_of(std::array{"Add", "Cast", "CastLike", "Clip", "Div", "Max",
                                                          "Min", "Mul", "Neg", "Sub", "Sum", "Tanh", "Where"},
                                               is);
    // Some models spell a softmax out, around Exp.
    if (is("Softmax") || is("LogSoftmax") || is("Exp") ||
        (passes_on && std::ranges::any_of(node.outputs, is_score))) {
      for (const int slot : node.inputs) {
        if (slot != absent) slots[slot].feeds_softmax = true;
      }
    }
  }
}

}  // namespace

void analyze(Network& network) {
  prune(network.graph);
  for (Slot& slot : network.slots) slot = {.constant = slot.constant, .is_fixed = slot.constant != nullptr};
  trace_dependence(network.graph, network.slots);
  mark_scores(network.graph, network.slots);
}

}  // namespace tensel::onnx
