// Prints a kernel as SPIR-V.
#include "emit/spirv/emit.h"

#include <spirv/unified1/GLSL.std.450.h>

#include <bit>

#include "core/fail.h"
#include "emit/spirv/module.h"
#include "emit/spirv/workgroup.h"
#include "ir/passes.h"

namespace tensel::spirv {
namespace {

using ir::Op;
using ir::Type;

/// The opcode of an operation that is one instruction on the same operands, by its first operand's type.
struct Opcodes {
  spv::Op integer = spv::OpNop;
  spv::Op real = spv::OpNop;
  spv::Op boolean = spv::OpNop;
};

Opcodes opcodes_of(Op op) {
  switch (op) {
    case Op::add: return {spv::OpIAdd, spv::OpFAdd};
    case Op::sub: return {spv::OpISub, spv::OpFSub};
    case Op::mul: return {spv::OpIMul, spv::OpFMul};
    case Op::udiv: return {spv::OpUDiv};
    case Op::shl: return {spv::OpShiftLeftLogical};
    case Op::shr: return {spv::OpShiftRightLogical};
    case Op::sar: return {spv::OpShiftRightArithmetic};
    case Op::bit_and: return {spv::OpBitwiseAnd, {}, spv::OpLogicalAnd};
    case Op::bit_or: return {spv::OpBitwiseOr, {}, spv::OpLogicalOr};
    case Op::bit_xor: return {spv::OpBitwiseXor, {}, spv::OpLogicalNotEqual};
    case Op::bit_not: return {spv::OpNot, {}, spv::OpLogicalNot};
    case Op::neg: return {{}, spv::OpFNegate};
    case Op::fdiv: return {{}, spv::OpFDiv};
    case Op::equal: return {spv::OpIEqual, spv::OpFOrdEqual};
    case Op::not_equal: return {spv::OpINotEqual, spv::OpFUnordNotEqual};
    case Op::less: return {spv::OpULessThan, spv::OpFOrdLessThan};
    case Op::less_equal: return {spv::OpULessThanEqual, spv::OpFOrdLessThanEqual};
    case Op::signed_less: return {spv::OpSLessThan};
    case Op::select: return {{}, {}, spv::OpSelect};
    case Op::from_unsigned: return {spv::OpConvertUToF};
    case Op::from_signed: return {spv::OpConvertSToF};
    case Op::to_unsigned: return {{}, spv::OpConvertFToU};
    case Op::to_signed: return {{}, spv::OpConvertFToS};

    case Op::bitcast: return {spv::OpBitcast, spv::OpBitcast};
    case Op::get: return {spv::OpLoad, spv::OpLoad, spv::OpLoad};
    default: return {};
  }
}

GLSLstd450 extended_instruction_of(Op op) {
  switch (op) {
    case Op::umin: return GLSLstd450UMin;
    case Op::smin: return GLSLstd450SMin;
    case Op::smax: return GLSLstd450SMax;
    case Op::find_msb: return GLSLstd450FindUMsb;
    case Op::fma: return GLSLstd450Fma;
    case Op::fabs: return GLSLstd450FAbs;
    case Op::floor: return GLSLstd450Floor;
    case Op::ceil: return GLSLstd450Ceil;
    case Op::trunc: return GLSLstd450Trunc;
    case Op::round_even: return GLSLstd450RoundEven;
    case Op::sqrt: return GLSLstd450Sqrt;
    default: return GLSLstd450Bad;
  }
}

class Printer {
 public:
  Printer(const ir::Kernel& kernel, const Target& target) : kernel_(kernel), target_(target) {}

  Words run() {
    const u32 nothing = module_.type(spv::OpTypeVoid);
    const u32 signature = module_.type(spv::OpTypeFunction, {nothing});
    const u32 main = module_.compute(Module::locals, spv::OpFunction, nothing, {0, signature});
    module_.add(Module::names, spv::OpName, with_string({main}, kernel_.name));
    module_.add(Module::locals, spv::OpLabel, {module_.fresh_id()});
    for (const ir::Instruction& instruction : kernel_.code) results_.push_back(print(instruction));
    add(spv::OpReturn, {});
    add(spv::OpFunctionEnd, {});
    print_preamble(main);
    return module_.assemble();
  }

 private:
  /// An open `if` or loop: where it ends, and its `else` or its header.
  struct Region {
    u32 merge = 0;
    u32 other = 0;
    /// 0 for an `if`.
    u32 continuation = 0;
  };

  void add(spv::Op op, const Words& operands) { module_.add(Module::body, op, operands); }
  u32 compute(spv::Op op, u32 type, const Words& operands) {
    return module_.compute(Module::body, op, type, operands);
  }
  void decorate(const Words& operands) { module_.add(Module::decorations, spv::OpDecorate, operands); }

  u32 integer(u32 bits) { return module_.type(spv::OpTypeInt, {bits, 0}); }
  u32 real(u32 bits) { return module_.type(spv::OpTypeFloat, {bits}); }
  u32 words(u32 count) {
    return count == 1 ? integer(32) : module_.type(spv::OpTypeVector, {integer(32), count});
  }
  u32 number(u64 value) { return module_.constant(spv::OpConstant, integer(32), {static_cast<u32>(value)}); }

  u32 type_of(Type type) {
    if (type == Type::boolean) return module_.type(spv::OpTypeBool);
    if (is_matrix(type)) return workgroup_.matrix_type(type);
    if (type == Type::u64) {
      expect(target_.int64, "a pass has split 64-bit integers into words");
      module_.require(spv::CapabilityInt64);
    }
    if (type == Type::f64) {
      expect(target_.float64, "float64 is refused before a kernel is made");
      module_.require(spv::CapabilityFloat64);
      float_widths_.insert(64);
    }
    return is_float(type) ? real(bits_of(type)) : integer(bits_of(type));
  }

  u32 half_pair() {
    module_.require(spv::CapabilityFloat16);
    float_widths_.insert(16);
    return module_.type(spv::OpTypeVector, {real(16), 2});
  }

  void print_preamble(u32 main) {
    module_.add(Module::preamble, spv::OpExtInstImport, with_string({glsl_}, "GLSL.std.450"));
    module_.add(Module::preamble, spv::OpMemoryModel, {addressing_, workgroup_.memory_model()});
    Words entry = with_string({spv::ExecutionModelGLCompute, main}, "main");
    for (const auto& [built_in, variable] : built_ins_) entry.push_back(variable);
    module_.add(Module::preamble, spv::OpEntryPoint, entry);
    module_.add(Module::preamble, spv::OpExecutionMode,
                {main, spv::ExecutionModeLocalSize, static_cast<u32>(kernel_.workgroup_size), 1, 1});
    const auto ask = [&](spv::Capability capability, spv::ExecutionMode mode, u32 width) {
      module_.require_extension("SPV_KHR_float_controls");
      module_.require(capability);
      module_.add(Module::preamble, spv::OpExecutionMode, {main, mode, width});
    };
    for (const u32 width : float_widths_) {
      if (width == 16 || target_.preserve_specials) {
        ask(spv::CapabilitySignedZeroInfNanPreserve, spv::ExecutionModeSignedZeroInfNanPreserve, width);
      }
      if (width == 16 || (width == 32 && target_.preserve_subnormals)) {
        ask(spv::CapabilityDenormPreserve, spv::ExecutionModeDenormPreserve, width);
      }
      if (width == 16) ask(spv::CapabilityRoundingModeRTE, spv::ExecutionModeRoundingModeRTE, width);
    }
  }

  u32 read_built_in(spv::BuiltIn built_in, u32 type, std::string_view name) {
    u32& variable = built_ins_[built_in];
    if (variable == 0) {
      variable = module_.variable(spv::StorageClassInput, type, name);
      decorate({variable, spv::DecorationBuiltIn, built_in});
    }
    return compute(spv::OpLoad, type, {variable});
  }

  /// A block whose one member is an array.
  u32 block_of(u32 array, u32 stride) {
    const u32 block = module_.type(spv::OpTypeStruct, {array});
    if (blocks_.insert(block).second) {
      decorate({array, spv::DecorationArrayStride, stride});
      decorate({block, spv::DecorationBlock});
      module_.add(Module::decorations, spv::OpMemberDecorate, {block, 0, spv::DecorationOffset, 0});
    }
    return block;
  }

  void bind(u32 variable, int binding) {
    decorate({variable, spv::DecorationDescriptorSet, 0});
    decorate({variable, spv::DecorationBinding, static_cast<u32>(binding)});
  }

  /// The parameters are an array of uvec4, the one layout that suits push constants and uniform buffers
  /// alike.
  u32 read_parameter(u64 word) {
    const bool spills = parameters_spill(kernel_, target_);
    const spv::StorageClass storage = spills ? spv::StorageClassUniform : spv::StorageClassPushConstant;
    if (parameters_ == 0) {
      const u32 array = module_.type(spv::OpTypeArray, {words(4), number(kernel_.parameter_vectors())});
      parameters_ = module_.variable(storage, block_of(array, 16), "parameters");
      if (spills) bind(parameters_, length(kernel_.buffers));
    }
    const Words chain{parameters_, number(0), number(word / 4), number(word % 4)};
    return compute(spv::OpLoad, words(1),
                   {compute(spv::OpAccessChain, module_.pointer(storage, words(1)), chain)});
  }

  u32 unit_of(int bytes) {
    if (bytes == 1) module_.require_extension("SPV_KHR_8bit_storage");
    if (bytes == 1) module_.require(spv::CapabilityStorageBuffer8BitAccess);
    if (bytes == 2) module_.require(spv::CapabilityStorageBuffer16BitAccess);
    return bytes < 4 ? integer(8 * bytes) : words(bytes / 4);
  }

  /// A buffer is declared once for each width that it is accessed at, all at one binding.
  u32 buffer_pointer(ir::BufferAccess access, u32 index) {
    const u32 unit = unit_of(access.bytes);
    u32& variable = buffers_[access.encode()];
    if (variable == 0) {
      const ir::Buffer& buffer = kernel_.buffers[access.buffer];
      const u32 block = block_of(module_.type(spv::OpTypeRuntimeArray, {unit}), access.bytes);
      variable = module_.variable(spv::StorageClassStorageBuffer, block,
                                  fmt::format("{}_b{}", buffer.name, 8 * access.bytes));
      bind(variable, access.buffer);
      if (!buffer.written || buffer.paged) decorate({variable, spv::DecorationNonWritable});
    }
    return compute(spv::OpAccessChain, module_.pointer(spv::StorageClassStorageBuffer, unit),
                   {variable, number(0), index});
  }

  /// The binding lists the pages. No access is in two of them, as each is aligned to its width.
  u32 page_pointer(ir::BufferAccess access, u32 index, Type index_type) {
    constexpr spv::StorageClass storage = spv::StorageClassPhysicalStorageBuffer;
    module_.require_extension("SPV_KHR_physical_storage_buffer");
    module_.require(spv::CapabilityPhysicalStorageBufferAddresses);
    addressing_ = spv::AddressingModelPhysicalStorageBuffer64;
    const i64 units = target_.page_bytes / access.bytes;
    const u32 page =
        compute(spv::OpShiftRightLogical, type_of(index_type), {index, number(ceil_log2(units))});
    const u32 entry = buffer_pointer({access.buffer, 8}, low_word(page, index_type));
    const u32 address =
        compute(spv::OpBitcast, type_of(Type::u64), {compute(spv::OpLoad, words(2), {entry})});
    const u32 unit = unit_of(access.bytes);
    const u32 block = block_of(module_.type(spv::OpTypeRuntimeArray, {unit}), access.bytes);
    const u32 start = compute(spv::OpConvertUToPtr, module_.pointer(storage, block), {address});
    const u32 within = compute(spv::OpBitwiseAnd, words(1), {low_word(index, index_type), number(units - 1)});
    return compute(spv::OpAccessChain, module_.pointer(storage, unit), {start, number(0), within});
  }

  u32 low_word(u32 value, Type type) {
    return type == Type::u32 ? value : compute(spv::OpUConvert, words(1), {value});
  }

  u32 print(const ir::Instruction& instruction) {
    Words operands;
    for (const ir::Id operand : instruction.operands()) operands.push_back(results_[operand]);
    if (instruction.op >= Op::begin_if) {
      print_region(instruction.op, operands);
      return 0;
    }
    if (instruction.op >= Op::load) return print_memory(instruction, operands);
    if (instruction.op >= Op::array) return print_array(instruction, operands);
    if (instruction.op == Op::set) {
      add(spv::OpStore, operands);
      return 0;
    }
    const u32 result = print_value(instruction, type_of(instruction.type), operands);
    const bool rounds = instruction.op == Op::fdiv || instruction.op == Op::fma ||
                        info(instruction.op).signature == ir::Signature::numbers;
    // Keeps the driver from fusing or reordering, so that results are NumPy's whatever is fused with them.
    if (rounds && is_float(instruction.type)) decorate({result, spv::DecorationNoContraction});
    return result;
  }

  u32 print_value(const ir::Instruction& instruction, u32 type, Words operands) {
    if (const GLSLstd450 extended = extended_instruction_of(instruction.op); extended != GLSLstd450Bad) {
      operands.insert(operands.begin(), {glsl_, extended});
      return compute(spv::OpExtInst, type, operands);
    }
    const u64 immediate = instruction.immediate;
    const auto part = [&](u32 part_type, u32 whole, u64 i) {
      return compute(spv::OpCompositeExtract, part_type, {whole, static_cast<u32>(i)});
    };
    switch (instruction.op) {
      case Op::constant: return print_constant(instruction.type, immediate);
      case Op::parameter: return read_parameter(immediate);
      case Op::local_id:
        return part(type, read_built_in(spv::BuiltInLocalInvocationId, words(3), "local_id"), 0);
      case Op::group_id:
        return part(type, read_built_in(spv::BuiltInWorkgroupId, words(3), "group_id"), immediate);
      case Op::variable: return module_.variable(spv::StorageClassFunction, type, "local");
      case Op::mul_high:
        return part(type,
                    compute(spv::OpUMulExtended, module_.type(spv::OpTypeStruct, {type, type}), operands), 1);
      case Op::join:
        return compute(spv::OpBitcast, type, {compute(spv::OpCompositeConstruct, words(2), operands)});
      case Op::low: return part(type, compute(spv::OpBitcast, words(2), operands), 0);
      case Op::high: return part(type, compute(spv::OpBitcast, words(2), operands), 1);
      case Op::from_half:
        return compute(spv::OpFConvert, type,
                       {part(real(16), compute(spv::OpBitcast, half_pair(), operands), 0)});
      case Op::float_convert: {
        const u32 converted = compute(spv::OpFConvert, type, operands);
        if (instruction.type == Type::f64) return converted;
        return compute(spv::OpBitcast, type, {opaque(compute(spv::OpBitcast, words(1), {converted}))});
      }
      case Op::to_half: {
        const u32 pair = half_pair();
        const Words halves{compute(spv::OpFConvert, real(16), operands),
                           module_.constant(spv::OpConstantNull, real(16))};
        return opaque(compute(spv::OpBitcast, type, {compute(spv::OpCompositeConstruct, pair, halves)}));
      }
      case Op::udiv:
        if (instruction.type == Type::u64) operands[1] = unknown_divisor(instruction.slots[1]);
        break;
      default: break;
    }
    const Opcodes opcodes = opcodes_of(instruction.op);
    const Type first = kernel_.code[instruction.slots[0]].type;
    const spv::Op numeric = is_float(first) ? opcodes.real : opcodes.integer;
    const spv::Op opcode = first == Type::boolean ? opcodes.boolean : numeric;
    expect(opcode != spv::OpNop, "every operation has an opcode");
    return compute(opcode, type, operands);
  }

  /// NVIDIA's driver 580 has given quotients that were one too low where it knew a 64-bit divisor.
  u32 unknown_divisor(ir::Id divisor) {
    const ir::Instruction& given = kernel_.code[divisor];
    if (given.op != Op::constant || std::has_single_bit(given.immediate)) return results_[divisor];
    const Words halves{opaque(number(static_cast<u32>(given.immediate))), number(given.immediate >> 32)};
    return compute(spv::OpBitcast, type_of(Type::u64),
                   {compute(spv::OpCompositeConstruct, words(2), halves)});
  }

  /// The same word, by way of a zero that the driver cannot know: launches have one layer of workgroups.
  /// NVIDIA's drops a narrowing conversion, and so its rounding, if it sees a widening one follow.
  u32 opaque(u32 word) {
    const u32 group = read_built_in(spv::BuiltInWorkgroupId, words(3), "group_id");
    return compute(spv::OpBitwiseOr, words(1),
                   {word, compute(spv::OpCompositeExtract, words(1), {group, 2})});
  }

  u32 print_constant(Type type, u64 bits) {
    if (type == Type::boolean) {
      return module_.constant(bits != 0 ? spv::OpConstantTrue : spv::OpConstantFalse, type_of(type));
    }
    Words literal{static_cast<u32>(bits), static_cast<u32>(bits >> 32)};
    literal.resize(words_of(type));
    return module_.constant(spv::OpConstant, type_of(type), literal);
  }

  u32 print_array(const ir::Instruction& instruction, const Words& operands) {
    if (instruction.op == Op::array) {
      const u32 type = module_.type(spv::OpTypeArray, {words(1), number(instruction.immediate)});
      return module_.variable(spv::StorageClassFunction, type, "array");
    }
    const u32 pointer = compute(spv::OpAccessChain, module_.pointer(spv::StorageClassFunction, words(1)),
                                {operands[0], operands[1]});
    if (instruction.op == Op::array_get) return compute(spv::OpLoad, words(1), {pointer});
    add(spv::OpStore, {pointer, operands[2]});
    return 0;
  }

  u32 print_memory(const ir::Instruction& instruction, const Words& operands) {
    const ir::BufferAccess access = instruction.access();
    u32 pointer = 0;
    const bool paged = accesses_buffer(instruction.op) && kernel_.buffers[access.buffer].paged;
    if (accesses_buffer(instruction.op)) {
      const Type type = kernel_.code[instruction.slots[0]].type;
      // An access chain takes its index as signed, and only an index of bytes can reach 2^31 in one binding.
      pointer = paged ? page_pointer(access, operands[0], type)
                      : buffer_pointer(access, access.bytes == 1 ? operands[0] : low_word(operands[0], type));
    }
    // A load or store by address must state its alignment.
    const auto aligned = [&](Words all) {
      if (paged) all.insert(all.end(), {spv::MemoryAccessAlignedMask, static_cast<u32>(access.bytes)});
      return all;
    };
    const auto update = [&](spv::Op op, u32 at, spv::Scope scope) {
      return compute(op, words(1), {at, number(scope), number(0), operands[1]});
    };
    switch (instruction.op) {
      case Op::load: {
        const u32 loaded = compute(spv::OpLoad, unit_of(access.bytes), aligned({pointer}));
        return access.bytes < 4 ? compute(spv::OpUConvert, words(1), {loaded}) : loaded;
      }
      case Op::word:
        return compute(spv::OpCompositeExtract, words(1),
                       {operands[0], static_cast<u32>(instruction.immediate)});
      case Op::store: {
        const spv::Op join = access.bytes < 4 ? spv::OpUConvert : spv::OpCompositeConstruct;
        const Words parts(operands.begin() + 1, operands.end());
        add(spv::OpStore,
            aligned({pointer, access.bytes == 4 ? parts[0] : compute(join, unit_of(access.bytes), parts)}));
        return 0;
      }
      case Op::atomic_load:
        return compute(spv::OpAtomicLoad, words(1), {pointer, number(spv::ScopeDevice), number(0)});
      case Op::atomic_store:
        add(spv::OpAtomicStore, {pointer, number(spv::ScopeDevice), number(0), operands[1]});
        return 0;
      case Op::atomic_add: return update(spv::OpAtomicIAdd, pointer, spv::ScopeDevice);
      case Op::atomic_max: return update(spv::OpAtomicUMax, pointer, spv::ScopeDevice);
      case Op::atomic_and: return update(spv::OpAtomicAnd, pointer, spv::ScopeDevice);
      case Op::atomic_or: return update(spv::OpAtomicOr, pointer, spv::ScopeDevice);
      case Op::shared_atomic_add:
        return update(spv::OpAtomicIAdd, workgroup_.word_pointer(operands[0]), spv::ScopeWorkgroup);
      case Op::shared_atomic_min:
        return update(spv::OpAtomicUMin, workgroup_.word_pointer(operands[0]), spv::ScopeWorkgroup);
      case Op::subgroup_id:
        module_.require(spv::CapabilityGroupNonUniform);
        return read_built_in(spv::BuiltInSubgroupId, words(1), "subgroup_id");
      default: return workgroup_.print(instruction, operands);
    }
  }

  void branch_then_label(u32 destination, u32 label) {
    add(spv::OpBranch, {destination});
    add(spv::OpLabel, {label});
  }

  void print_region(Op op, const Words& operands) {
    // The block that comes next, which is unreachable after `leave` and `finish`.
    const u32 next = module_.fresh_id();
    switch (op) {
      case Op::begin_if:
        regions_.push_back({module_.fresh_id(), module_.fresh_id()});
        add(spv::OpSelectionMerge, {regions_.back().merge, 0});
        add(spv::OpBranchConditional, {operands[0], next, regions_.back().other});
        add(spv::OpLabel, {next});
        break;
      case Op::begin_else:
        branch_then_label(regions_.back().merge, std::exchange(regions_.back().other, 0));
        break;
      case Op::end_if:
        if (regions_.back().other != 0) branch_then_label(regions_.back().merge, regions_.back().other);
        branch_then_label(regions_.back().merge, regions_.back().merge);
        regions_.pop_back();
        break;
      case Op::begin_loop:
        regions_.push_back({module_.fresh_id(), module_.fresh_id(), module_.fresh_id()});
        branch_then_label(regions_.back().other, regions_.back().other);
        add(spv::OpLoopMerge, {regions_.back().merge, regions_.back().continuation, 0});
        branch_then_label(next, next);
        break;
      case Op::end_loop:
        branch_then_label(regions_.back().continuation, regions_.back().continuation);
        branch_then_label(regions_.back().other, regions_.back().merge);
        regions_.pop_back();
        break;
      case Op::leave: {
        auto loop = regions_.rbegin();
        while (loop->continuation == 0) ++loop;
        branch_then_label(loop->merge, next);
        break;
      }
      case Op::finish:
        add(spv::OpReturn, {});
        add(spv::OpLabel, {next});
        break;
      default: unreachable();
    }
  }

  const ir::Kernel& kernel_;
  const Target& target_;
  Module module_;
  u32 glsl_ = module_.fresh_id();
  u32 parameters_ = 0;
  spv::AddressingModel addressing_ = spv::AddressingModelLogical;
  Workgroup workgroup_{module_, kernel_, target_};
  std::map<spv::BuiltIn, u32> built_ins_;
  std::map<u64, u32> buffers_;
  std::set<u32> blocks_;
  std::set<u32> float_widths_{32};
  std::vector<Region> regions_;
  Words results_;
};

}  // namespace

std::vector<u32> emit(const ir::ValidKernel& kernel, const Target& target) {
  expect(kernel->workgroup_size <= target.max_invocations, "a workgroup fits the device");
  expect(i64{4} * kernel->shared_words <= target.shared_bytes, "workgroup memory fits the device");
  expect(length(kernel->buffers) <= target.max_bindings, "a kernel's buffers fit the device");
  return Printer(*ir::lower_for(kernel, target), target).run();
}

}  // namespace tensel::spirv
