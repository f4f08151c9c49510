// The table of ONNX operators. Each file in operators/ has the rows of one kind.
#pragma once

#include "onnx/network.h"
#include "onnx/value.h"

namespace tensel::onnx {

class Call;

/// How an operator sees floats that are float16, by the model's choice or by `precision`.
enum class Precision : std::uint8_t {
  /// In the model's types.
  declared,
  /// As float32, with the results rounded once: it has several steps.
  wide,
  /// As they are stored: it only moves, picks or averages them.
  stored,
  /// As float16 if `precision` asks for that: it is a matrix product or a convolution.
  product,
};

/// An operator's outputs in order. It may leave off last ones that are not wanted.
struct Results {
  // NOLINTBEGIN(google-explicit-constructor): operators return any of these
  Results(const Tensor& tensor) : values{tensor} {}
  Results(Array array) : values{std::move(array)} {}
  Results(Values all) : values(std::move(all)) {}
  // NOLINTEND(google-explicit-constructor)

  Values values;
};

struct Operator {
  std::string_view name;
  /// "inputs [-> outputs] [| attributes]", over all of its opsets. A name that ends in ? is optional, and one
  /// in * repeats. `attribute=a,b` lists the values that are supported, and `attribute=type` stands for
  /// Tensel's element types. A node that has anything more is refused.
  std::string_view signature;
  Precision precision = Precision::declared;
  Results (*run)(Call&) = nullptr;
};

using Operators = std::span<const Operator>;

Operators activation_operators();
Operators arithmetic_operators();
Operators attention_operators();
Operators control_operators();
Operators convolution_operators();
Operators creation_operators();
Operators detection_operators();
Operators indexing_operators();
Operators normalization_operators();
Operators product_operators();
Operators quantization_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resampling_operators();
Operators shape_operators();

/// For `fuse_patterns`; no file can name it.
const Operator& fused_attention();

/// Null if there is none.
const Operator* find_operator(std::string_view name);

/// Why the node does not fit its operator's signature; empty if it does.
std::string refusal_of(const Node& node);

}  // namespace tensel::onnx
