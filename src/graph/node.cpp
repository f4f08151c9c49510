// Nodes, and facts about the primitives.
#include "graph/node.h"

#include <algorithm>

#include "core/fail.h"

namespace tensel::graph {

Node::Node(device::Context* device, DType dtype, Shape shape, Layout layout, Recipe recipe,
           std::vector<NodePtr> inputs)
    : device(device),
      dtype(dtype),
      shape(std::move(shape)),
      layout(std::move(layout)),
      traced(std::holds_alternative<Argument>(recipe) ||
             std::ranges::any_of(inputs, [](const NodePtr& input) { return input->traced; })),
      may_fail(std::holds_alternative<Check>(recipe) ||
               std::ranges::any_of(inputs, [](const NodePtr& input) { return input->may_fail.load(); })),
      recipe(std::move(recipe)),
      inputs(std::move(inputs)) {}

Node::~Node() {
  // The nodes that die with this one form a stack, and each gives up its inputs before it is destroyed.
  NodePtr dying;
  const auto release = [&](std::vector<NodePtr>& nodes) {
    for (NodePtr& node : nodes) {
      NodePtr last = node.use_count() == 1 ? node : nullptr;
      // Unlike reading the count, dropping a share orders this thread after the earlier owners.
      node.reset();
      if (!last) continue;
      last->next_dying_ = std::move(dying);
      dying = std::move(last);
    }
    nodes.clear();
  };
  release(inputs);
  while (dying) {
    const NodePtr node = std::move(dying);
    dying = std::move(node->next_dying_);
    release(node->inputs);
  }
}

std::string_view name_of(const Recipe& recipe) {
  constexpr std::array scans{"cumsum", "cumprod", "cummax", "cummin"};
  constexpr std::array reductions{"sum",    "prod",      "max",     "min",         "argmax",
                                  "argmin", "deviation", "moments", "exponentials"};
  constexpr std::array others{"stored", "constant", "argument", "",       "convert", "where",
                              "view",   "iota",     "bitcast",  "gather", "overlay", "check",
                              "",       "",         "box_blur", "kernel", ""};
  static_assert(others.size() == std::variant_size_v<Recipe>);
  if (const auto* map = std::get_if<Map>(&recipe)) return map->op->name;
  if (const auto* scan = std::get_if<Scan>(&recipe)) return scans.at(static_cast<std::size_t>(scan->combine));
  if (const auto* reduce = std::get_if<Reduce>(&recipe))
    return reductions.at(static_cast<std::size_t>(reduce->combine));
  if (const auto* routine = std::get_if<Routine>(&recipe)) return routine->family->name();
  return others.at(recipe.index());
}

const ir::ScalarOp* scalar_op_of(Combine combine) {
  constexpr std::array rows{"add", "multiply", "maximum", "minimum"};
  const auto position = static_cast<std::size_t>(combine);
  return position < rows.size() ? &ir::scalar_op(rows.at(position)) : nullptr;
}

Scalar identity_of(Combine combine, DType dtype) {
  switch (combine) {
    case Combine::sum:
    case Combine::deviation:
    case Combine::moments: return i64{0};
    case Combine::product: return i64{1};
    case Combine::maximum:
    case Combine::argmax:
    case Combine::exponentials: return lowest(dtype);
    case Combine::minimum:
    case Combine::argmin: return highest(dtype);
  }
  unreachable();
}

i64 largest_radius(DType dtype, bool alpha) {
  // Keeps a window's width within the 32-bit indices.
  constexpr i64 any_type = (i64{1} << 29) - 1;
  if (is_float(dtype)) return any_type;
  const int value_bits = bits_of(dtype) * (alpha ? 2 : 1);
  return (i64{1} << ((64 - value_bits) / 2 - 1)) - 1;
}

}  // namespace tensel::graph
