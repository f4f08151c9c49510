// What an operator sees of its node: inputs by position, attributes by name.
#pragma once

#include "onnx/operator.h"
#include "ops/axes.h"
#include "tensel/tensel.h"

namespace tensel::onnx {

class Walk;

/// Its methods throw ValueError for what is missing or of the wrong kind.
class Call {
 public:
  Call(Walk& walk, const Node& node) : walk_(walk), node_(node) {}

  /// Runs the node's operator, and gives the results the types that they are stored in.
  Values run();

  [[nodiscard]] i64 opset() const { return node_.opset; }
  [[nodiscard]] Device device() const;
  [[nodiscard]] int input_count() const { return length(node_.inputs); }
  [[nodiscard]] int output_count() const { return length(node_.outputs); }
  [[nodiscard]] bool has(int input) const { return node_.input(input) != absent; }
  [[nodiscard]] bool wants(int output) const {
    return output < output_count() && node_.outputs[output] != absent;
  }

  // Inputs.

  [[nodiscard]] Value& value(int input) const;
  [[nodiscard]] const Shape& shape(int input = 0) const { return value(input).shape(); }
  [[nodiscard]] int rank(int input = 0) const { return length(shape(input)); }
  /// The shape, which must have that rank.
  [[nodiscard]] const Shape& shape(int input, int least_rank, int most_rank) const;
  [[nodiscard]] DType dtype(int input = 0) const { return value(input).dtype(); }
  /// In the operator's `Precision`.
  Tensor operator[](int input);
  /// The same in the model's type, or in float32 for float16.
  Tensor wide(int input);
  Tensors tensors();
  /// For a value that is not an input, in the model's type.
  [[nodiscard]] Tensor tensor(const Value& value) const;
  /// In the type that a matrix product is to take it in.
  [[nodiscard]] Tensor narrowed(const Tensor& x) const;
  /// What `make` gives. If `inputs` depend only on the file, it is computed once for the model, under `key`.
  Tensor prepared(int key, std::initializer_list<int> inputs, const std::function<Tensor()>& make);

  // Inputs on the host. One that varies makes each call of the model wait for it.

  /// Whether every input is a small array that the host has already.
  [[nodiscard]] bool on_host() const;
  const Array& host(int input);
  std::vector<i64> integers(int input);
  std::vector<double> reals(int input);
  i64 integer(int input);
  double real(int input);
  /// The input's only element, if the host has it already.
  [[nodiscard]] std::optional<double> known_number(int input) const;

  // Attributes. One without a default is required.

  [[nodiscard]] bool has(std::string_view name) const { return node_.attributes.contains(name); }
  [[nodiscard]] i64 integer(std::string_view name, std::optional<i64> otherwise = {}) const;
  [[nodiscard]] bool flag(std::string_view name, bool otherwise = false) const {
    return integer(name, otherwise) != 0;
  }
  [[nodiscard]] double real(std::string_view name, std::optional<double> otherwise = {}) const;
  [[nodiscard]] std::string_view text(std::string_view name,
                                      std::optional<std::string_view> otherwise = {}) const;
  [[nodiscard]] std::vector<i64> integers(std::string_view name) const;
  /// `count` of them, each at least `least`, which is their default unless another is given.
  [[nodiscard]] std::vector<i64> extents(std::string_view name, int count, i64 least,
                                         std::optional<i64> otherwise = {}) const;
  [[nodiscard]] std::vector<double> reals(std::string_view name) const;
  [[nodiscard]] std::vector<std::string_view> texts(std::string_view name) const;
  [[nodiscard]] Array array(std::string_view name) const;
  [[nodiscard]] DType type(std::string_view name, std::optional<DType> otherwise = {}) const;
  /// The attribute "axis", for the first input.
  [[nodiscard]] int axis(std::optional<i64> otherwise) const;
  /// A list that old opsets have as an attribute and new ones as an input.
  std::optional<std::vector<i64>> integers(std::string_view name, int input);

  /// Runs one of the node's graphs, which are in the order of their attributes' names.
  Values run(int body, Values inputs);
  /// Whether the only element of a value that a graph gave is true.
  bool is_true(Value& value);
  /// For an operator that needs the elements of a tensor of its own making, or makes a shape from them.
  void needs_data();

 private:
  template <class T>
  T attribute(std::string_view name, std::optional<T> otherwise, std::string_view kind) const;
  [[nodiscard]] Precision precision() const;
  [[nodiscard]] bool gives_scores() const;
  [[nodiscard]] bool is_fixed(int input) const;
  Tensor stored(int input);
  Tensor once(std::pair<const Node*, int> key, std::initializer_list<int> inputs,
              const std::function<Tensor()>& make);
  void store(Value& result, const Slot& slot) const;

  Walk& walk_;
  const Node& node_;
  bool is_preparing_ = false;
};

int checked_axis(i64 axis, int rank);
std::vector<int> checked_axes(const std::vector<i64>& axes, int rank);

/// A view in which the elements of a vector run along `axis` of a tensor of that rank.
Tensor along(const Tensor& vector, int axis, int rank);

}  // namespace tensel::onnx
