// Variation within a workgroup, as reachability in a graph of dependences.
#include "ir/uniformity.h"

#include <algorithm>

namespace tensel::ir {

std::vector<bool> find_varying(const Kernel& kernel, std::vector<Id> sources, std::span<const Id> agreed) {
  const std::vector<Instruction>& code = kernel.code;
  std::vector<std::vector<Id>> dependants(code.size());
  std::vector<Id> regions;
  for (Id id = 0; id < length(code); ++id) {
    const Op op = code[id].op;
    for (const Id operand : code[id].operands()) dependants[operand].push_back(id);
    if (op == Op::set || op == Op::array_set) dependants[id].push_back(code[id].slots[0]);
    if (!regions.empty() && info(op).effect == Effect::writes) dependants[regions.back()].push_back(id);
    if (op == Op::leave) {
      const auto is_loop = [&](Id region) { return code[region].op == Op::begin_loop; };
      dependants[id].push_back(*std::find_if(regions.rbegin(), regions.rend(), is_loop));
    }
    if (op == Op::begin_if || op == Op::begin_loop) regions.push_back(id);
    if (op == Op::end_if || op == Op::end_loop) regions.pop_back();
  }
  std::vector<bool> varies(code.size());
  std::vector<bool> settled(code.size());
  for (const Id id : agreed) settled[id] = true;
  while (!sources.empty()) {
    const Id id = sources.back();
    sources.pop_back();
    if (varies[id] || settled[id]) continue;
    varies[id] = true;
    sources.insert(sources.end(), dependants[id].begin(), dependants[id].end());
  }
  return varies;
}

}  // namespace tensel::ir
