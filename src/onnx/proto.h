// An ONNX file's messages, as far as running it needs them. Text and data point into the files' bytes.
#pragma once

#include "onnx/array.h"
#include "onnx/files.h"

namespace tensel::onnx {

/// Nodes, in the file and again once its functions are expanded.
inline constexpr int most_nodes = 250'000;
/// Names, attributes, tensors and other messages, counted likewise.
inline constexpr int most_parts = 4'000'000;
/// Graphs within graphs, and functions that call functions.
inline constexpr int most_depth = 32;

/// A value of a kind that Tensel lacks. It only matters if a node needs it.
struct Unsupported {
  /// Such as "bfloat16".
  std::string kind;
};

/// The attribute of that name in the call of the enclosing function.
struct Reference {
  std::string_view name;
};

struct GraphProto;

using Attribute =
    std::variant<Unsupported, Reference, i64, double, std::string_view, std::vector<i64>, std::vector<double>,
                 std::vector<std::string_view>, Array, std::shared_ptr<const GraphProto>>;
using Attributes = std::map<std::string_view, std::shared_ptr<const Attribute>>;

struct NodeProto {
  std::string_view name;
  std::string_view domain;
  std::string_view type;
  std::string_view overload;
  /// An empty name is one that is left out.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  Attributes attributes;
};

struct PortProto {
  std::string_view name;
  std::variant<Unsupported, DType> type = Unsupported{"no type"};
  std::optional<std::vector<Dimension>> shape;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  /// Each an Array, or Unsupported.
  Attributes initializers;
  std::vector<PortProto> inputs;
  std::vector<PortProto> outputs;
};

struct FunctionProto {
  /// The call that names it, with the formal inputs and outputs, and the attributes' defaults.
  NodeProto signature;
  std::vector<NodeProto> nodes;
  /// Of the standard operators; 0 if it is not given.
  i64 opset = 0;
};

struct ModelProto {
  GraphProto graph;
  std::vector<FunctionProto> functions;
  i64 opset = 0;
};

/// Throws ValueError for a damaged file, or one past the limits above.
ModelProto parse(Files& files);

/// For a value of ONNX's `TensorProto.DataType`.
std::variant<Unsupported, DType> element_type(i64 code);

}  // namespace tensel::onnx
