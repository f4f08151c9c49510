// Loads any bytes as an ONNX model. Loading goes through the nodes wherever the inputs' shapes are given.
#include <algorithm>
#include <array>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>

#include "fuzz/fuzz.h"
#include "tensel/model.h"

namespace {

using protozero::pbf_wire_type;

struct Field {
  protozero::pbf_tag_type tag = 0;
  pbf_wire_type type = pbf_wire_type::varint;
  /// A number's bits, or a block's bytes.
  std::uint64_t number = 0;
  std::string bytes{};
};

/// None if the bytes are not a message.
std::vector<Field> fields_of(const std::string& message) {
  std::vector<Field> fields;
  try {
    for (protozero::pbf_reader reader(message); reader.next();) {
      Field& field = fields.emplace_back(Field{reader.tag(), reader.wire_type()});
      if (field.type == pbf_wire_type::varint) field.number = reader.get_uint64();
      if (field.type == pbf_wire_type::fixed32) field.number = reader.get_fixed32();
      if (field.type == pbf_wire_type::fixed64) field.number = reader.get_fixed64();
      if (field.type == pbf_wire_type::length_delimited) field.bytes = reader.get_string();
    }
  } catch (const protozero::exception&) {
    fields.clear();
  }
  return fields;
}

std::string message_of(const std::vector<Field>& fields) {
  std::string message;
  protozero::pbf_writer writer(message);
  for (const auto& [tag, type, number, bytes] : fields) {
    if (type == pbf_wire_type::varint) writer.add_uint64(tag, number);
    if (type == pbf_wire_type::fixed32) writer.add_fixed32(tag, number);
    if (type == pbf_wire_type::fixed64) writer.add_fixed64(tag, number);
    if (type == pbf_wire_type::length_delimited) writer.add_string(tag, bytes);
  }
  return message;
}

/// Small, or next to a power of two, with either sign.
std::uint64_t edge_number(std::minstd_rand& random) {
  constexpr std::array powers{15, 16, 24, 28, 30, 31, 32, 40, 47, 62, 63};
  const std::uint64_t size = random() % 2 == 0
                                 ? random() % 8
                                 : (std::uint64_t{1} << powers.at(random() % powers.size())) - random() % 2;
  return random() % 4 == 0 ? -size : size;
}

/// Changes one field and keeps the lengths around it right, which a change of bytes rarely does.
void mutate(std::string& bytes, std::minstd_rand& random) {
  std::vector<Field> fields = fields_of(bytes);
  if (fields.empty() && !bytes.empty() && bytes.size() % 8 == 0) {
    const std::uint64_t number = edge_number(random);
    std::memcpy(&bytes[random() % (bytes.size() / 8) * 8], &number, 8);
  } else if (fields.empty()) {
    const std::size_t size = bytes.size();
    bytes.resize(size + 32);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
  } else {
    // Most of a model lies in a few of its fields.
    std::vector<double> weights;
    for (const Field& field : fields)
      weights.push_back(field.type == pbf_wire_type::varint ? 8 : 1 + field.bytes.size());
    const auto field = fields.begin() + std::discrete_distribution<>(weights.begin(), weights.end())(random);
    const auto choice = random() % 24;
    if (choice == 0) {
      fields.erase(field);
    } else if (choice == 1) {
      fields.insert(field, Field(*field));
    } else if (field->type == pbf_wire_type::length_delimited) {
      mutate(field->bytes, random);
    } else {
      field->number = edge_number(random);
    }
    bytes = message_of(fields);
  }
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  if (seed % 8 == 0) return LLVMFuzzerMutate(data, size, most);
  std::minstd_rand random(seed);
  std::string bytes(data, data + size);
  mutate(bytes, random);
  return std::copy_n(bytes.begin(), std::min(bytes.size(), most), data) - data;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tensel;
  const ModelFiles files{{"", std::as_bytes(std::span(data, size))},
                         {"weights", std::as_bytes(std::span(data, size))}};
  const LoadOptions options{Device("none"), size % 2 == 0 ? std::nullopt : std::optional(DType::float16)};
  return fuzz::unless_refused([&] { const Model model(files, options); });
}
