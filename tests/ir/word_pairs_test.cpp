// Kernels with 64-bit integers split into words, against the same kernels left whole.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "ir/interpreter.h"
#include "ir/words.h"

namespace tensel::ir {
namespace {

/// Numbers of every length, with runs of ones and zeros that carries and ties need.
std::vector<std::pair<u64, u64>> wide_operand_pairs() {
  std::mt19937_64 random(1);
  const auto bit = [&] { return u64{1} << random() % 64; };
  const auto draw = [&]() -> u64 {
    const u64 top = bit();
    switch (random() % 5) {
      case 0: return top - random() % 2;
      case 1: return -top;
      case 2: return top + (top >> (random() % 2 == 0 ? 24 : 53)) * (random() % 4) + random() % 3 - 1;
      default: return random() & (2 * top - 1);
    }
  };
  std::vector<std::pair<u64, u64>> pairs;
  while (pairs.size() < 3000) {
    const u64 a = draw();
    const u64 b = draw();
    const u64 multiple = a - a % std::max<u64>(b, 1);
    pairs.insert(pairs.end(), {{a, b}, {multiple - random() % 2, b}, {a, a ^ (bit() >> 1)}});
  }
  return pairs;
}

void expect_unchanged(const std::function<Value(Value, Value)>& body) {
  Target narrow = full_target();
  narrow.int64 = false;
  const ScalarFunction whole(Type::u64, full_target(), body);
  const ScalarFunction split(Type::u64, narrow, body);
  ASSERT_GT(std::ranges::count(whole.kernel().code, Type::u64, &Instruction::type), 0);
  ASSERT_EQ(std::ranges::count(split.kernel().code, Type::u64, &Instruction::type), 0);
  for (const auto& [a, b] : wide_operand_pairs()) {
    const Driver driver{.error = a % 3 == 0 ? -2 : 2};
    ASSERT_EQ(split(a, b, driver), whole(a, b)) << a << ", " << b << '\n' << to_string(whole.kernel());
  }
}

TEST(WordPairs, ArithmeticCarries) {
  for (const Op op : {Op::add, Op::sub, Op::mul, Op::bit_and, Op::bit_or, Op::bit_xor}) {
    expect_unchanged([&](Value a, Value b) { return apply(op, a, b); });
  }
  expect_unchanged([](Value a, Value) { return ~a + a.like_bits(0x123456789abcdef); });
}

TEST(WordPairs, DivisionIsExact) {
  expect_unchanged([](Value a, Value b) { return select(b == 0, b, a / b); });
}

TEST(WordPairs, ShiftsCrossTheWords) {
  for (const Op op : {Op::shl, Op::shr, Op::sar}) {
    expect_unchanged([&](Value a, Value b) { return apply(op, a, low_word(b) & 63); });
  }
}

TEST(WordPairs, ComparisonsReadBothWords) {
  for (const Op op : {Op::equal, Op::not_equal, Op::less, Op::less_equal, Op::signed_less}) {
    expect_unchanged([&](Value a, Value b) { return compare(op, a, b); });
  }
}

TEST(WordPairs, ConversionsToFloatsRoundOnce) {
  for (const Type type : {Type::f32, Type::f64}) {
    for (const Op op : {Op::from_unsigned, Op::from_signed}) {
      expect_unchanged([&](Value a, Value) { return convert(op, type, a); });
    }
  }
}

TEST(WordPairs, ConversionsFromFloatsTruncate) {
  for (const Type type : {Type::f32, Type::f64}) {
    expect_unchanged([&](Value a, Value) {
      return convert(Op::to_unsigned, Type::u64, convert(Op::from_unsigned, type, a) * 0.9);
    });
    expect_unchanged([&](Value a, Value) {
      return convert(Op::to_signed, Type::u64, convert(Op::from_signed, type, a) * 0.9);
    });
  }
}

TEST(WordPairs, LocalsKeepBothWordsAcrossRegions) {
  expect_unchanged([](Value a, Value b) {
    const Local local(a);
    a.builder->when(a < b, [&] { local.set(local.get() * b); }, [&] { local.set(b); });
    return local.get();
  });
}

}  // namespace
}  // namespace tensel::ir
