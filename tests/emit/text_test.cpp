// What the text emitters may inline, how WGSL meets its uniformity rules and limits, and minifying.
#include "emit/text.h"

#include <gmock/gmock.h>

#include "emit/browser.h"
#include "emit/wgsl/emit.h"
#include "ir/builder.h"
#include "tensel/error.h"

namespace tensel {
namespace {

using ir::Op;
using ir::Value;
using testing::HasSubstr;
using testing::Not;

class Wgsl : public testing::Test {
 protected:
  void SetUp() override { builder.kernel().buffers = {{"out", true}}; }
  void store(Value word) { builder.store({0, 4}, thread, {word}); }
  std::string source() { return wgsl::emit({builder.kernel(), "test"}); }

  ir::Builder builder{webgpu_target()};
  Value thread = builder.emit(Op::local_id, ir::Type::u32);
};

TEST_F(Wgsl, AReadOfAVariableIsNotMovedPastASet) {
  const ir::Local a(thread);
  const Value next = a.get() + 1;
  a.set(builder.word(7));
  store(next * a.get());
  EXPECT_THAT(source(),
              HasSubstr("let word1 = local0;\n  local0 = 7u;\n  b0_out[local_id] = (word1 + 1u) * local0;"));
}

TEST_F(Wgsl, AReadOfAVariableIsNotMovedIntoALoopThatSetsIt) {
  const ir::Local a(thread);
  const Value first = a.get();
  builder.repeat(thread, [&](Value /*pass*/) { a.set(a.get() + first); });
  store(a.get());
  EXPECT_THAT(source(), HasSubstr("local0 = local0 + word1;"));
}

TEST_F(Wgsl, OnlyABarrierBehindWorkgroupMemoryNeedsProof) {
  const Value slot = builder.word(builder.allocate_shared(1));
  builder.when(builder.emit(Op::group_id, ir::Type::u32) == 0, [&] { builder.barrier(); });
  builder.when(builder.shared_load(slot) == 0, [&] { store(thread); });
  EXPECT_THAT(source(), Not(HasSubstr("workgroupUniformLoad")));
  builder.when(builder.shared_load(slot) == 1, [&] { builder.barrier(); });
  EXPECT_THAT(source(), HasSubstr("if (agreed(loaded1 == 1u, local_id)) {"));
}

TEST_F(Wgsl, AKernelPastTheDefaultLimitsIsRefused) {
  builder.allocate_shared(4097);
  EXPECT_THAT([&] { source(); }, testing::ThrowsMessage<ValueError>(HasSubstr("limit of 16384")));
}

TEST(Minify, KeepsDirectivesAndWhatPartsTokens) {
  EXPECT_EQ(text::minify("#version 300 es\n// map\nuniform usampler2D b12_input;\nvar x: array<u32> = y;\n"),
            "#version 300 es\nuniform usampler2D b12_;var x:array<u32> =y;");
}

TEST(Minify, ReusesANameOnlyAfterItsBlock) {
  EXPECT_EQ(
      text::minify("{ uint local0 = 1u; uint word1 = 2u; local0 = local0 + word1; word1 = local0 + 1u; }"),
      "{uint A=1u,B=2u;A+=B;B=A+1u;}");
  EXPECT_EQ(text::minify("let word0 = 1; { let real1 = word0; } let test2 = word0;"),
            "let A=1;{let B=A;}let B=A;");
}

}  // namespace
}  // namespace tensel
