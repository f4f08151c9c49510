// Replays a lifted body, keeping its integers as index expressions wherever they are such.
#include "schedule/body_run.h"

#include <algorithm>

#include "core/fail.h"

namespace tensel::schedule {
namespace {

using ir::Id;
using ir::Op;

// Leaves room for a bounds check to add an extent without overflow.
constexpr i64 largest_offset = i64{1} << 23;
// A hash function's expression would double with each step.
constexpr int most_operations = 40;

/// An integer's value, or a truth as 0 or 1, if it is an index expression.
struct Known {
  std::optional<Expr> expr;
  /// The size of its expression as a tree.
  int operations = 0;
};

std::optional<Expr> is_negative(const Expr& x) {
  if (x.range().hi < 0) return 1;
  return x.range().lo >= 0 ? std::optional<Expr>(0) : std::nullopt;
}

std::optional<Expr> combine(Op op, const Expr& a, const Expr& b) {
  const bool natural = a.range().lo >= 0 && b.range().lo >= 0;
  const i64 constant = b.constant().value_or(INT64_MIN / 2);
  const bool shifts = constant >= 0 && constant < 31;
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a.is_uniform() || b.is_uniform() ? std::optional(a * b) : std::nullopt;
    case Op::udiv: return natural && b.is_uniform() && b.range().lo > 0 ? std::optional(a / b) : std::nullopt;
    case Op::smin: return min(a, b);
    case Op::smax: return max(a, b);
    case Op::shl: return shifts ? std::optional(a * (i64{1} << constant)) : std::nullopt;
    case Op::sar: return shifts ? std::optional(a / (i64{1} << constant)) : std::nullopt;
    case Op::bit_and:
      if (b.constant() && is_pow2(-constant)) return a / -constant * -constant;
      return is_pow2(constant + 1) ? std::optional(a % (constant + 1)) : std::nullopt;
    case Op::signed_less: return is_negative(a - b);
    case Op::equal:
      return is_negative(a - b) == 1 || is_negative(b - a) == 1 ? std::optional<Expr>(0) : std::nullopt;
    default: return std::nullopt;
  }
}

/// Whether 32-bit arithmetic, which wraps, gives the expression's value and checks its bounds rightly.
bool fits(const Expr& x) {
  const index::Range range = x.without_offset().range();
  const i64 slack = std::abs(x.offset());
  return slack <= largest_offset && range.lo - slack > -largest_index && range.hi + slack <= largest_index;
}

/// The value of an int uniform that `compile` has built in.
std::optional<Expr> built_in_integer(const Problem& input) {
  const Step& last = input.source.back();
  if (input.rank() > 0 || last.kind != Step::Kind::constant || last.dtype != DType::int32)
    return std::nullopt;
  return static_cast<std::int32_t>(last.immediate);
}

std::vector<Known> analyse(const KernelFamily& kernel, const Leaves& leaves) {
  std::vector<Known> known;
  for (const ir::Instruction& instruction : kernel.body->code.code) {
    const auto operand = [&](int i) { return known[instruction.slots.at(i)]; };
    Known result;
    if (instruction.op == Op::parameter) {
      result = {leaves[instruction.immediate], 1};
    } else if (instruction.op == Op::constant && instruction.type == ir::Type::u32) {
      result.expr = static_cast<std::int32_t>(instruction.immediate);
    } else if (instruction.op == Op::read) {
      result.expr = built_in_integer(kernel.parts[instruction.immediate]);
    } else if (instruction.op == Op::select && operand(0).expr) {
      result = operand(*operand(0).expr != 0 ? 1 : 2);
    } else if (instruction.count == 2 && operand(0).expr && operand(1).expr) {
      const int a = operand(0).operations;
      const int b = operand(1).operations;
      result.operations = a + b + 1 + (instruction.op == Op::mul ? a * b : 0);
      if (instruction.type == ir::Type::boolean && instruction.op == Op::bit_xor) {
        result.expr = *operand(0).expr != *operand(1).expr ? 1 : 0;
      } else if (result.operations <= most_operations) {
        result.expr = combine(instruction.op, *operand(0).expr, *operand(1).expr);
      }
    }
    if (result.expr && !fits(*result.expr)) result.expr.reset();
    if (!result.expr || result.expr->constant()) result.operations = 0;
    known.push_back(std::move(result));
  }
  return known;
}

class Runner {
 public:
  Runner(Writer& writer, const Problem& problem, const KernelFamily& kernel)
      : writer_(writer), problem_(problem), kernel_(kernel), code_(kernel.body->code) {}

  void run(const std::vector<Leaves>& runs, const Sink& sink) {
    for (const Leaves& leaves : runs) runs_.push_back({analyse(kernel_, leaves), Values(code_.code.size())});
    for (int input = 0; input < length(kernel_.body->reads); ++input) read_early(input);
    for (int i = 0; i < length(runs); ++i) replay(runs_[i], runs[i], sink);
  }

 private:
  struct Run {
    std::vector<Known> known;
    Values values;
  };

  [[nodiscard]] std::vector<Id> coordinates_of(const ir::Instruction& access) const {
    std::vector<Id> ids;
    for (Id list = access.slots[0]; code_.code[list].op == Op::append; list = code_.code[list].slots[0]) {
      ids.insert(ids.begin(), code_.code[list].slots[1]);
    }
    return ids;
  }

  /// A coordinate that is no index expression becomes 0 where it is outside, which `inside` then says.
  Point locate(const Run& run, const ir::Instruction& access, const Problem& tensor, Value& inside) {
    Point point;
    for (const Id id : coordinates_of(access)) {
      const Expr& extent = tensor.extents[point.coordinates.size()];
      if (const std::optional<Expr>& coordinate = run.known[id].expr) {
        point.coordinates.push_back(*coordinate);
        point.valid.require_non_negative(*coordinate);
        point.valid.require_below(*coordinate, extent);
        continue;
      }
      const Value fits = run.values[id] < writer_.value(extent);
      inside = inside & fits;
      point.coordinates.push_back(
          writer_.bind(select(fits, run.values[id], writer_.word(0)), {0, extent.range().hi - 1}));
    }
    return point;
  }

  Value or_zero(Value element, const Point& point, Value inside) {
    return select(inside & writer_.holds(point.valid), element, element.like_bits(0));
  }

  void read_early(int input) {
    if (kernel_.body->reads[input] == 0) return;
    Points points;
    std::vector<Value*> results;
    Value inside = writer_.truth(true);
    for (Id id = 0; id < length(code_.code); ++id) {
      const ir::Instruction& read = code_.code[id];
      if (read.op != Op::read || read.immediate != static_cast<u64>(input)) continue;
      for (Run& run : runs_) {
        const auto is_known = [&](Id coordinate) { return run.known[coordinate].expr.has_value(); };
        if (!std::ranges::all_of(coordinates_of(read), is_known)) continue;
        points.push_back(locate(run, read, kernel_.parts[input], inside));
        results.push_back(&run.values[id]);
      }
    }
    if (points.empty()) return;
    const Values elements = Hooks(writer_, kernel_.parts[input]).load(points);
    for (int i = 0; i < length(points); ++i) *results[i] = or_zero(elements[i], points[i], inside);
  }

  void replay(Run& run, const Leaves& leaves, const Sink& sink) {
    for (Id id = 0; id < length(code_.code); ++id) {
      const ir::Instruction& instruction = code_.code[id];
      const std::optional<i64> constant = run.known[id].expr ? run.known[id].expr->constant() : std::nullopt;
      Value& result = run.values[id];
      if (result.builder != nullptr || instruction.op == Op::append) continue;
      if (constant) {
        result = writer_.constant(instruction.type, static_cast<u64>(*constant));
      } else if (instruction.op == Op::parameter) {
        result = writer_.value(leaves[instruction.immediate]);
      } else if (instruction.op == Op::read) {
        const Problem& input = kernel_.parts[instruction.immediate];
        Value inside = writer_.truth(true);
        const Point point = locate(run, instruction, input, inside);
        result = or_zero(Hooks(writer_, input).load({point}).front(), point, inside);
      } else if (instruction.op == Op::write) {
        Value inside = writer_.truth(true);
        const Point point = locate(run, instruction, problem_, inside);
        writer_.when(inside, [&] {
          sink(static_cast<int>(instruction.immediate), point, run.values[instruction.slots[1]]);
        });
      } else {
        Values operands;
        for (const Id operand : instruction.operands()) operands.push_back(run.values[operand]);
        result = writer_.emit(instruction.op, instruction.type, operands, instruction.immediate);
      }
    }
  }

  Writer& writer_;
  const Problem& problem_;
  const KernelFamily& kernel_;
  const ir::Kernel& code_;
  std::vector<Run> runs_;
};

}  // namespace

void run_body(Writer& writer, const Problem& problem, const KernelFamily& kernel,
              const std::vector<Leaves>& runs, const Sink& sink) {
  Runner(writer, problem, kernel).run(runs, sink);
}

Value is_loop_budget_spent(Writer& writer, Value unknown) {
  // The optimiser may move a pass or two out of the loop.
  constexpr int enough = 8;
  const Value wanted = unknown + enough;
  const ir::Local passes(writer.word(0));
  writer.loop([&] {
    passes.set(passes.get() + 1);
    writer.leave_if(passes.get() >= wanted);
  });
  return passes.get() != wanted;
}

}  // namespace tensel::schedule
