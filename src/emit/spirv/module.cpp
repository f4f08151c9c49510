// Encoding of SPIR-V instructions.
#include "emit/spirv/module.h"

#include <cstring>

namespace tensel::spirv {
namespace {

void encode(Words& out, spv::Op op, const Words& operands) {
  out.push_back(static_cast<u32>(operands.size() + 1) << spv::WordCountShift | op);
  out.append_range(operands);
}

Words prefixed(Words first, const Words& rest) {
  first.append_range(rest);
  return first;
}

}  // namespace

Words with_string(Words words, std::string_view text) {
  const std::size_t start = words.size();
  words.resize(start + text.size() / 4 + 1);
  std::memcpy(&words[start], text.data(), text.size());
  return words;
}

void Module::add(Section section, spv::Op op, const Words& operands) {
  encode(sections_[section], op, operands);
}

u32 Module::compute(Section section, spv::Op op, u32 type, const Words& operands) {
  const u32 id = fresh_id();
  add(section, op, prefixed({type, id}, operands));
  return id;
}

u32 Module::type(spv::Op op, const Words& operands) {
  u32& id = declared_[prefixed({op}, operands)];
  if (id == 0) {
    id = fresh_id();
    add(globals, op, prefixed({id}, operands));
  }
  return id;
}

u32 Module::constant(spv::Op op, u32 type, const Words& bits) {
  u32& id = declared_[prefixed({op, type}, bits)];
  if (id == 0) id = compute(globals, op, type, bits);
  return id;
}

u32 Module::variable(spv::StorageClass storage, u32 pointee, std::string_view name) {
  const Section section = storage == spv::StorageClassFunction ? locals : globals;
  const u32 id = compute(section, spv::OpVariable, pointer(storage, pointee), {storage});
  add(names, spv::OpName, with_string({id}, name));
  return id;
}

Words Module::assemble() const {
  Words out{spv::MagicNumber, 0x00010300, 0, next_id_, 0};
  for (const spv::Capability capability : capabilities_) encode(out, spv::OpCapability, {capability});
  for (const std::string_view name : extensions_) encode(out, spv::OpExtension, with_string({}, name));
  for (const Words& section : sections_) out.append_range(section);
  return out;
}

}  // namespace tensel::spirv
