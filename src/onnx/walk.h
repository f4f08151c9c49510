// Going through a model's nodes, to build its results as lazy tensors.
#pragma once

#include <unordered_map>

#include "onnx/budget.h"
#include "onnx/network.h"
#include "onnx/value.h"

namespace tensel::onnx {

/// A model on its device, with what all of its walks share. The device's lock guards that.
struct Loaded {
  Loaded(Files sources, const LoadOptions& chosen);

  Files files;
  /// With the device filled in.
  LoadOptions options;
  ModelProto proto;
  Network network;
  /// By slot, the values that depend only on the file.
  std::vector<std::optional<Value>> fixed;
  /// What `Call::prepared` made, by node and key.
  std::map<std::pair<const Node*, int>, Value> prepared;
};

/// Thrown while tracing, by a node that needs the elements of a value that varies.
class NeedsData : public ValueError {
 public:
  using ValueError::ValueError;
};

class Walk {
 public:
  /// Holds the device's lock. While loading, it may throw LeftForCall.
  explicit Walk(Loaded& model, bool is_loading = false);
  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;
  ~Walk();

  /// The model's outputs. Throws one error for all the nodes that fail.
  Tensors run(const Tensors& inputs);
  /// Called with each node that ran and each of its results.
  std::function<void(const Node&, const Value&)> observer;

  // For `Call`.

  [[nodiscard]] Loaded& model() const { return model_; }
  Budget& budget() { return budget_; }
  Value& value(int slot);
  Values run(const Graph& graph, Values inputs);
  /// As it is stored.
  Tensor tensor(const Value& value);
  /// Comes before any reading from the device.
  void settle(bool varies);
  /// Gives the value its array, from the device if need be.
  void read(Value& value, bool varies);
  /// Has the tensor computed once, at the end of the walk, instead of by every kernel that uses it.
  void keep(const std::shared_ptr<graph::Node>& node);

 private:
  std::optional<Value>& place(int slot);
  void run(const Node& node);
  void compute_kept();

  Loaded& model_;
  const bool is_tracing_;
  /// The live values that are not fixed.
  std::unordered_map<int, std::optional<Value>> values_;
  std::vector<std::shared_ptr<graph::Node>> kept_;
  /// The large arrays that are on the device, by their bytes. Each holds its array, so no address is reused.
  std::map<std::tuple<const std::byte*, std::size_t, DType>, Value> uploaded_;
  i64 bytes_left_to_keep_;
  Budget budget_;
};

}  // namespace tensel::onnx
