// Recurrent layers, unrolled. The inputs' products for all steps are one matrix product.
#include <algorithm>

#include "onnx/call.h"

namespace tensel::onnx {
namespace {

using enum Precision;

constexpr i64 longest_sequence = 10'000;

/// One direction of a layer.
struct Cell {
  Call& c;
  int direction = 0;
  i64 hidden = 0;
  /// The kind's own, which stand in for the attribute.
  std::vector<std::string_view> activations;
  /// The recurrent weights, transposed, and their bias.
  Tensor weights;
  Tensor bias;

  [[nodiscard]] Tensor gates(const Tensor& x, i64 first, i64 count = 1) const {
    return slice_axis(x, -1, {first * hidden, (first + count) * hidden});
  }
  [[nodiscard]] Tensor recur(const Tensor& h, i64 first, i64 count) const {
    return matmul(h, gates(weights, first, count)) + gates(bias, first, count);
  }
  [[nodiscard]] Tensor activate(int i, const Tensor& x) const {
    const Tensor clipped = c.has("clip") && i < 2 ? clip(x, -c.real("clip"), c.real("clip")) : x;
    if (activations[i] == "Relu") return relu(clipped);
    return activations[i] == "Tanh" ? tanh(clipped) : sigmoid(clipped);
  }
};

/// From the step's share of the inputs' product and the old state, to the new state. The hidden one is first.
using Step = Tensors (*)(const Cell&, const Tensor&, const Tensors&);

Tensors plain_step(const Cell& cell, const Tensor& x, const Tensors& state) {
  return {cell.activate(0, x + cell.recur(state[0], 0, 1))};
}

Tensors gated_step(const Cell& cell, const Tensor& x, const Tensors& state) {
  const Tensor& h = state[0];
  const bool resets_last = cell.c.flag("linear_before_reset");
  const Tensor sums = cell.recur(h, 0, resets_last ? 3 : 2);
  const Tensor update = cell.activate(0, cell.gates(x, 0) + cell.gates(sums, 0));
  const Tensor reset = cell.activate(0, cell.gates(x, 1) + cell.gates(sums, 1));
  const Tensor recalled = resets_last ? reset * cell.gates(sums, 2) : cell.recur(reset * h, 2, 1);
  return {(1 - update) * cell.activate(1, cell.gates(x, 2) + recalled) + update * h};
}

Tensors memory_step(const Cell& cell, const Tensor& x, const Tensors& state) {
  const Tensor sums = x + cell.recur(state[0], 0, 4);
  const auto gate = [&](i64 i, const Tensor& memory) {
    if (!cell.c.has(7)) return cell.activate(0, cell.gates(sums, i));
    return cell.activate(
        0, cell.gates(sums, i) + cell.gates(slice(cell.c[7], {i64{cell.direction}}), i) * memory);
  };
  const Tensor memory =
      gate(2, state[1]) * state[1] + gate(0, state[1]) * cell.activate(1, cell.gates(sums, 3));
  return {gate(1, memory) * cell.activate(2, memory), memory};
}

Results layer(Call& c, Step step, i64 gates, int states, const std::vector<std::string_view>& activations) {
  const auto time_first = [&](const Tensor& x) { return c.flag("layout") ? swapaxes(x, 0, 1) : x; };
  (void)c.shape(0, 3, 3);
  const Tensor x = time_first(c[0]);
  const i64 steps = x.shape()[0];
  const i64 hidden = c.shape(2, 3, 3)[2];
  const std::string_view way = c.text("direction", "forward");
  const int directions = way == "bidirectional" ? 2 : 1;
  if (steps < 1 || steps > longest_sequence)
    fail<ValueError>("its {} steps are not from 1 to {}", steps, longest_sequence);
  if (c.shape(1) != Shape{directions, gates * hidden, x.shape()[2]} ||
      c.shape(2) != Shape{directions, gates * hidden, hidden})
    fail<ValueError>("weights {} and {} do not suit it", format_list(c.shape(1)), format_list(c.shape(2)));
  const Tensor biases = c.has(3) ? reshape(c[3], {directions, 2, gates * hidden})
                                 : zeros({directions, 2, gates * hidden}, x.dtype(), c.device());

  // The hidden state at every step, then each last state; for each, one tensor for each direction.
  std::vector<Tensors> results(1 + states);
  for (int direction = 0; direction < directions; ++direction) {
    const i64 d = direction;
    Cell cell{
        c, direction, hidden, activations, matrix_transpose(slice(c[2], {d})), slice(biases, {d, i64{1}})};
    if (c.has("activations")) {
      const std::vector<std::string_view> listed = c.texts("activations");
      if (listed.size() < directions * activations.size()) throw ValueError("it lists too few activations");
      std::copy_n(listed.begin() + d * length(activations), activations.size(), cell.activations.begin());
    }
    const Tensor inputs = matmul(x, matrix_transpose(slice(c[1], {d}))) + slice(biases, {d, i64{0}});
    const Tensor nothing = zeros({x.shape()[1], hidden}, x.dtype(), c.device());
    Tensors state;
    for (int i = 5; i < 5 + states; ++i)
      state.push_back(c.has(i) ? reshape(slice(time_first(c[i]), {d}), nothing.shape()) : nothing);
    Tensors outputs(steps, nothing);
    for (i64 i = 0; i < steps; ++i) {
      const i64 t = direction == 1 || way == "reverse" ? steps - 1 - i : i;
      const Tensors next = step(cell, slice(inputs, {t}), state);
      const auto within = [&](const Tensor& value, const Tensor& past_the_end) {
        return c.has(4) ? where(along(c[4], 0, 2) > t, value, past_the_end) : value;
      };
      outputs[t] = within(next[0], nothing);
      for (int s = 0; s < states; ++s) state[s] = within(next[s], state[s]);
    }
    results[0].push_back(stack(outputs));
    for (int s = 0; s < states; ++s) results[1 + s].push_back(state[s]);
  }
  const Tensor all = stack(results[0], 1);
  Values values{c.flag("layout") ? moveaxis(all, {2}, {0}) : all};
  for (int s = 1; s <= states; ++s) values.emplace_back(time_first(stack(results[s])));
  return values;
}

#define TENSEL_RECURRENT \
  "activations=Relu,Sigmoid,Tanh clip direction=forward,reverse,bidirectional hidden_size layout"

constexpr Operator table[] = {
    {"RNN", "X W R B? lengths? h? -> Y h | " TENSEL_RECURRENT, wide,
     [](Call& c) { return layer(c, plain_step, 1, 1, {"Tanh"}); }},
    {"GRU", "X W R B? lengths? h? -> Y h | linear_before_reset " TENSEL_RECURRENT, wide,
     [](Call& c) { return layer(c, gated_step, 3, 1, {"Sigmoid", "Tanh"}); }},
    {"LSTM", "X W R B? lengths? h? c? P? -> Y h c | input_forget=0 " TENSEL_RECURRENT, wide,
     [](Call& c) { return layer(c, memory_step, 4, 2, {"Sigmoid", "Tanh", "Tanh"}); }},
};

}  // namespace

Operators recurrent_operators() { return table; }

}  // namespace tensel::onnx
