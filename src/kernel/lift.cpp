// The statements of a kernel's functions.
#include "kernel/lift.h"

#include <algorithm>
#include <unordered_map>

#include "core/fail.h"
#include "ir/element.h"
#include "kernel/flow.h"
#include "kernel/stubs.h"
#include "kernel/uniformity.h"

namespace tensel::kernel {
namespace {

// Functions that each call the next twice double the code at every level.
constexpr i64 most_steps = 1'000'000;
constexpr int most_instructions = 200'000;
constexpr int deepest_calls = 64;
// Each invocation has its own arrays, in memory that drivers keep small.
constexpr u64 most_array_words = 2048;

/// Says what is wrong. The lifter adds where.
[[noreturn]] void refuse(const std::string& reason) { throw ValueError(reason); }

class Lifter final : Flow::Host {
 public:
  Lifter(const Shader& shader, const Prelude& prelude, const Signature& signature, const Target& target)
      : shader_(shader),
        prelude_(prelude),
        signature_(signature),
        builder_(target),
        storage_(builder_, shader),
        start_{builder_.truth(true), {}},
        stubs_(builder_, prelude, signature, start_.cells) {}

  graph::Body run() {
    try {
      size_workgroup();
      for (const Statement& global : shader_.globals) declare(global, start_);
      call(shader_.functions.at(shader_.entry), {}, start_);
      if (const auto barrier = find_divergent_barrier(builder_.kernel(), stubs_.thread())) {
        line_ = barrier_lines_.at(*barrier);
        refuse(
            "some invocations of a workgroup may miss this barrier(); move it out of branches and loops that "
            "depend on the invocation, and before any such return");
      }
    } catch (const ValueError& error) {
      throw ValueError(prelude_.text.report(line_, error.what()));
    }
    return stubs_.finish(start_.cells);
  }

 private:
  void size_workgroup() {
    const auto [x, y, z] = shader_.workgroup;
    const i64 threads = i64{x} * y * z;
    if (threads > 1) require_tiled("a workgroup size");
    if (threads > builder_.target().max_invocations) {
      refuse(fmt::format("a workgroup of {} invocations is past this device's limit of {}", threads,
                         builder_.target().max_invocations));
    }
    builder_.kernel().name = "body";
    builder_.kernel().workgroup_size = static_cast<int>(threads);
  }

  void require_tiled(std::string_view what) const {
    if (!signature_.tiled) refuse(fmt::format("{} belongs to the tiled form; give the call `groups`", what));
  }

  void spend(i64 steps) override {
    steps_ += steps;
    if (steps_ > most_steps || length(builder_.kernel().code) > most_instructions) {
      refuse(fmt::format("with its functions inlined, the code is past the limit of {} operations",
                         most_instructions));
    }
  }

  const ShaderType& value_type(u32 id) const {
    const ShaderType& type = shader_.types.at(id);
    if (type.scalars.empty()) {
      refuse(
          fmt::format("a value must be made of at most {} numbers of 32 or 64 bits", Shader::most_scalars));
    }
    return type;
  }

  void define(u32 id, Values values) override {
    spend(length(values) / 4);
    values_[id] = std::move(values);
  }

  Values values_of(u32 id) override {
    const ShaderType& type = value_type(shader_.type_of.at(id));
    const auto constant = shader_.constants.find(id);
    if (constant == shader_.constants.end()) {
      if (!values_.contains(id)) refuse("specialization constants are not supported; use a uniform");
      return values_.at(id);
    }
    // Made anew for each use, because a value lasts only to the end of its region.
    Values values;
    for (const u64 bits : constant->second) {
      values.push_back(builder_.constant(ir::register_type(type.scalars.at(values.size())), bits));
    }
    spend(length(values) / 4);
    return values;
  }

  Arguments values_of(std::span<const u32> ids) {
    Arguments arguments;
    for (const u32 id : ids) arguments.push_back(values_of(id));
    return arguments;
  }

  /// A variable that a kernel cannot have is refused where it is used, which has a line.
  const Pointer& pointer(u32 id) {
    if (const auto found = pointers_.find(id); found != pointers_.end()) return found->second;
    refuse(refusals_.contains(id) ? refusals_.at(id) : "this kind of variable is not supported");
  }

  void declare(const Statement& variable, Path& path) {
    const u32 id = variable.words[1];
    const u32 type = shader_.types.at(variable.words[0]).parts[0];
    const auto space = static_cast<spv::StorageClass>(variable.words[2]);
    const std::string name = shader_.names.contains(id) ? shader_.names.at(id) : "";
    try {
      if (space == spv::StorageClassInput || space == spv::StorageClassWorkgroup) {
        require_tiled(name);
      } else if (space != spv::StorageClassFunction && space != spv::StorageClassPrivate) {
        refuse("a kernel cannot declare buffers, images or uniform blocks; use its inputs and uniforms");
      }
      spend(length(value_type(type).scalars) / 4);
      const Pointer declared = storage_.declare(type, space == spv::StorageClassWorkgroup, path.cells);
      if (declared.array.builder != nullptr &&
          builder_.definition(declared.array).immediate > most_array_words) {
        refuse(fmt::format("{} is past the limit of {} bytes for a local array", name, 4 * most_array_words));
      }
      if (i64{4} * builder_.kernel().shared_words > builder_.target().shared_bytes) {
        refuse(fmt::format("the shared variables are past this device's limit of {} bytes",
                           builder_.target().shared_bytes));
      }
      Values initial = variable.words.size() > 3 ? values_of(variable.words[3]) : Values();
      if (space == spv::StorageClassInput) {
        initial = stubs_.built_in(shader_.built_ins.at(id), shader_.workgroup);
        if (initial.empty()) refuse(name + " is not supported");
      }
      storage_.store(declared, initial, path.active, path.cells);
      pointers_[id] = declared;
    } catch (const ValueError& error) {
      // Unused or not, these would make the kernel too large for the device.
      if (space == spv::StorageClassWorkgroup && signature_.tiled) throw;
      refusals_[id] = error.what();
    }
  }

  Values call(const Function& function, const std::vector<DType>& result, Path& path) {
    if (std::ranges::contains(calls_, &function)) refuse(function.name + " calls itself, which GLSL forbids");
    if (length(calls_) == deepest_calls)
      refuse(fmt::format("calls nest past the limit of {}", deepest_calls));
    calls_.push_back(&function);
    Values values = Flow(builder_, *this, loops_, function).call(path, result);
    calls_.pop_back();
    return values;
  }

  Values call(std::span<const u32> words, Path& path) {
    const Function& function = shader_.functions.at(words[2]);
    const std::vector<DType>& result = shader_.types.at(words[0]).scalars;
    const std::span<const u32> arguments = words.subspan(3);
    if (const std::optional<Stub> stub = stub_named(function.name)) {
      Values scalars;
      for (const u32 argument : arguments) scalars.push_back(values_of(argument).front());
      const DType dtype =
          value_type(result.empty() && !arguments.empty() ? shader_.type_of[arguments.back()] : words[0])
              .scalars[0];
      return stubs_.call(*stub, scalars, dtype, path.active, path.cells);
    }
    for (int i = 0; i < length(arguments); ++i) {
      if (pointers_.contains(arguments[i]) || refusals_.contains(arguments[i])) {
        pointers_[function.parameters[i]] = Pointer(pointer(arguments[i]));
      } else {
        define(function.parameters[i], values_of(arguments[i]));
      }
    }
    return call(function, result, path);
  }

  /// Where the part that the indices lead to starts, among the scalars of the value `id`.
  int offset_in(u32 id, std::span<const u32> indices) const {
    int start = 0;
    u32 type = shader_.type_of[id];
    for (const u32 index : indices) {
      const auto [part, offset] = shader_.part_of(type, index);
      type = part;
      start += offset;
    }
    return start;
  }

  std::optional<Values> built_in(std::span<const u32> words, Path& path) {
    const auto op = static_cast<GLSLstd450>(words[3]);
    if (op != GLSLstd450Modf) return compute_built_in(op, value_type(words[0]), values_of(words.subspan(4)));
    const Values both = compute_built_in(op, value_type(words[0]), {values_of(words[4])}).value();
    const auto middle = both.begin() + length(both) / 2;
    storage_.store(pointer(words[5]), {middle, both.end()}, path.active, path.cells);
    return Values(both.begin(), middle);
  }

  /// Nothing if it is not supported.
  std::optional<Values> evaluate(const Statement& statement, Path& path) {
    const std::span<const u32> words = statement.words;
    switch (statement.op) {
      case spv::OpFunctionCall: return call(words, path);
      case spv::OpLoad: return storage_.load(pointer(words[2]), path.cells);
      case spv::OpExtInst: return built_in(words, path);
      case spv::OpUndef: {
        Values zeros;
        for (const DType dtype : value_type(words[0]).scalars)
          zeros.push_back(ir::element_constant(builder_, dtype, 0));
        return zeros;
      }
      case spv::OpCompositeExtract: {
        const Values whole = values_of(words[2]);
        const auto first = whole.begin() + offset_in(words[2], words.subspan(3));
        return Values(first, first + length(value_type(words[0]).scalars));
      }
      case spv::OpCompositeInsert: {
        Values whole = values_of(words[3]);
        std::ranges::copy(values_of(words[2]), whole.begin() + offset_in(words[3], words.subspan(4)));
        return whole;
      }
      case spv::OpVectorShuffle: {
        const Values both = compute(spv::OpCompositeConstruct, {}, values_of(words.subspan(2, 2))).value();
        Values chosen;
        for (const u32 index : words.subspan(4)) chosen.push_back(both.at(index));
        return chosen;
      }
      default: break;
    }
    // The ranges of instructions whose operands are all values.
    const bool is_arithmetic =
        (statement.op >= spv::OpVectorExtractDynamic && statement.op <= spv::OpTranspose) ||
        (statement.op >= spv::OpConvertFToU && statement.op <= spv::OpBitCount);
    if (!is_arithmetic) return std::nullopt;
    return compute(statement.op, value_type(words[0]), values_of(words.subspan(2)));
  }

  void execute(const Statement& statement, Path& path) override {
    if (statement.line < Text::first_prelude_line) line_ = statement.line;
    spend(1);
    const std::span<const u32> words = statement.words;
    switch (statement.op) {
      case spv::OpVariable: declare(statement, path); break;
      case spv::OpStore: {
        const Pointer& target = pointer(words[0]);
        storage_.store(target, values_of(words[1]), path.active, path.cells);
        break;
      }
      case spv::OpAccessChain: {
        Pointer part = pointer(words[2]);
        for (const u32 index : words.subspan(3)) part = storage_.part_of(part, values_of(index).front());
        pointers_[words[1]] = std::move(part);
        break;
      }
      case spv::OpControlBarrier:
        require_tiled("barrier()");
        builder_.when(path.active, [&] {
          barrier_lines_[length(builder_.kernel().code)] = line_;
          builder_.barrier();
        });
        break;
      // barrier() orders shared memory itself, and nothing else can be both written and read.
      case spv::OpMemoryBarrier: break;
      default:
        std::optional<Values> values = evaluate(statement, path);
        if (!values) {
          const bool is_atomic = statement.op >= spv::OpAtomicLoad && statement.op <= spv::OpAtomicXor;
          refuse(is_atomic ? "atomic functions are not supported"
                           : "this function is not supported in a kernel");
        }
        define(words[1], std::move(*values));
    }
  }

  const Shader& shader_;
  const Prelude& prelude_;
  const Signature& signature_;
  ir::Builder builder_;
  Storage storage_;
  Path start_;
  Stubs stubs_;
  LoopFacts loops_;
  /// By id. No function is active twice, so one table serves every call.
  std::unordered_map<u32, Values> values_;
  std::unordered_map<u32, Pointer> pointers_;
  std::map<u32, std::string> refusals_;
  std::vector<const Function*> calls_;
  std::map<ir::Id, int> barrier_lines_;
  /// The user's line that ran last.
  int line_ = 0;
  i64 steps_ = 0;
};

}  // namespace

graph::Body lift(const Shader& shader, const Prelude& prelude, const Signature& signature,
                 const Target& target) {
  graph::Body body = Lifter(shader, prelude, signature, target).run();
  const std::vector<ir::Instruction>& code = body.code.code;
  if (!target.float64 && std::ranges::contains(code, ir::Type::f64, &ir::Instruction::type))
    throw TypeError("kernel: it computes with double, and this device or browser has no float64; use float");
  return body;
}

}  // namespace tensel::kernel
