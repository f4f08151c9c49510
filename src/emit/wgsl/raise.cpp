// One type for each binding, and the branches that WGSL's uniformity analysis would refuse.
#include "emit/wgsl/raise.h"

#include <algorithm>

#include "ir/passes.h"
#include "ir/uniformity.h"

namespace tensel::wgsl {
namespace {

using ir::Id;
using ir::Op;
using ir::Value;
using ir::Values;

/// The index of the element that holds a word of an access.
Value element_index(Value index, ir::BufferAccess access, Element element, int word) {
  const int per_access = access.bytes / element.bytes;
  const int offset = 4 * word / element.bytes;
  return index * per_access + offset;
}

Value load_word(ir::Builder& builder, const ir::Instruction& load, Element element, int word) {
  const Value index = element_index({&builder, load.slots[0]}, load.access(), element, word);
  return builder.load({load.access().buffer, element.bytes}, index)[word % (element.bytes / 4)];
}

void store_words(ir::Builder& builder, ir::BufferAccess access, Element element, const Values& operands) {
  const ir::BufferAccess part{access.buffer, element.bytes};
  const int words = element.bytes / 4;
  for (int word = 0; word < access.bytes / 4; word += words) {
    Values piece{element_index(operands[0], access, element, word)};
    piece.insert(piece.end(), operands.begin() + 1 + word, operands.begin() + 1 + word + words);
    builder.emit(element.atomic ? Op::atomic_store : Op::store, ir::Type::none, piece, part.encode());
  }
}

/// Calls `visit` with each instruction of one operation, and the regions around it from the outside in.
void each_with_regions(const ir::Kernel& kernel, Op wanted,
                       const std::function<void(const std::vector<Id>&)>& visit) {
  std::vector<Id> regions;
  for (Id id = 0; id < length(kernel.code); ++id) {
    const Op op = kernel.code[id].op;
    if (op == wanted) visit(regions);
    if (op == Op::begin_if || op == Op::begin_loop) regions.push_back(id);
    if (op == Op::end_if || op == Op::end_loop) regions.pop_back();
  }
}

/// The `if`s around a barrier, and those that leave a loop with one. The only `finish` that comes before a
/// barrier is that of a grid's spare workgroups, which WGSL sees to be uniform.
std::vector<Id> branches_over_barriers(const ir::Kernel& kernel) {
  const auto is_loop = [&](Id region) { return kernel.code[region].op == Op::begin_loop; };
  std::vector<bool> decides(kernel.code.size());
  each_with_regions(kernel, Op::barrier, [&](const std::vector<Id>& regions) {
    for (const Id region : regions) decides[region] = true;
  });
  each_with_regions(kernel, Op::leave, [&](const std::vector<Id>& regions) {
    const auto loop = std::find_if(regions.rbegin(), regions.rend(), is_loop);
    if (decides[*loop]) std::for_each(regions.rbegin(), loop, [&](Id region) { decides[region] = true; });
  });
  std::vector<Id> branches;
  for (Id id = 0; id < length(kernel.code); ++id) {
    if (decides[id] && !is_loop(id)) branches.push_back(id);
  }
  return branches;
}

}  // namespace

bool is_atomic(Op op) { return info(op).name.contains("atomic_"); }

std::vector<Element> elements_of(const ir::Kernel& kernel) {
  std::vector<Element> elements(kernel.buffers.size());
  for (const ir::Instruction& instruction : kernel.code) {
    if (!accesses_buffer(instruction.op)) continue;
    Element& element = elements[instruction.access().buffer];
    element = {std::min(element.bytes, instruction.access().bytes),
               element.atomic || is_atomic(instruction.op), true};
  }
  return elements;
}

ir::Kernel access_by_element(const ir::Kernel& kernel, const Target& target) {
  const std::vector<Element> elements = elements_of(kernel);
  const auto rule = [&](ir::Builder& builder, const ir::Instruction& instruction,
                        const Values& operands) -> std::optional<Value> {
    if (instruction.op == Op::word) {
      // A copy, because building moves the instructions.
      const ir::Instruction load = builder.definition(operands[0]);
      return load_word(builder, load, elements[load.access().buffer],
                       static_cast<int>(instruction.immediate));
    }
    if (instruction.op != Op::store) return std::nullopt;
    store_words(builder, instruction.access(), elements[instruction.access().buffer], operands);
    return Value{};
  };
  return remove_dead_code(ir::rewrite(kernel, target, rule));
}

std::vector<Id> unproven_branches(const ir::Kernel& kernel) {
  std::vector<Id> sources;
  for (Id id = 0; id < length(kernel.code); ++id) {
    const Op op = kernel.code[id].op;
    const bool rereads = op == Op::load && kernel.buffers[kernel.code[id].access().buffer].written;
    if (op == Op::local_id || op == Op::shared_load || is_atomic(op) || rereads) sources.push_back(id);
  }
  std::vector<Id> branches = branches_over_barriers(kernel);
  const std::vector<bool> varies = find_varying(kernel, std::move(sources), branches);
  std::erase_if(branches, [&](Id branch) { return !varies[kernel.code[branch].slots[0]]; });
  return branches;
}

}  // namespace tensel::wgsl
