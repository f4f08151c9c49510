// Bounds on the time and the memory that one walk through a model takes on the host.
#pragma once

#include "graph/node.h"
#include "tensel/error.h"

namespace tensel::onnx {

/// Thrown while loading, in place of work on the device that the size of the files does not account for.
class LeftForCall : public std::exception {};

/// Each method throws ValueError past its limit.
class Budget {
 public:
  Budget(i64 file_bytes, bool is_loading);

  /// For the nodes of a graph, each time that it runs.
  void take_steps(i64 steps);
  /// For the names and numbers that the host goes through: inputs, attributes, shapes and indices.
  void read(i64 elements);
  /// One node of a model can make thousands of the graph's.
  void check_graph() const;

  /// Before the nodes are evaluated. While loading, throws LeftForCall if they are too much work.
  void evaluate(std::span<const graph::NodePtr> nodes);
  /// Before work whose size is not known. While loading, throws LeftForCall.
  void evaluate_unknown() const;

 private:
  bool is_loading_;
  i64 nodes_before_;
  i64 most_read_;
  i64 elements_left_to_load_;
  i64 steps_ = 0;
  i64 read_ = 0;
};

}  // namespace tensel::onnx
