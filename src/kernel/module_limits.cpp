// Measures a module's types and calls as if they were written out.
#include "kernel/module_limits.h"

#include <algorithm>
#include <map>
#include <spirv/unified1/spirv.hpp11>
#include <utility>

#include "core/fail.h"

namespace tensel::kernel::external {
namespace {

// Real shaders nest less than ten deep, and expand to well under a million instructions.
constexpr int deepest_nesting = 64;
constexpr i64 most_type_parts = i64{1} << 20;
constexpr i64 most_inlined_instructions = i64{1} << 24;

/// Things that hold others by id: types, or functions.
class Nesting {
 public:
  Nesting(std::string_view kind, std::string_view unit, i64 most) : kind_(kind), unit_(unit), most_(most) {}

  void add(u32 id, std::span<const u32> parts = {}) {
    Item& item = items_[id];
    ++item.size;
    item.parts.append_range(parts);
  }

  void check() {
    for (auto& [id, item] : items_) measure(item, 1);
  }

 private:
  struct Item {
    i64 size = 0;
    int height = 1;
    /// Those that are not yet counted in the size. A cycle, which the validator refuses, finds none left.
    std::vector<u32> parts;
  };

  void measure(Item& item, int depth) {
    check_depth(depth);
    for (const u32 id : std::exchange(item.parts, {})) {
      const auto part = items_.find(id);
      if (part == items_.end()) continue;
      measure(part->second, depth + 1);
      item.size += part->second.size;
      item.height = std::max(item.height, part->second.height + 1);
      check_depth(item.height);
      if (item.size > most_) {
        fail<ValueError>("SpirvModule: written out, the module's {} are past the limit of {} {}", kind_,
                         most_, unit_);
      }
    }
  }

  void check_depth(int depth) const {
    if (depth > deepest_nesting)
      fail<ValueError>("SpirvModule: the module's {} nest past the limit of {}", kind_, deepest_nesting);
  }

  std::string_view kind_;
  std::string_view unit_;
  i64 most_;
  std::map<u32, Item> items_;
};

}  // namespace

void check_limits(const Words& module) {
  using enum spv::Op;
  Nesting types("types", "parts", most_type_parts);
  Nesting calls("calls", "instructions", most_inlined_instructions);
  u32 function = 0;
  for (const std::span<const u32> words : instructions_of(module)) {
    const auto op = static_cast<spv::Op>(words[0] & spv::OpCodeMask);
    if (words.size() < 3) continue;
    if (op == OpTypeStruct) types.add(words[1], words.subspan(2));
    if (op == OpTypeArray || op == OpTypeRuntimeArray) types.add(words[1], words.subspan(2, 1));
    if (op == OpTypePointer) types.add(words[1], words.subspan(3));
    if (op == OpTypeInt || op == OpTypeFloat || op == OpTypeVector || op == OpTypeMatrix) types.add(words[1]);
    if (op == OpFunction) function = words[2];
    calls.add(function, words.subspan(3, op == OpFunctionCall && words.size() > 3 ? 1 : 0));
  }
  types.check();
  calls.check();
}

}  // namespace tensel::kernel::external
