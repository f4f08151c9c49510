// Branches and loops. The host follows them, so a loop is unrolled.
#include <algorithm>
#include <limits>

#include "onnx/call.h"

namespace tensel::onnx {
namespace {

using enum Precision;

Results branch(Call& c) {
  if (!c.has("else_branch") || !c.has("then_branch")) throw ValueError("one of its branches is missing");
  return c.run(c.real(0) != 0 ? 1 : 0, {});
}

/// The values that a loop carries from pass to pass, and those that it collects.
class Passes {
 public:
  Passes(Call& c, int first, int end) : call_(c) {
    for (int i = first; i < end; ++i) carried.push_back(c.value(i));
    if (length(carried) > c.output_count()) throw ValueError("it has fewer outputs than it carries values");
    collected_.resize(c.output_count() - carried.size());
  }

  void add(std::span<const Value> outputs) {
    if (length(outputs) != call_.output_count())
      fail<ValueError>("its body gives {} values, not {}", outputs.size(), call_.output_count());
    std::copy_n(outputs.begin(), carried.size(), carried.begin());
    for (int i = 0; i < length(collected_); ++i)
      collected_[i].push_back(call_.tensor(outputs[carried.size() + i]));
  }

  Values finish() {
    const Shape axes = call_.extents("scan_output_axes", length(collected_), -max_rank, 0);
    const Shape backwards = call_.extents("scan_output_directions", length(collected_), 0);
    Values outputs = carried;
    for (int i = 0; i < length(collected_); ++i) {
      Tensors& all = collected_[i];
      if (all.empty()) throw ValueError("it makes no pass, so the shape of what it collects is not known");
      if (backwards[i] != 0) std::ranges::reverse(all);
      outputs.emplace_back(stack(all, checked_axis(axes[i], all[0].ndim() + 1)));
    }
    return outputs;
  }

  Values carried;

 private:
  Call& call_;
  std::vector<Tensors> collected_;
};

Results loop(Call& c) {
  const i64 count = c.has(0) ? c.integer(0) : std::numeric_limits<i64>::max();
  Value condition = array_of(Shape{1}, {}, DType::bool_);
  bool goes_on = !c.has(1) || c.real(1) != 0;
  Passes passes(c, 2, c.input_count());
  for (i64 pass = 0; pass < count && goes_on; ++pass) {
    Values inputs{array_of(Shape{pass}, {}), condition};
    inputs.append_range(passes.carried);
    const Values outputs = c.run(0, std::move(inputs));
    if (outputs.empty()) throw ValueError("its body gives no condition");
    passes.add(std::span(outputs).subspan(1));
    condition = outputs[0];
    goes_on = !c.has(1) || c.is_true(condition);
  }
  return passes.finish();
}

Results scan(Call& c) {
  const i64 count = c.integer("num_scan_inputs");
  if (count < 1 || count > c.input_count())
    fail<ValueError>("it cannot scan {} of {} inputs", count, c.input_count());
  const int first = c.input_count() - static_cast<int>(count);
  const Shape axes = c.extents("scan_input_axes", c.input_count() - first, -max_rank, 0);
  const Shape backwards = c.extents("scan_input_directions", c.input_count() - first, 0);
  Tensors sequences;
  for (int i = 0; i < count; ++i) {
    const Tensor steps = moveaxis(c[first + i], {checked_axis(axes[i], c.rank(first + i))}, {0});
    sequences.push_back(backwards[i] != 0 ? flip(steps, std::vector{0}) : steps);
    if (steps.shape()[0] != sequences[0].shape()[0]) throw ValueError("its sequences are not of one length");
  }
  Passes passes(c, 0, first);
  for (i64 pass = 0; pass < sequences[0].shape()[0]; ++pass) {
    Values inputs = passes.carried;
    for (const Tensor& sequence : sequences) inputs.emplace_back(slice(sequence, {pass}));
    passes.add(c.run(0, std::move(inputs)));
  }
  return passes.finish();
}

constexpr Operator table[] = {
    {"If", "condition -> outputs* | else_branch then_branch", declared, branch},
    {"Loop", "count? condition? carried?* -> outputs* | body", declared, loop},
    {"Scan",
     "inputs* -> outputs* | body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
     "scan_output_directions",
     declared, scan},
};

}  // namespace

Operators control_operators() { return table; }

}  // namespace tensel::onnx
