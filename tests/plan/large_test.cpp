// Plans for tensors past one binding and past 32-bit indices.
#include <gmock/gmock.h>

#include <algorithm>

#include "emit/spirv/emit.h"
#include "ir/interpreter.h"
#include "plan/paper_device.h"

namespace tensel {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Target target_with_pages() {
  Target target = ir::full_target();
  target.page_bytes = i64{1} << 30;
  target.max_paged_bytes = i64{1} << 37;
  return target;
}

bool has_wide_access(const ir::Kernel& kernel) {
  return std::ranges::any_of(kernel.code, [&](const ir::Instruction& instruction) {
    return accesses_buffer(instruction.op) && kernel.code[instruction.slots[0]].type == ir::Type::u64;
  });
}

TEST(LargePlans, EveryFamilyAddressesPast32Bits) {
  PaperDevice paper(target_with_pages());
  const Tensor x = paper.input({8200, 1000, 1100}, DType::uint8);
  const Tensor images = reshape(x, {8200, 1000, 275, 4});
  const Tensor halves = paper.input(x.shape(), DType::float16);
  const Tensor heads = reshape(halves, {8200, 11, 1000, 100});
  // So long that even its 16-byte vectors cannot be counted in 32 bits.
  const Tensor flat = paper.input({i64{1} << 36}, DType::uint8);
  const std::map<std::string, Tensor> results{
      {"map", slice(flat, {Slice{.start = 1}}) + 1},
      {"transpose", permute_dims(x, {2, 1, 0}) + 1},
      {"take", take(flat, paper.input({5}, DType::int32))},
      {"sum", sum(flat)},
      {"argmax", argmax(flat)},
      {"scan", cumsum(flat, 0, {.dtype = DType::uint8})},
      {"sort", sort(reshape(x, {8200, -1}), 1)},
      {"scatter", scatter(halves, paper.input({1, 1000, 1}, DType::int32), halves, 1, Scatter::add)},
      {"matmul", matmul(halves, paper.input({1100, 1000}, DType::float16))},
      {"attention", nn::attention(heads, heads, heads)},
      {"blur", image::box_blur(images, 40)}};
  for (const auto& [name, result] : results) {
    SCOPED_TRACE(name);
    bool is_wide = false;
    for (const plan::Launch& launch : paper.plan({result}).launches) {
      is_wide = is_wide || has_wide_access(*launch.stage->kernel);
      EXPECT_EQ(spirv::find_fault(spirv::emit(launch.stage->kernel, target_with_pages())), "");
    }
    EXPECT_TRUE(is_wide);
  }
}

TEST(LargePlans, PagesAloneNeedNoWideIndices) {
  PaperDevice paper(target_with_pages());
  const plan::Program program = paper.plan({paper.input({3 << 29}) * paper.input({1})});
  const ir::Kernel& kernel = *program.launches.at(0).stage->kernel;
  EXPECT_EQ(std::ranges::count(kernel.buffers, true, &ir::Buffer::paged), 2);
  EXPECT_FALSE(has_wide_access(kernel));
}

TEST(LargePlans, ScratchMemoryGetsWideIndicesWhereItsTensorsNeedNone) {
  PaperDevice paper(target_with_pages());
  const plan::Program program = paper.plan({argsort(paper.input({3 << 29}, DType::int64), 0)});
  EXPECT_TRUE(std::ranges::any_of(
      program.launches, [](const plan::Launch& launch) { return has_wide_access(*launch.stage->kernel); }));
}

TEST(LargePlans, WhatCannotRunNamesItsLimit) {
  PaperDevice paper(target_with_pages());
  const Tensor one = paper.input({1}, DType::uint8);
  EXPECT_THAT([&] { paper.plan({sort(broadcast_to(one, {i64{1} << 32}), 0)}); },
              ThrowsMessage<MemoryError>(HasSubstr("limit of 2130706432")));
  EXPECT_THAT([&] { paper.plan({broadcast_to(one, {i64{1} << 37}) + 1}); },
              ThrowsMessage<MemoryError>(HasSubstr("limit of 137438953472")));
  EXPECT_THAT([&] { paper.plan({max(broadcast_to(one, {i64{1} << 39}))}); },
              ThrowsMessage<MemoryError>(HasSubstr("limit of 274877906944")));
  PaperDevice without_pages(ir::full_target());
  EXPECT_THAT([&] { without_pages.plan({max(broadcast_to(without_pages.input({1}), {i64{1} << 32}))}); },
              ThrowsMessage<MemoryError>(HasSubstr("limit of 2130706432")));
}

}  // namespace
}  // namespace tensel
