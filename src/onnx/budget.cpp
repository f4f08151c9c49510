// The limits on a walk, and the measure of what loading evaluates.
#include "onnx/budget.h"

#include <unordered_set>

#include "onnx/proto.h"
#include "tensor/nodes.h"

namespace tensel::onnx {
namespace {

// Loops are unrolled, so a walk can be far longer than its file.
constexpr i64 most_steps = 4 * i64{most_nodes};
// Each takes about a kilobyte.
constexpr i64 most_graph_nodes = 1'000'000;
// Beyond one for each byte of the files. Layers may share a table of a million positions.
constexpr i64 spare_read_elements = i64{1} << 26;
// Unpacking, scaling and repacking a weight takes a dozen nodes, and a weight may be one byte.
constexpr i64 loaded_elements_per_byte = 32;
// For masks and tables that are built from nothing.
constexpr i64 spare_loaded_elements = i64{1} << 24;

}  // namespace

Budget::Budget(i64 file_bytes, bool is_loading)
    : is_loading_(is_loading),
      nodes_before_(nodes_made()),
      most_read_(file_bytes + spare_read_elements),
      elements_left_to_load_(loaded_elements_per_byte * file_bytes + spare_loaded_elements) {}

void Budget::take_steps(i64 steps) {
  steps_ += steps;
  if (steps_ > most_steps) fail<ValueError>("its loops unroll past the limit of {} steps", most_steps);
}

void Budget::read(i64 elements) {
  read_ += elements;
  if (read_ > most_read_)
    fail<ValueError>("the model's shapes, indices and settings are past the limit of {} numbers", most_read_);
}

void Budget::check_graph() const {
  if (nodes_made() - nodes_before_ > most_graph_nodes)
    fail<ValueError>("the model unrolls past the limit of {} operations and views", most_graph_nodes);
}

void Budget::evaluate(std::span<const graph::NodePtr> nodes) {
  if (!is_loading_) return;
  std::vector<const graph::Node*> pending;
  std::unordered_set<const graph::Node*> seen;
  const auto add = [&](const graph::NodePtr& node) {
    if (!node->buffer && seen.insert(node.get()).second) pending.push_back(node.get());
  };
  for (const graph::NodePtr& node : nodes) add(node);
  while (!pending.empty()) {
    const graph::Node& node = *pending.back();
    pending.pop_back();
    elements_left_to_load_ -= element_count(node.shape);
    if (elements_left_to_load_ < 0) throw LeftForCall();
    for (const graph::NodePtr& input : node.inputs) add(input);
  }
}

void Budget::evaluate_unknown() const {
  if (is_loading_) throw LeftForCall();
}

}  // namespace tensel::onnx
