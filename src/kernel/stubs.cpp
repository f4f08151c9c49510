// What the stubs mean.
#include "kernel/stubs.h"

#include <algorithm>

#include "core/containers.h"
#include "core/fail.h"
#include "core/shape.h"
#include "ir/element.h"
#include "ir/passes.h"

namespace tensel::kernel {
namespace {

using ir::Op;
using Kind = graph::Body::Leaf::Kind;

/// Also drops the locals that nothing reads: a loop makes one for each temporary of glslang's.
ir::Kernel prune(ir::Kernel kernel) {
  std::vector<ir::Instruction>& code = kernel.code;
  std::vector<std::vector<ir::Id>> sets(code.size());
  std::vector<ir::Id> work;
  for (ir::Id id = 0; id < length(code); ++id) {
    if (code[id].op == Op::set || code[id].op == Op::array_set) {
      sets[code[id].slots[0]].push_back(id);
    } else if (info(code[id].op).effect == ir::Effect::writes) {
      work.push_back(id);
    }
  }
  std::vector<bool> live(code.size());
  while (!work.empty()) {
    const ir::Id id = work.back();
    work.pop_back();
    if (live[id]) continue;
    live[id] = true;
    work.append_range(code[id].operands());
    work.append_range(sets[id]);
  }
  for (ir::Id id = 0; id < length(code); ++id) {
    if (!live[id]) code[id] = {};
  }
  return remove_dead_code(std::move(kernel));
}

bool is_pointwise(const graph::Body& body) {
  const std::vector<ir::Instruction>& code = body.code.code;
  // For each list, its length.
  std::vector<int> lengths(code.size());
  const auto is_parameter = [&](ir::Id id) { return code[id].op == Op::parameter; };
  for (ir::Id id = 0; id < length(code); ++id) {
    const ir::Instruction& instruction = code[id];
    if (instruction.op == Op::append) {
      const auto [list, last] = std::pair(instruction.slots[0], instruction.slots[1]);
      const graph::Body::Leaf next{Kind::coordinate, lengths[list], 0};
      if (!is_parameter(last) || body.leaves[code[last].immediate] != next) return false;
      lengths[id] = lengths[list] + 1;
    } else if (std::ranges::any_of(instruction.operands(), is_parameter)) {
      return false;
    }
  }
  return body.block && element_count(*body.block) == 1;
}

}  // namespace

Stubs::Stubs(ir::Builder& builder, const Prelude& prelude, const Signature& signature, Cells& cells)
    : builder_(builder), prelude_(prelude), signature_(signature) {
  for (const Source& source : signature.sources) {
    inputs_.push_back(inputs_.back() + (source.held ? static_cast<int>(element_count(*source.held)) : 1));
  }
  body_.outputs = length(signature.outputs);
  if (signature.tiled) return;
  body_.block = prelude.block;
  lanes_ = static_cast<int>(element_count(prelude.block));
  for (const DType dtype : signature.outputs) {
    cells.insert(cells.end(), lanes_, ir::element_constant(builder, dtype, 0).id);
  }
}

Value Stubs::leaf(Kind kind, int axis, int input) {
  return builder_.emit(Op::parameter, ir::Type::u32, {}, find_or_add(body_.leaves, {kind, axis, input}));
}

Value Stubs::list(std::span<const Value> coordinates) {
  Value list = builder_.word(0);
  for (const Value coordinate : coordinates) list = apply(Op::append, list, coordinate);
  return list;
}

Value Stubs::read(int source, std::span<const Value> coordinates) {
  const auto& [dtype, rank, held, stretched] = signature_.sources[source];
  const ir::Type type = ir::register_type(dtype);
  if (!held) return builder_.emit(Op::read, type, {list(coordinates)}, inputs_[source]);
  Value result = builder_.constant(type, 0);
  Value inside = builder_.truth(true);
  Value flat = builder_.word(0);
  for (int axis = 0; axis < rank; ++axis) {
    const Value extent = builder_.word(held->at(axis));
    inside = inside & (coordinates[axis] < extent);
    flat = flat * extent + coordinates[axis];
  }
  for (int i = 0; i < inputs_[source + 1] - inputs_[source]; ++i) {
    if (flat.constant().value_or(i) != static_cast<u64>(i)) continue;
    result =
        select(inside & (flat == i), builder_.emit(Op::read, type, {list({})}, inputs_[source] + i), result);
  }
  return result;
}

Values Stubs::call(Stub stub, const Values& arguments, DType dtype, Value active, Cells& cells) {
  // Only the prelude calls stubs, unless the user's macros paste a reserved name together.
  const auto require = [](bool holds) {
    if (!holds) throw ValueError("names that start with tensel_ are reserved");
  };
  const auto number = [&](int i, int limit) {
    require(i < length(arguments) && arguments[i].constant().value_or(limit) < static_cast<u64>(limit));
    return static_cast<int>(*arguments[i].constant());
  };
  switch (stub) {
    case Stub::coordinate:
      require(!signature_.tiled);
      return {leaf(Kind::coordinate, number(0, signature_.rank))};
    case Stub::output_extent: return {leaf(Kind::output_extent, number(0, signature_.rank))};
    case Stub::input_extent: {
      const int source = number(0, length(signature_.sources));
      const std::optional<Shape>& held = signature_.sources[source].held;
      const int axis = number(1, signature_.sources[source].rank);
      return {held ? builder_.word(held->at(axis)) : leaf(Kind::input_extent, axis, inputs_[source])};
    }
    case Stub::read: {
      const int source = number(0, length(signature_.sources));
      require(length(arguments) == 1 + signature_.sources[source].rank);
      return {
          ir::cast(read(source, std::span(arguments).subspan(1)), signature_.sources[source].dtype, dtype)};
    }
    case Stub::write: {
      const int output = number(0, body_.outputs);
      require(length(arguments) == 2 + (signature_.tiled ? signature_.rank : 1));
      const Value element = ir::cast(arguments.back(), dtype, signature_.outputs[output]);
      if (!signature_.tiled) {
        cells[output * lanes_ + number(1, lanes_)] = element.id;
        return {};
      }
      const Value coordinates = list(std::span(arguments).subspan(1, signature_.rank));
      builder_.when(active,
                    [&] { builder_.emit(Op::write, ir::Type::none, {coordinates, element}, output); });
      return {};
    }
    case Stub::refuse: throw ValueError(prelude_.refusals[number(0, length(prelude_.refusals))]);
  }
  unreachable();
}

Values Stubs::built_in(spv::BuiltIn name, const std::array<u32, 3>& workgroup) {
  Value rest = leaf(Kind::thread, 0);
  if (name == spv::BuiltInLocalInvocationIndex) return {rest};
  Values parts;
  for (int axis = 0; axis < 3; ++axis) {
    const Value size = builder_.word(workgroup.at(axis));
    const Value local = rest - rest / size * size;
    rest = rest / size;
    if (name == spv::BuiltInLocalInvocationId) parts.push_back(local);
    if (name == spv::BuiltInWorkgroupId) parts.push_back(leaf(Kind::group, axis));
    if (name == spv::BuiltInGlobalInvocationId) parts.push_back(leaf(Kind::group, axis) * size + local);
    if (name == spv::BuiltInNumWorkgroups) parts.push_back(leaf(Kind::group_count, axis));
  }
  return parts;
}

u64 Stubs::thread() { return find_or_add(body_.leaves, {Kind::thread, 0, 0}); }

graph::Body Stubs::finish(const Cells& cells) {
  for (int i = 0; i < body_.outputs * lanes_; ++i) {
    builder_.emit(Op::write, ir::Type::none, {list({}), {&builder_, cells[i]}}, i / lanes_);
  }
  builder_.kernel().parameter_words = length(body_.leaves);
  body_.code = *ir::ValidKernel(prune(std::move(builder_.kernel())), "the lifter");
  body_.reads.resize(inputs_.back());
  for (const ir::Instruction& instruction : body_.code.code) {
    if (instruction.op == Op::read) ++body_.reads[instruction.immediate];
    body_.loops = body_.loops || instruction.op == Op::begin_loop;
  }
  body_.pointwise = is_pointwise(body_);
  Digester digester;
  digester << digest_of(body_.code) << body_.block.value_or(Shape{-1}) << body_.outputs << body_.reads.size();
  for (const auto& [kind, axis, input] : body_.leaves) digester << kind << axis << input;
  body_.digest = digester.digest();
  return std::move(body_);
}

}  // namespace tensel::kernel
