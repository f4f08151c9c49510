// Constant folding and identities, applied as each instruction is built.
#pragma once

#include "ir/builder.h"

namespace tensel::ir {

/// An integer operation of two operands of that type. The bits past its width are not defined.
std::optional<u64> fold_constants(Op op, Type type, u64 a, u64 b);

/// A simpler value that equals the instruction's result, if there is one. Float arithmetic is left alone.
std::optional<Value> fold(Op op, Type type, std::span<const Value> operands);

}  // namespace tensel::ir
