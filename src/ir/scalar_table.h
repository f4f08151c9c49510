// The table of elementwise operations. Each row gives one its name, its typing and its meaning.
#pragma once

#include "ir/element.h"

namespace tensel::ir {

/// Which element types an operation takes, after its operands are promoted to one.
enum class Takes : std::uint8_t {
  anything,
  /// Anything but bool.
  numbers,
  integers,
  /// Integers and bool.
  bits,
  /// Anything; integers and bool are cast to float32.
  floats,
  /// Integers, cast to uint64.
  counters,
  /// Anything, cast to bool.
  truths,
};

/// An operation's operands, widened for arithmetic, and the element type that they had.
struct Operands {
  DType dtype = DType::float32;
  Value a;
  Value b;
};

struct ScalarOp {
  /// The Array API's name.
  std::string_view name;
  int arity = 1;
  Takes takes = Takes::anything;
  bool gives_bool = false;
  /// The result need not be wrapped or rounded to the element type.
  Value (*lower)(const Operands&) = nullptr;
  std::string_view summary;
};

std::span<const ScalarOp> scalar_ops();
/// Throws ValueError if there is no such row.
const ScalarOp& scalar_op(std::string_view name);

/// Applies a row to elements of type `dtype`.
Value apply(const ScalarOp& op, DType dtype, std::span<const Value> elements);

}  // namespace tensel::ir
