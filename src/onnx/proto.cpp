// Decodes the protocol buffer. The field numbers are those of onnx.proto.
#include "onnx/proto.h"

#include <algorithm>
#include <charconv>
#include <protozero/pbf_reader.hpp>

namespace tensel::onnx {
namespace {

using protozero::pbf_wire_type;
using Message = protozero::pbf_reader;

// Tied weights may share their external data. Without a bound, a small file could declare any amount.
constexpr i64 most_sharing = 16;

constexpr u32 number(u32 field) { return protozero::tag_and_type(field, pbf_wire_type::varint); }
constexpr u32 word(u32 field) { return protozero::tag_and_type(field, pbf_wire_type::fixed32); }
constexpr u32 two_words(u32 field) { return protozero::tag_and_type(field, pbf_wire_type::fixed64); }
/// Text, a message, or packed numbers.
constexpr u32 block(u32 field) { return protozero::tag_and_type(field, pbf_wire_type::length_delimited); }

std::string_view text_of(Message& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

std::span<const std::byte> bytes_of(Message& message) {
  return std::as_bytes(std::span<const char>(text_of(message)));
}

/// A repeated field may come packed or one value at a time.
template <class T>
void append_integers(Message& message, std::vector<T>& values) {
  if (message.wire_type() == pbf_wire_type::varint) return values.push_back(message.get_int64());
  for (const i64 value : message.get_packed_int64()) values.push_back(value);
}

std::string_view standard_as_empty(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

class Parser {
 public:
  explicit Parser(Files& files) : files_(files) {}

  ModelProto model(Message message) {
    ModelProto model;
    bool has_graph = false;
    bool has_opsets = false;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case block(7):
          model.graph = graph(open(message), 0);
          has_graph = true;
          break;
        case block(8):
          read_opset(open(message), model.opset);
          has_opsets = true;
          break;
        case block(25): model.functions.push_back(function(open(message))); break;
        default: message.skip();
      }
    }
    if (!has_graph) throw ValueError("it has no graph, so it is truncated or is not an ONNX model");
    if (!has_opsets) throw ValueError("it names no opset, so it is truncated or is older than opset 7");
    return model;
  }

 private:
  /// A part takes two bytes in the file and far more in memory.
  void count_part() {
    if (++parts_ > most_parts) fail<ValueError>("it is past the limit of {} names and messages", most_parts);
  }
  Message open(Message& message) {
    count_part();
    return message.get_message();
  }
  std::string_view name(Message& message) {
    count_part();
    return text_of(message);
  }

  static void read_opset(Message message, i64& opset) {
    std::string_view domain;
    i64 version = 0;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case block(1): domain = text_of(message); break;
        case number(2): version = message.get_int64(); break;
        default: message.skip();
      }
    }
    if (standard_as_empty(domain).empty()) opset = version;
  }

  FunctionProto function(Message message) {
    FunctionProto function;
    NodeProto& signature = function.signature;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case block(1): signature.type = text_of(message); break;
        case block(4): signature.inputs.push_back(name(message)); break;
        case block(5): signature.outputs.push_back(name(message)); break;
        case block(7): function.nodes.push_back(node(open(message), 0)); break;
        case block(9): read_opset(open(message), function.opset); break;
        case block(10): signature.domain = standard_as_empty(text_of(message)); break;
        case block(11): read_attribute(open(message), 0, signature.attributes); break;
        case block(13): signature.overload = text_of(message); break;
        default: message.skip();
      }
    }
    return function;
  }

  GraphProto graph(Message message, int depth) {
    if (depth > most_depth) fail<ValueError>("its graphs are nested past the limit of {}", most_depth);
    GraphProto graph;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case block(1): graph.nodes.push_back(node(open(message), depth)); break;
        case block(5): {
          auto [label, value] = tensor(open(message));
          if (!graph.initializers.emplace(label, std::make_shared<Attribute>(std::move(value))).second)
            fail<ValueError>("it has two initializers named '{}'", label);
          break;
        }
        case block(11): graph.inputs.push_back(port(open(message))); break;
        case block(12): graph.outputs.push_back(port(open(message))); break;
        case block(15):
          // A sparse tensor has the name of its values.
          if (Message sparse = open(message); sparse.next(1, pbf_wire_type::length_delimited))
            graph.initializers[tensor(open(sparse)).first] =
                std::make_shared<Attribute>(Unsupported{"sparse"});
          break;
        default: message.skip();
      }
    }
    return graph;
  }

  NodeProto node(Message message, int depth) {
    if (++nodes_ > most_nodes) fail<ValueError>("it is past the limit of {} nodes", most_nodes);
    NodeProto node;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case block(1): node.inputs.push_back(name(message)); break;
        case block(2): node.outputs.push_back(name(message)); break;
        case block(3): node.name = text_of(message); break;
        case block(4): node.type = text_of(message); break;
        case block(5): read_attribute(open(message), depth, node.attributes); break;
        case block(7): node.domain = standard_as_empty(text_of(message)); break;
        case block(8): node.overload = text_of(message); break;
        default: message.skip();
      }
    }
    return node;
  }

  void read_attribute(Message message, int depth, Attributes& attributes) {
    std::string_view label;
    std::string_view reference;
    i64 type = 0;
    std::optional<Attribute> single;
    std::vector<double> reals;
    std::vector<i64> integers;
    std::vector<std::string_view> texts;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case block(1): label = text_of(message); break;
        case word(2): single = double{message.get_float()}; break;
        case number(3): single = message.get_int64(); break;
        case block(4): single = text_of(message); break;
        case block(5): single = tensor(open(message)).second; break;
        case block(6): single = std::make_shared<const GraphProto>(graph(open(message), depth + 1)); break;
        case word(7): reals.push_back(message.get_float()); break;
        case block(7):
          for (const float value : message.get_packed_float()) reals.push_back(value);
          break;
        case number(8):
        case block(8): append_integers(message, integers); break;
        case block(9): texts.push_back(name(message)); break;
        case number(20): type = message.get_int64(); break;
        case block(21): reference = text_of(message); break;
        default: message.skip();
      }
    }
    const auto value = [&]() -> Attribute {
      if (!reference.empty()) return Reference{reference};
      // A writer may leave out a value that is zero or empty.
      switch (type) {
        case 1: return single.value_or(0.0);
        case 2: return single.value_or(i64{0});
        case 3: return single.value_or(std::string_view());
        case 6: return std::move(reals);
        case 7: return std::move(integers);
        case 8: return std::move(texts);
        default: return single.value_or(Unsupported{"sparse, or a list of tensors, graphs or types"});
      }
    };
    attributes[label] = std::make_shared<const Attribute>(value());
  }

  PortProto port(Message message) {
    PortProto port;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case block(1): port.name = text_of(message); break;
        case block(2):
          port.type = Unsupported{"a sequence, a map, an optional or a sparse tensor"};
          if (Message type = open(message); type.next(1, pbf_wire_type::length_delimited))
            read_tensor_type(open(type), port);
          break;
        default: message.skip();
      }
    }
    return port;
  }

  void read_tensor_type(Message message, PortProto& port) {
    while (message.next()) {
      switch (message.tag_and_type()) {
        case number(1): port.type = element_type(message.get_int64()); break;
        case block(2):
          port.shape.emplace();
          for (Message shape = open(message); shape.next(1, pbf_wire_type::length_delimited);)
            port.shape->push_back(dimension(open(shape)));
          break;
        default: message.skip();
      }
    }
  }

  static Dimension dimension(Message message) {
    Dimension dimension;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case number(1):
          // Some exporters write -1 for an open extent.
          if (const i64 extent = message.get_int64(); extent >= 0) dimension = extent;
          break;
        case block(2):
          if (const std::string_view label = text_of(message); !label.empty()) dimension = std::string(label);
          break;
        default: message.skip();
      }
    }
    return dimension;
  }

  using Entries = std::map<std::string_view, std::string_view>;

  static void read_entry(Message message, Entries& entries) {
    std::array<std::string_view, 2> pair;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case block(1): pair[0] = text_of(message); break;
        case block(2): pair[1] = text_of(message); break;
        default: message.skip();
      }
    }
    entries[pair[0]] = pair[1];
  }

  std::span<const std::byte> external(std::string_view label, Entries entries, i64 needed) {
    const auto count = [&](std::string_view key, i64 value) {
      const std::string digits(entries[key]);
      const char* end = digits.data() + digits.size();
      const auto [stop, error] = std::from_chars(digits.data(), end, value);
      if (!digits.empty() && (error != std::errc() || stop != end || value < 0))
        fail<ValueError>("tensor '{}' has '{}' as the {} of its external data", label, digits, key);
      return value;
    };
    const i64 offset = count("offset", 0);
    const i64 size = count("length", needed);
    const std::span<const std::byte> file = files_.external(entries["location"]);
    if (size > std::ssize(file) - offset) {
      fail<ValueError>("tensor '{}' takes {} bytes from offset {} of '{}', which is truncated at {}", label,
                       size, offset, entries["location"], file.size());
    }
    external_bytes_ += size;
    if (external_bytes_ > most_sharing * files_.size()) {
      fail<ValueError>(
          "its tensors overlap in their external data, past the limit of {} times its files' size; let nodes "
          "share one initializer instead",
          most_sharing);
    }
    return file.subspan(offset, size);
  }

  /// Memory follows the data that is there, never the shape that is declared.
  std::pair<std::string_view, Attribute> tensor(Message message) {
    std::string_view label;
    Shape shape;
    i64 code = 0;
    std::span<const std::byte> raw;
    std::vector<std::byte> floats;
    std::vector<u64> integers;
    Entries entries;
    bool is_external = false;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case number(1):
        case block(1): append_integers(message, shape); break;
        case number(2): code = message.get_int64(); break;
        case word(4):
          floats.append_range(std::bit_cast<std::array<std::byte, 4>>(message.get_fixed32()));
          break;
        case two_words(10):
          floats.append_range(std::bit_cast<std::array<std::byte, 8>>(message.get_fixed64()));
          break;
        case block(4):
        case block(10): floats.append_range(bytes_of(message)); break;
        case number(5):
        case block(5):
        case number(7):
        case block(7):
        case number(11):
        case block(11): append_integers(message, integers); break;
        case block(8): label = text_of(message); break;
        case block(9): raw = bytes_of(message); break;
        case block(13): read_entry(open(message), entries); break;
        case number(14): is_external = message.get_int64() == 1; break;
        default: message.skip();
      }
    }
    const auto type = element_type(code);
    if (const auto* unsupported = std::get_if<Unsupported>(&type)) return {label, *unsupported};
    const DType dtype = std::get<DType>(type);
    check_shape(fmt::format("tensor '{}'", label), shape);
    const i64 needed = element_count(shape) * size_of(dtype);
    Array array{dtype, shape, is_external ? external(label, entries, needed) : raw, {}};
    if (!integers.empty()) array = array_of_bits(dtype, shape, integers);
    if (!floats.empty()) array = owning_array(dtype, shape, std::move(floats));
    if (std::ssize(array.bytes) != needed) {
      fail<ValueError>("tensor '{}' is {} {}, which takes {} bytes, but it has {}", label, name_of(dtype),
                       format_list(shape), needed, array.bytes.size());
    }
    if (dtype == DType::bool_ &&
        std::ranges::any_of(array.bytes, [](std::byte b) { return b > std::byte{1}; }))
      fail<ValueError>("tensor '{}' is bool, but holds values other than 0 and 1", label);
    return {label, std::move(array)};
  }

  Files& files_;
  int nodes_ = 0;
  int parts_ = 0;
  i64 external_bytes_ = 0;
};

}  // namespace

ModelProto parse(Files& files) {
  const std::span<const std::byte> bytes = files.model();
  try {
    return Parser(files).model({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  } catch (const protozero::end_of_buffer_exception&) {
    throw ValueError("a part of it ends early, so it is truncated or is not an ONNX model");
  } catch (const protozero::exception&) {
    throw ValueError("it is not a valid protocol buffer, so it is damaged or is not an ONNX model");
  }
}

std::variant<Unsupported, DType> element_type(i64 code) {
  using enum DType;
  switch (code) {
    case 1: return float32;
    case 2: return uint8;
    case 3: return int8;
    case 4: return uint16;
    case 5: return int16;
    case 6: return int32;
    case 7: return int64;
    case 8: return Unsupported{"string"};
    case 9: return bool_;
    case 10: return float16;
    case 11: return float64;
    case 12: return uint32;
    case 13: return uint64;
    case 14:
    case 15: return Unsupported{"complex"};
    case 16: return Unsupported{"bfloat16"};
    default: return Unsupported{fmt::format("ONNX element type {}", code)};
  }
}

}  // namespace tensel::onnx
