// Resolves names, expands functions, and lists what cannot run.
#include "onnx/network.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "onnx/operator.h"

namespace tensel::onnx {
namespace {

constexpr i64 oldest_opset = 7;
// Expanding a function repeats its nodes' labels.
constexpr std::size_t longest_name = 200;
// Looking up or comparing this much text takes about as long as handling a part.
constexpr std::size_t bytes_in_a_part = 64;

struct Scope {
  const Scope* outer = nullptr;
  i64 opset = 0;
  /// Those of the enclosing function's call.
  const Attributes* arguments = nullptr;
  int depth = 0;
  std::unordered_map<std::string_view, int> slots{};
};

std::string label_of(const NodeProto& node) {
  const std::string_view name = node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
  return fmt::format("{}{}{} '{}'", node.domain.substr(0, longest_name), node.domain.empty() ? "" : ".",
                     node.type.substr(0, longest_name), name.substr(0, longest_name));
}

std::size_t parts_of(const Attribute& attribute) {
  if (const auto* text = std::get_if<std::string_view>(&attribute)) return text->size() / bytes_in_a_part;
  if (const auto* all = std::get_if<std::vector<i64>>(&attribute)) return all->size();
  if (const auto* all = std::get_if<std::vector<double>>(&attribute)) return all->size();
  std::size_t parts = 0;
  if (const auto* all = std::get_if<std::vector<std::string_view>>(&attribute)) {
    for (const std::string_view text : *all) parts += 1 + text.size() / bytes_in_a_part;
  }
  return parts;
}

/// A Constant node's value as an Array, or as Unsupported.
std::shared_ptr<const Attribute> constant_from(const std::shared_ptr<const Attribute>& given) {
  const auto share = [](Attribute value) { return std::make_shared<const Attribute>(std::move(value)); };
  if (const auto* one = std::get_if<i64>(given.get())) return share(array_of(std::span(one, 1), {}));
  if (const auto* one = std::get_if<double>(given.get())) return share(array_of(std::span(one, 1), {}));
  if (const auto* all = std::get_if<Shape>(given.get())) return share(array_of(*all, {std::ssize(*all)}));
  if (const auto* all = std::get_if<std::vector<double>>(given.get()))
    return share(array_of(*all, {std::ssize(*all)}));
  const bool is_ready = std::holds_alternative<Array>(*given) || std::holds_alternative<Unsupported>(*given);
  return is_ready ? given : share(Unsupported{"string"});
}

class Linker {
 public:
  Linker(const ModelProto& model, std::vector<Slot>& slots) : slots_(slots) {
    for (const FunctionProto& function : model.functions) functions_[key_of(function.signature)] = &function;
  }

  Graph graph(const GraphProto& proto, Scope scope) {
    count(proto.initializers.size() + proto.inputs.size() + proto.outputs.size(), scope);
    Graph graph;
    for (const auto& [name, value] : proto.initializers) slots_[define(name, scope)].constant = value;
    for (const PortProto& input : proto.inputs) {
      count(input.name);
      // Old exporters list the weights among the inputs too.
      if (!proto.initializers.contains(input.name)) graph.inputs.push_back(define(input.name, scope));
    }
    for (const NodeProto& node : proto.nodes) add(node, scope, graph);
    for (const PortProto& output : proto.outputs) {
      graph.outputs.push_back(find(output.name, scope, "an output"));
      if (graph.outputs.back() == absent)
        throw ValueError("one of its graphs has an output that is left out");
    }
    return graph;
  }

 private:
  using Key = std::array<std::string_view, 3>;
  static Key key_of(const NodeProto& node) { return {node.domain, node.type, node.overload}; }

  void count(std::size_t parts, const Scope& scope) {
    if (scope.depth > most_depth)
      fail<ValueError>("its graphs and functions are nested past the limit of {}", most_depth);
    ++nodes_;
    count(parts);
  }

  void count(std::string_view text) { count(text.size() / bytes_in_a_part); }

  void count(std::size_t parts) {
    parts_ += parts;
    if (nodes_ > most_nodes || parts_ > most_parts) {
      fail<ValueError>(
          "with its functions expanded, it is past the limit of {} nodes or {} names and numbers", most_nodes,
          most_parts);
    }
  }

  int bind(std::string_view name, int slot, Scope& scope) {
    count(name);
    if (!name.empty() && !scope.slots.emplace(name, slot).second)
      fail<ValueError>("it makes '{}' twice", name);
    return slot;
  }

  int define(std::string_view name, Scope& scope) {
    slots_.emplace_back();
    return bind(name, length(slots_) - 1, scope);
  }

  int find(std::string_view name, const Scope& scope, std::string_view reader) {
    count(name);
    if (name.empty()) return absent;
    for (const Scope* within = &scope; within != nullptr; within = within->outer) {
      if (const auto found = within->slots.find(name); found != within->slots.end()) return found->second;
    }
    fail<ValueError>("{} needs '{}', which nothing before it makes", reader, name);
  }

  void add(const NodeProto& proto, Scope& scope, Graph& graph) {
    count(proto.inputs.size() + proto.outputs.size() + proto.attributes.size(), scope);
    for (const std::string_view text : key_of(proto)) count(text);
    Node node{.label = label_of(proto), .opset = scope.opset};
    for (const std::string_view name : proto.inputs) node.inputs.push_back(find(name, scope, node.label));
    for (const auto& [name, value] : proto.attributes) {
      const auto* reference = std::get_if<Reference>(value.get());
      count(name);
      if (reference != nullptr) count(reference->name);
      if (reference == nullptr) {
        node.attributes[name] = value;
      } else if (scope.arguments != nullptr && scope.arguments->contains(reference->name)) {
        node.attributes[name] = scope.arguments->at(reference->name);
      }
    }
    if (const auto function = functions_.find(key_of(proto)); function != functions_.end())
      return expand(*function->second, proto, std::move(node), scope, graph);
    if (proto.domain.empty() && proto.type == "Constant") {
      if (node.attributes.size() != 1 || proto.outputs.size() != 1)
        fail<ValueError>("{} must have one value and one output", node.label);
      const std::shared_ptr<const Attribute>& given = node.attributes.begin()->second;
      std::shared_ptr<const Attribute>& constant = constants_[given.get()];
      if (!constant) constant = constant_from(given);
      slots_[define(proto.outputs[0], scope)].constant = constant;
      return;
    }
    if (proto.domain.empty() && proto.type == "Identity") {
      if (node.inputs.size() != 1 || node.inputs[0] == absent || proto.outputs.size() != 1)
        fail<ValueError>("{} must have one input and one output", node.label);
      bind(proto.outputs[0], node.inputs[0], scope);
      return;
    }
    for (const auto& [name, value] : node.attributes) {
      if (const auto* body = std::get_if<std::shared_ptr<const GraphProto>>(value.get()))
        node.bodies.push_back(this->graph(**body, {&scope, scope.opset, scope.arguments, scope.depth + 1}));
    }
    for (const std::string_view name : proto.outputs)
      node.outputs.push_back(name.empty() ? absent : define(name, scope));
    node.op = proto.domain.empty() ? find_operator(proto.type) : nullptr;
    if (node.op == nullptr) {
      node.refusal = "Tensel has no such operator";
    } else if (scope.opset < oldest_opset) {
      node.refusal = fmt::format("opset {} is older than {}", scope.opset, oldest_opset);
    } else if (node.is("Scan") && scope.opset < 9) {
      node.refusal = "it is supported from opset 9";
    } else if (node.is("BatchNormalization") && scope.opset < 14 &&
               std::ranges::count(node.outputs, absent) + 1 < std::ssize(node.outputs)) {
      // Naming the statistics as outputs selects it, whether or not anything reads them.
      node.refusal = "training mode is not supported";
    }
    std::size_t elements = 0;
    for (const auto& [name, value] : node.attributes) elements += node.op != nullptr ? parts_of(*value) : 0;
    count(elements);
    node.parts = std::ssize(node.inputs) + std::ssize(node.outputs) + static_cast<i64>(elements);
    graph.nodes.push_back(std::move(node));
  }

  void expand(const FunctionProto& function, const NodeProto& proto, Node call, Scope& scope, Graph& graph) {
    const NodeProto& formal = function.signature;
    if (proto.inputs.size() > formal.inputs.size() || proto.outputs.size() > formal.outputs.size())
      fail<ValueError>("{} has more inputs or outputs than its function", call.label);
    for (const auto& [name, value] : formal.attributes) count(name);
    call.attributes.insert(formal.attributes.begin(), formal.attributes.end());
    Scope inner{nullptr, function.opset != 0 ? function.opset : scope.opset, &call.attributes,
                scope.depth + 1};
    count(formal.inputs.size() + formal.attributes.size(), inner);
    for (int i = 0; i < length(formal.inputs); ++i) bind(formal.inputs[i], call.input(i), inner);
    for (const NodeProto& node : function.nodes) add(node, inner, graph);
    for (int i = 0; i < length(proto.outputs); ++i)
      bind(proto.outputs[i], find(formal.outputs[i], inner, call.label), scope);
  }

  std::vector<Slot>& slots_;
  std::map<Key, const FunctionProto*> functions_;
  std::unordered_map<const Attribute*, std::shared_ptr<const Attribute>> constants_;
  int nodes_ = 0;
  std::size_t parts_ = 0;
};

std::string unsupported_value(const std::vector<int>& read, const Network& network, const Device& device) {
  for (const int slot : read) {
    if (slot == absent || !network.slots[slot].constant) continue;
    const Array* array = network.slots[slot].array();
    if (array == nullptr) {
      return fmt::format("it reads a constant that is {}",
                         std::get<Unsupported>(*network.slots[slot].constant).kind);
    }
    // The host may fold a small one away.
    if (!device.supports(array->dtype) && array->size() > host::most_elements)
      return fmt::format("it reads {}, which {} lacks", name_of(array->dtype), device.id());
  }
  return {};
}

void list_refusals(const Graph& graph, const Network& network, const Device& device,
                   std::vector<std::string>& problems) {
  for (const Node& node : graph.nodes) {
    if (length(problems) > most_problems) return;
    std::string refusal = node.refusal.empty() ? refusal_of(node) : node.refusal;
    if (refusal.empty()) refusal = unsupported_value(node.inputs, network, device);
    if (!refusal.empty()) problems.push_back(node.label + ": " + refusal);
    for (const Graph& body : node.bodies) list_refusals(body, network, device, problems);
  }
  const std::string refusal = unsupported_value(graph.outputs, network, device);
  if (!refusal.empty()) problems.push_back("an output: " + refusal);
}

void add_port(std::string_view kind, const PortProto& port, const Device& device, std::vector<Port>& ports,
              std::vector<std::string>& problems) {
  const auto* dtype = std::get_if<DType>(&port.type);
  if (dtype == nullptr) {
    problems.push_back(
        fmt::format("{} '{}': it is {}", kind, port.name, std::get<Unsupported>(port.type).kind));
  } else if (!device.supports(*dtype)) {
    problems.push_back(
        fmt::format("{} '{}': it is {}, which {} lacks", kind, port.name, name_of(*dtype), device.id()));
  } else {
    ports.push_back({std::string(port.name), *dtype, port.shape});
  }
}

}  // namespace

bool Node::is(std::string_view type) const { return op != nullptr && op->name == type; }

void refuse_if_any(std::string_view heading, const std::vector<std::string>& problems) {
  if (problems.empty()) return;
  const std::span listed = std::span(problems).first(std::min(length(problems), most_problems));
  fail<ValueError>("{}:\n  {}{}", heading, fmt::join(listed, "\n  "),
                   listed.size() < problems.size() ? "\n  and more" : "");
}

Network make_network(const ModelProto& model, const Device& device) {
  if (model.opset != 0 && model.opset < oldest_opset) {
    fail<ValueError>("its opset {} is older than {}; update it with onnx.version_converter", model.opset,
                     oldest_opset);
  }
  if (model.graph.outputs.empty()) throw ValueError("it has no outputs");
  Network network;
  network.graph = Linker(model, network.slots).graph(model.graph, {.opset = model.opset});
  analyze(network);

  std::vector<std::string> problems;
  for (const PortProto& input : model.graph.inputs) {
    if (!model.graph.initializers.contains(input.name))
      add_port("input", input, device, network.inputs, problems);
  }
  for (const PortProto& output : model.graph.outputs)
    add_port("output", output, device, network.outputs, problems);
  list_refusals(network.graph, network, device, problems);
  refuse_if_any("these parts of it are not supported", problems);

  fuse_patterns(network);
  analyze(network);
  return network;
}

}  // namespace tensel::onnx
