// Fits kernels to WGSL's rules for bindings and for barriers.
#pragma once

#include "core/target.h"
#include "ir/kernel.h"

namespace tensel::wgsl {

/// What a buffer is an array of.
struct Element {
  int bytes = 16;
  bool atomic = false;
  bool used = false;
};

/// On a buffer, or on workgroup memory.
bool is_atomic(ir::Op op);

/// For each buffer, the widest element that none of its accesses splits.
std::vector<Element> elements_of(const ir::Kernel& kernel);

/// A binding has one type, so every access becomes accesses of the buffer's element. None may be narrower
/// than a word.
ir::Kernel access_by_element(const ir::Kernel& kernel, const Target& target);

/// The `if`s, in order, that decide whether a barrier is reached, on a condition that WGSL takes to vary. A
/// whole workgroup reaches each barrier, so the condition is in fact the same for all of it.
std::vector<ir::Id> unproven_branches(const ir::Kernel& kernel);

}  // namespace tensel::wgsl
