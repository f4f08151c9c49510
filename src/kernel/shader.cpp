// Reading of glslang's output.
#define SPV_ENABLE_UTILITY_CODE
#include "kernel/shader.h"

#include <algorithm>
#include <set>

#include "core/fail.h"

namespace tensel::kernel {
namespace {

constexpr std::size_t header_words = 5;

/// Reverse postorder, visiting a construct's end first so that it comes last.
void order_blocks(Function& function) {
  std::map<u32, BasicBlock*> unvisited;
  for (BasicBlock& block : function.blocks) unvisited[block.label] = &block;
  std::vector<std::pair<BasicBlock*, std::vector<u32>>> path;
  const auto visit = [&](u32 label) {
    const auto entry = unvisited.extract(label);
    if (!entry) return;
    std::vector<u32> next = successors_of(*entry.mapped());
    next.insert(next.end(), {entry.mapped()->continuation, entry.mapped()->merge});
    path.emplace_back(entry.mapped(), std::move(next));
  };
  std::vector<BasicBlock> ordered;
  for (visit(function.blocks.front().label); !path.empty();) {
    auto& [block, next] = path.back();
    if (next.empty()) {
      ordered.push_back(std::move(*block));
      path.pop_back();
    } else {
      const u32 label = next.back();
      next.pop_back();
      visit(label);
    }
  }
  std::ranges::reverse(ordered);
  function.blocks = std::move(ordered);
  for (int i = 0; i < length(function.blocks); ++i) function.positions[function.blocks[i].label] = i;
}

void add_to(Function& function, const Statement& statement) {
  switch (statement.op) {
    case spv::OpFunctionParameter: function.parameters.push_back(statement.words[1]); break;
    case spv::OpLabel: function.blocks.push_back({statement.words[0], {}}); break;
    case spv::OpLoopMerge: function.blocks.back().continuation = statement.words[1]; [[fallthrough]];
    case spv::OpSelectionMerge: function.blocks.back().merge = statement.words[0]; break;
    case spv::OpFunctionEnd: order_blocks(function); break;
    default: function.blocks.back().statements.push_back(statement);
  }
}

}  // namespace

std::vector<u32> successors_of(const BasicBlock& block) {
  const auto& [op, words, line] = block.statements.back();
  if (op == spv::OpBranch) return {words[0]};
  if (op == spv::OpBranchConditional) return {words[1], words[2]};
  std::vector<u32> labels;
  for (std::size_t i = 1; op == spv::OpSwitch && i < words.size(); i += 2) labels.push_back(words[i]);
  return labels;
}

Shader::Shader(std::vector<u32> words) : words_(std::move(words)) {
  type_of.resize(bound());
  Function* function = nullptr;
  int line = 0;
  for (std::size_t at = header_words; at < words_.size(); at += words_[at] >> spv::WordCountShift) {
    const Statement statement{static_cast<spv::Op>(words_[at] & spv::OpCodeMask),
                              std::span(words_).subspan(at + 1, (words_[at] >> spv::WordCountShift) - 1),
                              line};
    bool has_result = false;
    bool has_type = false;
    spv::HasResultAndType(statement.op, &has_result, &has_type);
    if (has_type) type_of.at(statement.words[1]) = statement.words[0];
    if (statement.op == spv::OpLine) {
      line = static_cast<int>(statement.words[1]);
    } else if (statement.op == spv::OpFunction) {
      function = &functions[statement.words[1]];
      const std::string& mangled = names[statement.words[1]];
      function->name = mangled.substr(0, mangled.find('('));
    } else if (function == nullptr) {
      declare(statement);
    } else if (statement.op != spv::OpNoLine) {
      add_to(*function, statement);
    }
  }
}

void Shader::declare(const Statement& statement) {
  const std::span<const u32> words = statement.words;
  switch (statement.op) {
    case spv::OpEntryPoint: entry = words[1]; break;
    case spv::OpExecutionMode:
      if (words[1] == spv::ExecutionModeLocalSize) workgroup = {words[2], words[3], words[4]};
      break;
    case spv::OpName:
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): SPIR-V packs strings into words
      names[words[0]] = reinterpret_cast<const char*>(&words[1]);
      break;
    case spv::OpDecorate:
      if (words[1] == spv::DecorationBuiltIn) built_ins[words[0]] = static_cast<spv::BuiltIn>(words[2]);
      break;
    case spv::OpConstantTrue: constants[words[1]] = {1}; break;
    case spv::OpConstant:
      constants[words[1]] = {words[2] | (words.size() > 3 ? u64{words[3]} << 32 : 0)};
      break;
    case spv::OpConstantFalse:
    case spv::OpConstantNull:
    case spv::OpUndef: constants[words[1]].resize(types[words[0]].scalars.size()); break;
    case spv::OpConstantComposite:
      if (types[words[0]].scalars.empty()) break;
      for (const u32 part : words.subspan(2)) {
        constants[words[1]].append_range(constants[part]);
      }
      break;
    case spv::OpVariable: globals.push_back(statement); break;
    default:
      if (statement.op >= spv::OpTypeVoid && statement.op <= spv::OpTypeFunction) declare_type(statement);
  }
}

void Shader::declare_type(const Statement& statement) {
  const std::span<const u32> words = statement.words;
  ShaderType& type = types[words[0]];
  const auto append = [&](u32 part, u64 copies) {
    const std::vector<DType>& scalars = types[part].scalars;
    if (scalars.empty() || copies > most_scalars ||
        type.scalars.size() + copies * scalars.size() > most_scalars) {
      type.scalars.clear();
      return false;
    }
    for (u64 i = 0; i < copies; ++i) type.scalars.append_range(scalars);
    return true;
  };
  const auto repeat = [&](u64 count) {
    type.parts = {words[1]};
    if (append(words[1], count)) type.count = static_cast<int>(count);
  };
  const auto number = [&](DTypeKind kind) {
    if (words[1] >= 32) type.scalars = {make_dtype(kind, static_cast<int>(words[1] / 8))};
  };
  switch (statement.op) {
    case spv::OpTypeBool: type.scalars = {DType::bool_}; break;
    case spv::OpTypeInt:
      number(words[2] != 0 ? DTypeKind::signed_integer : DTypeKind::unsigned_integer);
      break;
    case spv::OpTypeFloat: number(DTypeKind::floating); break;
    case spv::OpTypeVector:
    case spv::OpTypeMatrix: repeat(words[2]); break;
    case spv::OpTypeArray: repeat(constants.contains(words[2]) ? constants[words[2]].at(0) : 0); break;
    case spv::OpTypeStruct:
      type.parts.assign(words.begin() + 1, words.end());
      for (const u32 part : type.parts) {
        if (!append(part, 1)) break;
      }
      break;
    case spv::OpTypePointer: type.parts = {words[2]}; break;
    default: break;
  }
  scalars_left_ -= length(type.scalars);
  if (scalars_left_ < 0) fail<ValueError>("kernel: the code declares too many types of large array");
}

std::pair<u32, int> Shader::part_of(u32 type, u32 index) const {
  const ShaderType& whole = types.at(type);
  if (whole.count > 0)
    return {whole.parts[0], static_cast<int>(index) * (length(whole.scalars) / whole.count)};
  int offset = 0;
  for (u32 i = 0; i < index; ++i) offset += length(types.at(whole.parts.at(i)).scalars);
  return {whole.parts.at(index), offset};
}

}  // namespace tensel::kernel
