// Runs of nodes that exporters write for one layer. The last node of a run is rewritten, and the rest then
// die.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "onnx/operator.h"

namespace tensel::onnx {
namespace {

class Matcher {
 public:
  explicit Matcher(const std::vector<Slot>& slots) : slots_(slots) {}

  void rewrite(Graph& graph) {
    for (Node& node : graph.nodes) {
      for (Graph& body : node.bodies) Matcher(slots_).rewrite(body);
      if (node.is("BatchNormalization")) fold_batch_norm(node);
      if (node.is("Mul")) match_gelu(node);
      if (node.is("Div")) match_layer_norm(node);
      if (node.is("MatMul")) match_attention(node);
      makers_[node.outputs[0]] = &node;
    }
  }

 private:
  /// The node that makes the slot, if it is of that type and the slot has no more readers than that.
  [[nodiscard]] const Node* made_by(int slot, std::string_view type, int readers = 1) const {
    const auto found = makers_.find(slot);
    const bool fits = slot != absent && found != makers_.end() && slots_[slot].readers <= readers;
    return fits && found->second->is(type) ? found->second : nullptr;
  }

  [[nodiscard]] const Array* constant(int slot) const {
    return slot == absent ? nullptr : slots_[slot].array();
  }

  [[nodiscard]] std::optional<double> number(int slot) const {
    const Array* array = constant(slot);
    return array != nullptr && array->shape.empty() ? std::optional(array->real(0)) : std::nullopt;
  }

  /// Whether the slot holds the value, as nearly as its type can.
  [[nodiscard]] bool equals(int slot, double value) const {
    return number(slot) && is_float(constant(slot)->dtype) &&
           constant(slot)->bits(0) == to_bits(value, constant(slot)->dtype);
  }

  /// For a commutative node with `value` on one side, the other.
  [[nodiscard]] int beside(const Node* node, double value) const {
    if (node == nullptr) return absent;
    if (equals(node->inputs[1], value)) return node->inputs[0];
    return equals(node->inputs[0], value) ? node->inputs[1] : absent;
  }

  static void replace(Node& node, const Operator& op, std::vector<int> inputs, Attributes attributes = {}) {
    node.label = fmt::format("{}{}", op.name, node.label.substr(node.label.find(' ')));
    node.op = &op;
    node.inputs = std::move(inputs);
    node.attributes = std::move(attributes);
  }

  static std::shared_ptr<const Attribute> attribute(Attribute value) {
    return std::make_shared<const Attribute>(std::move(value));
  }

  /// The convolution takes the four statistics as further inputs.
  void fold_batch_norm(Node& node) const {
    const Node* conv = made_by(node.inputs[0], "Conv");
    if (conv == nullptr || conv->inputs.size() > 3) return;
    std::vector<int> inputs{conv->inputs[0], conv->inputs[1], conv->input(2)};
    inputs.insert(inputs.end(), node.inputs.begin() + 1, node.inputs.end());
    if (!std::all_of(inputs.begin() + 1, inputs.end(),
                     [&](int slot) { return slot == absent || slots_[slot].is_fixed; }))
      return;
    node.attributes.insert(conv->attributes.begin(), conv->attributes.end());
    node.label = conv->label + " with " + node.label;
    node.op = conv->op;
    node.inputs = std::move(inputs);
  }

  /// x * 0.5 * (1 + erf(x / sqrt(2))), with the factors in any order.
  void match_gelu(Node& node) const {
    for (const int side : {0, 1}) {
      const Node* inner = made_by(node.inputs[side], "Mul");
      if (inner == nullptr) continue;
      std::array factors{inner->inputs[0], inner->inputs[1], node.inputs[1 - side]};
      std::ranges::sort(factors);
      do {
        const Node* erf = made_by(beside(made_by(factors[2], "Add"), 1), "Erf");
        if (erf == nullptr || !equals(factors[1], 0.5)) continue;
        const Node* quotient = made_by(erf->inputs[0], "Div");
        const int x = quotient != nullptr && equals(quotient->inputs[1], std::numbers::sqrt2)
                          ? quotient->inputs[0]
                          : beside(made_by(erf->inputs[0], "Mul"), 1 / std::numbers::sqrt2);
        if (x == factors[0]) return replace(node, *find_operator("Gelu"), {x});
      } while (std::ranges::next_permutation(factors).found);
    }
  }

  /// What the slot is the mean of, along the last axis and keeping it.
  [[nodiscard]] int averaged(int slot) const {
    const Node* mean = made_by(slot, "ReduceMean");
    if (mean == nullptr) return absent;
    const auto* keepdims = mean->attribute<i64>("keepdims");
    const auto* listed = mean->attribute<std::vector<i64>>("axes");
    const Array* given = constant(mean->input(1));
    const bool is_last = listed != nullptr ? *listed == std::vector<i64>{-1}
                                           : given != nullptr && given->size() == 1 && given->real(0) == -1;
    return is_last && (keepdims == nullptr || *keepdims != 0) ? mean->inputs[0] : absent;
  }

  /// d / sqrt(mean(d ^ 2) + epsilon), where d = x - mean(x).
  void match_layer_norm(Node& node) const {
    const Node* centred = made_by(node.inputs[0], "Sub", 2);
    const Node* root = made_by(node.inputs[1], "Sqrt");
    const Node* sum = root == nullptr ? nullptr : made_by(root->inputs[0], "Add");
    if (centred == nullptr || sum == nullptr || averaged(centred->inputs[1]) != centred->inputs[0]) return;
    const Node* power = made_by(averaged(sum->inputs[0]), "Pow");
    const std::optional<double> epsilon = number(sum->inputs[1]);
    if (power == nullptr || power->inputs[0] != node.inputs[0] || number(power->inputs[1]) != 2 || !epsilon)
      return;
    replace(node, *find_operator("LayerNormalization"), {centred->inputs[0]},
            {{"epsilon", attribute(*epsilon)}});
  }

  /// The factors and divisors that do not vary, taken off the parts of an attention.
  struct Scalings {
    std::vector<int> slots;
    /// For each: 0 for the queries, 1 for the keys, 2 for the scores.
    std::vector<i64> parts;
    std::vector<i64> divides;
  };

  int unscaled(int slot, i64 part, Scalings& scalings) const {
    const Node* quotient = made_by(slot, "Div");
    const Node* node = quotient != nullptr ? quotient : made_by(slot, "Mul");
    if (node == nullptr) return slot;
    const int side = quotient == nullptr && slots_[node->inputs[1]].varies ? 0 : 1;
    if (slots_[node->inputs[side]].varies) return slot;
    scalings.slots.push_back(node->inputs[side]);
    scalings.parts.push_back(part);
    scalings.divides.push_back(quotient != nullptr ? 1 : 0);
    return node->inputs[1 - side];
  }

  /// softmax(q @ k * scale + mask) @ v, perhaps with NaN weights made zero.
  void match_attention(Node& node) const {
    const Node* softmax = made_by(node.inputs[0], "Softmax");
    const Node* guard = made_by(node.inputs[0], "Where");
    if (guard != nullptr) {
      const Node* test = made_by(guard->inputs[0], "IsNaN");
      const Array* zero = constant(guard->inputs[1]);
      if (test != nullptr && test->inputs[0] == guard->inputs[2] && zero != nullptr && zero->size() == 1 &&
          zero->shape.size() <= 1 && zero->real(0) == 0) {
        softmax = made_by(guard->inputs[2], "Softmax", 2);
      }
    }
    if (softmax == nullptr) return;
    const Node* masked = made_by(softmax->inputs[0], "Add");
    for (const int side : {0, 1}) {
      Scalings scalings;
      const int scores = masked != nullptr ? masked->inputs[side] : softmax->inputs[0];
      const Node* product = made_by(unscaled(scores, 2, scalings), "MatMul");
      if (product == nullptr) continue;
      std::vector<int> inputs{unscaled(product->inputs[0], 0, scalings),
                              unscaled(product->inputs[1], 1, scalings), node.inputs[1],
                              masked != nullptr ? masked->inputs[1 - side] : absent};
      inputs.append_range(scalings.slots);
      Attributes attributes = softmax->attributes;
      attributes["parts"] = attribute(scalings.parts);
      attributes["divides"] = attribute(scalings.divides);
      attributes["guarded"] = attribute(i64{guard != nullptr});
      node.opset = softmax->opset;
      return replace(node, fused_attention(), std::move(inputs), std::move(attributes));
    }
  }

  const std::vector<Slot>& slots_;
  std::unordered_map<int, const Node*> makers_;
};

}  // namespace

void fuse_patterns(Network& network) { Matcher(network.slots).rewrite(network.graph); }

}  // namespace tensel::onnx
