// Barriers that only some invocations of a workgroup reach.
#include "kernel/uniformity.h"

#include "ir/uniformity.h"

namespace tensel::kernel {

using ir::Id;
using ir::Op;

std::optional<Id> find_divergent_barrier(const ir::Kernel& kernel, u64 thread) {
  const std::vector<ir::Instruction>& code = kernel.code;
  std::vector<Id> sources;
  for (Id id = 0; id < length(code); ++id) {
    if (code[id].op == Op::parameter && code[id].immediate == thread) sources.push_back(id);
  }
  const std::vector<bool> varies = find_varying(kernel, std::move(sources));
  for (Id id = 0; id < length(code); ++id) {
    if (code[id].op == Op::barrier && varies[id]) return id;
  }
  return std::nullopt;
}

}  // namespace tensel::kernel
