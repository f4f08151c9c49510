// Finding an operator, and checking a node against its signature.
#include "onnx/operator.h"

#include <algorithm>
#include <unordered_map>

namespace tensel::onnx {
namespace {

using Words = std::vector<std::string_view>;

/// Takes what follows `mark` off the text.
std::string_view cut(std::string_view& text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string_view::npos) return {};
  return std::exchange(text, text.substr(0, at)).substr(at + mark.size());
}

Words split(std::string_view text, std::string_view separator) {
  Words words;
  while (!text.empty()) {
    const std::string_view rest = cut(text, separator);
    if (!text.empty()) words.push_back(text);
    text = rest;
  }
  return words;
}

std::string check_slots(std::string_view kind, const Words& names, const std::vector<int>& slots) {
  const bool repeats = !names.empty() && names.back().ends_with('*');
  for (int i = length(names); i < length(slots) && !repeats; ++i) {
    if (slots[i] != absent) return fmt::format("its {} number {} is not supported", kind, i + 1);
  }
  return {};
}

std::string check_value(std::string_view name, const Attribute& value, std::string_view choices) {
  if (const auto* unsupported = std::get_if<Unsupported>(&value))
    return fmt::format("its attribute {} is {}", name, unsupported->kind);
  if (choices.empty()) return {};
  std::vector<std::string> given;
  if (const auto* number = std::get_if<i64>(&value)) {
    if (choices == "type") {
      const auto type = element_type(*number);
      if (*number == 0 || std::holds_alternative<DType>(type)) return {};
      return fmt::format("its attribute {} is {}", name, std::get<Unsupported>(type).kind);
    }
    given.push_back(std::to_string(*number));
  }
  if (const auto* text = std::get_if<std::string_view>(&value)) given.emplace_back(*text);
  if (const auto* texts = std::get_if<Words>(&value)) given.assign(texts->begin(), texts->end());
  for (const std::string& one : given) {
    if (!std::ranges::contains(split(choices, ","), one))
      return fmt::format("{}={} is not supported, only {}", name, one, choices);
  }
  return {};
}

}  // namespace

const Operator* find_operator(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Operator*> all;
    for (const Operators kind :
         {activation_operators(), arithmetic_operators(), attention_operators(), control_operators(),
          convolution_operators(), creation_operators(), detection_operators(), indexing_operators(),
          normalization_operators(), product_operators(), quantization_operators(), recurrent_operators(),
          reduction_operators(), resampling_operators(), shape_operators()}) {
      for (const Operator& op : kind) all.emplace(op.name, &op);
    }
    return all;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

std::string refusal_of(const Node& node) {
  std::string_view signature = node.op->signature;
  const Words attributes = split(cut(signature, "|"), " ");
  const Words outputs = split(cut(signature, "->"), " ");
  const Words inputs = split(signature, " ");
  for (int i = 0; i < length(inputs); ++i) {
    if (node.input(i) == absent && !inputs[i].ends_with('?') && !inputs[i].ends_with("?*"))
      return fmt::format("its input {} is missing", inputs[i]);
  }
  for (const auto& [name, value] : node.attributes) {
    const auto declared = std::ranges::find(
        attributes, name, [](std::string_view word) { return word.substr(0, word.find('=')); });
    if (declared == attributes.end()) return fmt::format("its attribute {} is not supported", name);
    std::string_view word = *declared;
    if (std::string problem = check_value(name, *value, cut(word, "=")); !problem.empty()) return problem;
  }
  const std::string problem = check_slots("input", inputs, node.inputs);
  return problem.empty() ? check_slots("output", outputs.empty() ? Words{"Y"} : outputs, node.outputs)
                         : problem;
}

}  // namespace tensel::onnx
