// Matching values and tensors to an external module's members and bindings.
#include "kernel/module_resources.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "core/shape.h"
#include "tensor/assignment.h"

namespace tensel::kernel::external {
namespace {

std::string label(const ModuleValue& value) {
  return value.name.empty() ? std::to_string(value.id) : fmt::format("'{}'", value.name);
}

std::string label(const Slot& slot) {
  return fmt::format("binding ({}, {}){}", slot.descriptor.set, slot.descriptor.binding,
                     slot.name.empty() ? "" : fmt::format(" '{}'", slot.name));
}

std::string label_of_key(int id) { return std::to_string(id); }
std::string label_of_key(const std::string& name) { return fmt::format("'{}'", name); }
std::string label_of_key(std::pair<int, int> place) {
  return fmt::format("({}, {})", place.first, place.second);
}

int number_of(const ModuleValue& value) { return value.id; }
std::pair<int, int> number_of(const Slot& slot) { return {slot.descriptor.set, slot.descriptor.binding}; }

/// For each of `wanted`, what is given under its number or its name, or null.
template <class Item, class Key, class Value>
std::vector<const Value*> match(const std::vector<Item>& wanted, const std::map<Key, Value>& given,
                                std::string_view what, const std::vector<Key>& ignored = {}) {
  std::vector<const Value*> matches(wanted.size());
  for (const auto& [key, value] : given) {
    bool found = std::ranges::contains(ignored, key);
    for (int i = 0; i < length(wanted); ++i) {
      if (key != Key(number_of(wanted[i])) && (wanted[i].name.empty() || key != Key(wanted[i].name)))
        continue;
      if (matches[i] != nullptr)
        fail<ValueError>("dispatch: {} is given twice in {}", label(wanted[i]), what);
      matches[i] = &value;
      found = true;
    }
    if (found) continue;
    std::vector<std::string> labels;
    for (const Item& item : wanted) labels.push_back(label(item));
    fail<ValueError>("dispatch: there is no {} in {}; the module has [{}]",
                     std::visit([](const auto& part) { return label_of_key(part); }, key), what,
                     fmt::join(labels, ", "));
  }
  return matches;
}

std::vector<u64> encode(const ModuleValue& value, const std::vector<Scalar>& numbers, std::string_view what) {
  if (length(numbers) != element_count(value.shape)) {
    fail<ValueError>("dispatch: {} in {} takes {} numbers, not {}", label(value), what,
                     element_count(value.shape), numbers.size());
  }
  std::vector<u64> bits;
  for (const Scalar& number : numbers) {
    if (std::holds_alternative<double>(number) && !is_float(value.dtype)) {
      fail<TypeError>("dispatch: {} in {} is {}, but was given a float", label(value), what,
                      name_of(value.dtype));
    }
    if (!holds(value.dtype, number)) {
      fail<ValueError>("dispatch: the value of {} in {} is out of range for {}", label(value), what,
                       name_of(value.dtype));
    }
    bits.push_back(to_bits(number, value.dtype));
  }
  return bits;
}

/// The bytes that the module sees.
i64 fit_buffer(const Slot& slot, const Tensor& tensor) {
  const Block& block = slot.block;
  if (block.dtype && block.dtype != tensor.dtype()) {
    // Unsigned words are how a module reads narrow types and bit patterns.
    const bool as_words = kind_of(*block.dtype) == DTypeKind::unsigned_integer &&
                          size_of(tensor.dtype()) <= size_of(*block.dtype);
    if (!as_words) {
      fail<TypeError>("dispatch: {} holds {}, but the tensor is {}; cast it with astype", label(slot),
                      name_of(*block.dtype), name_of(tensor.dtype()));
    }
  }
  const i64 bytes = round_up(tensor.storage_size(), block.dtype ? size_of(*block.dtype) : 1);
  if (bytes < block.bytes) {
    fail<ValueError>("dispatch: {} takes at least {} bytes, but the tensor has {}", label(slot), block.bytes,
                     tensor.storage_size());
  }
  // A range cannot be empty.
  return std::max<i64>(slot.descriptor.kind == BindingKind::uniform_block ? block.bytes : bytes, 1);
}

device::ImageForm fit_image(const Slot& slot, const Tensor& tensor) {
  const ImageType& type = slot.image;
  const Shape& shape = tensor.shape();
  const DType dtype = tensor.dtype();
  const int rank = type.dimensions + (type.arrayed ? 1 : 0);
  const i64 channels = tensor.ndim() == rank + 1 ? shape.back() : 1;
  if (tensor.ndim() < rank || tensor.ndim() > rank + 1 || tensor.size() == 0 || channels == 3 ||
      channels > 4) {
    fail<ValueError>(
        "dispatch: {} takes shape [{}{}] with an optional last axis of 1, 2 or 4 channels, not {}",
        label(slot), type.arrayed ? "layers, " : "",
        std::array{"width", "height, width", "depth, height, width"}.at(type.dimensions - 1),
        format_list(shape));
  }
  if (tensor.layout() != Layout()) {
    fail<ValueError>("dispatch: {} takes a row-major tensor, not {}; use to_layout", label(slot),
                     to_string(tensor.layout()));
  }
  if (type.format && *type.format != std::pair<DType, int>(dtype, channels)) {
    fail<TypeError>("dispatch: {} takes {} channels of {}, not {} of {}", label(slot), type.format->second,
                    name_of(type.format->first), channels, name_of(dtype));
  }
  const bool normalized = type.kind == DTypeKind::floating && is_integer(dtype);
  if (normalized ? size_of(dtype) > 2 : kind_of(dtype) != type.kind || size_of(dtype) > 4) {
    fail<TypeError>("dispatch: {} is an image of {}, which a {} tensor cannot be; cast it with astype",
                    label(slot), name_of(make_dtype(type.kind, 4)), name_of(dtype));
  }
  device::ImageForm form{dtype, normalized, static_cast<int>(channels), type.dimensions};
  if (type.arrayed) form.layers = shape.front();
  for (int axis = 0; axis < type.dimensions; ++axis) form.extent.at(axis) = shape[rank - 1 - axis];
  return form;
}

Bound bind_slot(const Slot& slot, const BindingValue& value) {
  const BindingKind kind = slot.descriptor.kind;
  Bound bound{{.written = slot.writable}, std::get_if<Tensor>(&value), {}};
  const auto* members = std::get_if<ModuleValues>(&value);
  const auto* sampler = std::get_if<Sampler>(&value);
  const auto* pair = std::get_if<std::pair<Tensor, Sampler>>(&value);
  if (members != nullptr && kind == BindingKind::uniform_block) {
    bound.bytes = fill_block(slot.block, *members, label(slot));
    bound.resource.bytes = std::max<i64>(slot.block.bytes, 1);
    return bound;
  }
  if (sampler != nullptr && kind == BindingKind::sampler) return {{.sampler = *sampler}, nullptr, {}};
  if (pair != nullptr && kind == BindingKind::combined_image_sampler) {
    bound.tensor = &pair->first;
    bound.resource.sampler = pair->second;
  }
  if (bound.tensor == nullptr || kind == BindingKind::sampler) {
    fail<TypeError>("dispatch: {} is a {}, and takes a {}", label(slot), name_of(kind),
                    kind == BindingKind::sampler ? "Sampler" : "tensor");
  }
  if (slot.writable) check_writable("dispatch", *bound.tensor);
  if (kind == BindingKind::storage_buffer || kind == BindingKind::uniform_block) {
    bound.resource.bytes = fit_buffer(slot, *bound.tensor);
  } else {
    bound.resource.image = fit_image(slot, *bound.tensor);
    bound.resource.bytes = bound.tensor->storage_size();
  }
  return bound;
}

void apply_sampler(const Slot& slot, device::Resource& image, const Sampler& sampler) {
  image.filtered |= sampler.filter == Sampler::Filter::linear;
  if (slot.image.kind != DTypeKind::floating &&
      (image.filtered || sampler.address == Sampler::Address::clamp_to_border)) {
    fail<ValueError>("dispatch: {} is an integer image, whose sampler must be nearest and have no border",
                     label(slot));
  }
}

}  // namespace

std::vector<std::byte> fill_block(const Block& block, const ModuleValues& given, std::string_view what) {
  const std::vector<ModuleValue>& values = block.members;
  const auto matches = match(values, given, what);
  std::vector<std::byte> bytes(round_up(block.bytes, 4));
  for (int i = 0; i < length(values); ++i) {
    if (matches[i] == nullptr) fail<ValueError>("dispatch: {} is missing from {}", label(values[i]), what);
    const std::vector<u64> bits = encode(values[i], *matches[i], what);
    for (int k = 0; k < length(bits); ++k) {
      const i64 offset = block.offsets[i][k];
      expect(offset + size_of(values[i].dtype) <= std::ssize(bytes), "a member lies inside its block");
      std::memcpy(&bytes[offset], &bits[k], size_of(values[i].dtype));
    }
  }
  return bytes;
}

std::unordered_map<u32, Words> encode_constants(const std::vector<ModuleValue>& constants,
                                                const ModuleValues& given) {
  const auto matches = match(constants, given, "specialization");
  std::unordered_map<u32, Words> encoded;
  for (int i = 0; i < length(constants); ++i) {
    if (matches[i] == nullptr) continue;
    const DType dtype = constants[i].dtype;
    u64 bits = encode(constants[i], *matches[i], "specialization").front();
    // SPIR-V extends a narrow signed constant to its word.
    if (is_signed(dtype)) bits = to_bits(from_bits(bits, dtype), DType::int64);
    Words& words = encoded[constants[i].id] = {static_cast<u32>(bits), static_cast<u32>(bits >> 32)};
    words.resize(ceil_div(size_of(dtype), 4));
  }
  return encoded;
}

std::vector<Bound> bind(const Interface& interface, const std::map<BindingKey, BindingValue>& given) {
  const std::vector<Slot>& slots = interface.slots;
  const auto matches = match(slots, given, "bindings", interface.unused);
  std::vector<Bound> bound;
  std::map<const Cell*, const Slot*> writers;
  for (int i = 0; i < length(slots); ++i) {
    const Slot& slot = slots[i];
    if (matches[i] == nullptr)
      fail<ValueError>("dispatch: {}, a {}, is missing", label(slot), name_of(slot.descriptor.kind));
    bound.push_back(bind_slot(slot, *matches[i]));
    if (!slot.writable) continue;
    if (const auto [first, added] = writers.emplace(owner_of(bound[i].tensor->cell()).get(), &slot); !added) {
      fail<ValueError>("dispatch: the module may write both {} and {}; give each its own tensor",
                       label(*first->second), label(slot));
    }
  }
  for (int i = 0; i < length(slots); ++i) {
    apply_sampler(slots[i], bound[i].resource, bound[i].resource.sampler);
    for (const int sampler : slots[i].samplers)
      apply_sampler(slots[i], bound[i].resource, bound[sampler].resource.sampler);
  }
  return bound;
}

}  // namespace tensel::kernel::external
