// Index expressions as IR, and lanes as memory accesses.
#include "schedule/writer.h"

#include <gmock/gmock.h>

#include "index/generators.h"
#include "ir/interpreter.h"
#include "ir/words.h"
#include "schedule/memory.h"
#include "tensel/error.h"

namespace tensel::schedule {
namespace {

using testing::ElementsAre;

/// Runs a finished kernel with the parameters that the host would pass.
void run(const Stage& stage, ir::Memory& memory, std::span<const i64> symbols) {
  ir::Kernel kernel = *stage.kernel;
  for (ir::Instruction& instruction : kernel.code) {
    if (instruction.op != ir::Op::parameter) continue;
    instruction.op = ir::Op::constant;
    instruction.immediate = stage.parameters.at(instruction.immediate).evaluate(symbols);
  }
  ir::interpret(kernel, memory);
}

i64 on_device(const index::Space& space, const Expr& expr, const index::Point& at) {
  Writer writer(Target{}, "index", 1);
  const int in = writer.buffer(0, "in", false);
  std::vector<Expr> bound;
  for (const index::Range range : space.variables) {
    bound.push_back(writer.bind(writer.load({in}, writer.word(length(bound))).front(), range));
  }
  writer.store({writer.buffer(1, "out", true)}, writer.word(0), {writer.value(expr.substitute(bound))});
  ir::Memory memory{{at.variables.begin(), at.variables.end()}, {0}};
  run(writer.finish(), memory, at.symbols);
  return static_cast<std::int32_t>(memory[1][0]);
}

RC_GTEST_PROP(Writer, ComputesWhatTheExpressionMeans, ()) {
  const index::Space space = index::Space::pick();
  const index::Formula formula = index::Formula::pick(space, 3);
  RC_LOG() << formula.text;
  for (const index::Point& at : space.pick_points()) {
    RC_ASSERT(on_device(space, formula.simplified, at) == formula.direct(at));
  }
}

RC_GTEST_PROP(Writer, DividesTheLargestIndicesByAnySymbol, ()) {
  constexpr i64 most = (i64{1} << 31) - 1;
  const index::Space space{{{-most, most}}, {{1, most}}};
  const Expr quotient = Expr::variable(0, space.variables[0]) / Expr::symbol(0, space.symbols[0]);
  const i64 divisor = std::max<i64>(index::pick(1, most) >> index::pick(0, 30), 1);
  const i64 multiple = most / divisor * divisor;
  for (const i64 x : {most, -most, multiple, multiple - 1, -multiple}) {
    RC_ASSERT(on_device(space, quotient, {{x}, {divisor}}) == floor_div(x, divisor));
  }
}

RC_GTEST_PROP(Writer, ComputesIndicesPast32Bits, ()) {
  Target target = ir::full_target();
  target.wide_indices = true;
  index::Space space = index::Space::pick();
  // A wide problem's sizes are constants.
  for (index::Range& symbol : space.symbols) symbol.hi = symbol.lo;
  const i64 scale = index::pick(1, i64{1} << 34);
  const i64 divisor = std::max<i64>(index::pick(1, i64{1} << 36) >> index::pick(0, 35), 1);
  const index::Formula formula = index::Formula::pick(space, 2);
  const Expr large = formula.simplified * scale + Expr::variable(0, space.variables[0]);
  RC_PRE(std::max(-large.range().lo, large.range().hi) < most_wide_elements << 20);
  const index::Point at = space.pick_points().front();
  for (const Expr& expr : {large, large / divisor, large % divisor, index::clamp(large, -divisor, divisor)}) {
    Writer writer(target, "index", 1);
    const int in = writer.buffer(0, "in", false);
    std::vector<Expr> bound;
    for (const index::Range range : space.variables)
      bound.push_back(writer.bind(writer.load({in}, writer.word(length(bound))).front(), range));
    Predicate below;
    below.require_below(expr.substitute(bound), divisor);
    Values words = ir::to_words(writer.value(expr.substitute(bound), ir::Type::u64));
    words.push_back(ir::low_word(writer.holds(below)));
    for (int i = 0; i < length(words); ++i)
      writer.store({writer.buffer(1, "out", true)}, writer.word(i), {words[i]});
    ir::Memory memory{{at.variables.begin(), at.variables.end()}, {0, 0, 0}};
    run(writer.finish(), memory, at.symbols);
    const i64 expected = expr.evaluate(at.variables, at.symbols);
    RC_ASSERT(static_cast<i64>(u64{memory[1][1]} << 32 | memory[1][0]) == expected);
    RC_ASSERT((memory[1][2] != 0) == (expected < divisor));
  }
}

RC_GTEST_PROP(Writer, DividesWideIndicesBySmallConstantsInWords, ()) {
  Target target = ir::full_target();
  target.wide_indices = true;
  const i64 most = std::max(index::pick(1, i64{1} << 38) >> index::pick(0, 7), i64{1} << 31);
  const i64 divisor = std::max<i64>(index::pick(1, i64{1} << 24) >> index::pick(0, 23), 3);
  const i64 multiple = index::pick(1, most / divisor) * divisor;
  for (const i64 x : {most, multiple, multiple - 1, -multiple, -most}) {
    Writer writer(target, "index", 1);
    Values halves;
    for (const int i : {0, 1})
      halves.push_back(writer.load({writer.buffer(0, "in", false)}, writer.word(i))[0]);
    const Expr index = writer.bind(ir::from_words(ir::Type::u64, halves), {-most, most});
    halves = ir::to_words(writer.value(index / divisor, ir::Type::u64));
    for (const int i : {0, 1}) writer.store({writer.buffer(1, "out", true)}, writer.word(i), {halves[i]});
    const Stage stage = writer.finish();
    for (const ir::Instruction& instruction : stage.kernel->code)
      RC_ASSERT(instruction.op != ir::Op::udiv || instruction.type == ir::Type::u32);
    ir::Memory memory{{static_cast<u32>(x), static_cast<u32>(x >> 32)}, {0, 0}};
    run(stage, memory, {});
    RC_ASSERT(static_cast<i64>(u64{memory[1][1]} << 32 | memory[1][0]) == floor_div(x, divisor));
  }
}

TEST(Writer, RefusesAWordThatCannotHoldItsIndex) {
  Target target = ir::full_target();
  target.wide_indices = true;
  Writer writer(target, "index", 64);
  EXPECT_THROW(writer.value(writer.thread() * (i64{1} << 26)), MemoryError);
}

/// The bytes of each store that 16 neighbouring bytes take, from `stride` times the invocation's number.
std::vector<int> store_widths(DType dtype, i64 stride) {
  Writer writer(ir::full_target(), "fill", 64);
  std::vector<Lane> lanes;
  for (i64 i = 0; i < 16 / size_of(dtype); ++i) lanes.push_back({writer.thread() * stride + i, {}});
  const Values values(lanes.size(), ir::element_constant(writer, dtype, 1));
  store_lanes(writer, writer.buffer(0, "out", true), dtype, lanes, values);
  std::vector<int> widths;
  const Stage stage = writer.finish();
  for (const ir::Instruction& instruction : stage.kernel->code) {
    if (instruction.op == ir::Op::store) widths.push_back(instruction.access().bytes);
  }
  return widths;
}

TEST(Lanes, MergeAsFarAsTheirAlignmentAllows) {
  EXPECT_THAT(store_widths(DType::float32, 4), ElementsAre(16));
  EXPECT_THAT(store_widths(DType::float32, 6), ElementsAre(8, 8));
  EXPECT_THAT(store_widths(DType::float32, 5), ElementsAre(4, 4, 4, 4));
  EXPECT_THAT(store_widths(DType::uint8, 32), ElementsAre(16));
  EXPECT_THAT(store_widths(DType::uint8, 20), ElementsAre(4, 4, 4, 4));
}

}  // namespace
}  // namespace tensel::schedule
