// A model as it is run: functions expanded, names resolved to slots, and each node tied to its operator.
#pragma once

#include "onnx/proto.h"

namespace tensel::onnx {

struct Operator;
struct Graph;

/// The slot of an input or an output that is left out, or of an output that nothing uses.
inline constexpr int absent = -1;

struct Node {
  /// Such as "Conv 'stem'".
  std::string label;
  /// Null if the node is refused.
  const Operator* op = nullptr;
  std::string refusal;
  i64 opset = 0;
  std::vector<int> inputs;
  std::vector<int> outputs;
  Attributes attributes;
  /// Its graph attributes, in the order of their names.
  std::vector<Graph> bodies;
  /// The slots around it that its bodies read.
  std::vector<int> captures;
  /// The slots that no later node reads.
  std::vector<int> releases;
  /// Its inputs, its outputs and the elements of its attributes: what it takes to read it once.
  i64 parts = 0;
  /// As for its outputs' slots.
  bool is_fixed = false;
  bool varies = false;

  [[nodiscard]] bool is(std::string_view type) const;
  [[nodiscard]] int input(int i) const { return i < length(inputs) ? inputs[i] : absent; }
  /// Null if it is missing or of another kind.
  template <class T>
  [[nodiscard]] const T* attribute(std::string_view name) const {
    const auto found = attributes.find(name);
    return found == attributes.end() ? nullptr : std::get_if<T>(found->second.get());
  }
};

struct Graph {
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Node> nodes;
};

/// The place of one value. Slots are numbered across all of a model's graphs.
struct Slot {
  /// An Array or Unsupported, where the file gives the value.
  std::shared_ptr<const Attribute> constant;
  /// It depends only on the file.
  bool is_fixed = false;
  /// It depends on the elements of the inputs, not only on their shapes.
  bool varies = false;
  /// How often its elements are read. An output of a graph counts as a reading.
  int readers = 0;
  bool is_output = false;
  /// Whether one of its readers has that `Precision`.
  bool feeds_stored = false;
  bool feeds_product = false;
  /// It reaches a softmax by steps that keep its size, so a mask such as -1e9 may be part of it.
  bool feeds_softmax = false;

  [[nodiscard]] const Array* array() const { return constant ? std::get_if<Array>(constant.get()) : nullptr; }
};

struct Network {
  Graph graph;
  std::vector<Slot> slots;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// Throws ValueError if the model is inconsistent, or lists everything in it that the device cannot run.
Network make_network(const ModelProto& model, const Device& device);

// The steps of that, after the names are resolved.

/// Drops the nodes that no output needs, and fills in what is known of the slots and the nodes.
void analyze(Network& network);
/// Replaces runs of nodes with one that computes the same faster. Needs `analyze` before and after.
void fuse_patterns(Network& network);

/// A longer list would help nobody, and each line may quote the file.
inline constexpr int most_problems = 100;

/// Throws ValueError with one line for each of the problems, if there are any.
void refuse_if_any(std::string_view heading, const std::vector<std::string>& problems);

}  // namespace tensel::onnx
