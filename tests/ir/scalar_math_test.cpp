// The float32 rows on drivers as loose as Vulkan allows. The Python tests cover the device at hand.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "ir/interpreter.h"
#include "ir/scalar_table.h"

namespace tensel::ir {
namespace {

constexpr std::array drivers{Driver{true, false, 2}, Driver{true, true, -2}, Driver{false, true, 2},
                             Driver{false, false, -2}};

class Row {
 public:
  /// The target does not promise exact division.
  explicit Row(std::string_view name)
      : function_(Type::f32, Target{},
                  [&](Value a, Value b) { return apply(scalar_op(name), DType::float32, Values{a, b}); }) {}

  float operator()(float a, float b, const Driver& driver) const {
    return std::bit_cast<float>(
        static_cast<u32>(function_(std::bit_cast<u32>(a), std::bit_cast<u32>(b), driver)));
  }

 private:
  ScalarFunction function_;
};

std::vector<std::pair<float, float>> operand_pairs() {
  using Limits = std::numeric_limits<float>;
  std::vector<float> edges{0,
                           Limits::denorm_min(),
                           1e-40F,
                           Limits::min(),
                           0.5,
                           1,
                           3,
                           2e38F,
                           Limits::max(),
                           Limits::infinity(),
                           Limits::quiet_NaN()};
  for (int i = length(edges) - 1; i >= 0; --i) edges.push_back(-edges[i]);
  std::vector<std::pair<float, float>> pairs;
  for (const float a : edges) {
    for (const float b : edges) pairs.emplace_back(a, b);
  }
  std::mt19937 random(1);
  const auto draw = [&] {
    const float any = std::bit_cast<float>(static_cast<u32>(random()));
    if (random() % 3 == 0) return any;
    const auto digits = static_cast<float>(static_cast<std::int32_t>(random()));
    return std::ldexp(digits, static_cast<int>(random() % 3 == 0 ? random() % 12 : 0) - 31);
  };
  while (pairs.size() < 2500) pairs.push_back({draw(), draw()});
  return pairs;
}

/// Infinite where NaN, an infinity or a sign disagrees.
double error_in_ulps(float got, double exact) {
  const auto wanted = static_cast<float>(exact);
  if (std::isnan(got) || std::isnan(wanted)) return std::isnan(got) == std::isnan(wanted) ? 0 : INFINITY;
  if (std::signbit(got) != std::signbit(wanted)) return INFINITY;
  if (got == wanted) return 0;
  return std::abs(got - exact) / std::ldexp(1.0, std::clamp(std::ilogb(wanted), -126, 127) - 23);
}

/// Or so nearly that a rounding error makes it one.
bool is_subnormal(double x) { return x != 0 && std::abs(x) < 0x1.001p-126; }

struct Case {
  const char* name;
  double ulps;
  double (*exact)(double, double);
};

double remainder(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0, b);
  return (rest < 0) == (b < 0) ? rest : rest + b;
}

class LooseDriver : public testing::TestWithParam<Case> {};

TEST_P(LooseDriver, StaysWithinTheBound) {
  const auto [name, ulps, function] = GetParam();
  const Row row(name);
  double worst = 0;
  std::string where;
  for (const auto& [a, b] : operand_pairs()) {
    const double exact = function(a, b);
    const bool passes_through_subnormal = function == remainder && is_subnormal(std::fmod(a, b));
    const bool may_flush =
        is_subnormal(a) || is_subnormal(b) || is_subnormal(exact) || passes_through_subnormal;
    for (const Driver& driver : drivers) {
      if (driver.flushes_subnormals && may_flush) continue;
      const float got = row(a, b, driver);
      if (error_in_ulps(got, exact) <= worst) continue;
      worst = error_in_ulps(got, exact);
      where =
          fmt::format("({}, {}) gave {}, not {}, on driver {}", a, b, got, exact, &driver - drivers.data());
    }
  }
  EXPECT_LE(worst, ulps) << where;
}

INSTANTIATE_TEST_SUITE_P(Rows, LooseDriver,
                         testing::ValuesIn(std::to_array<Case>({
                             {"divide", 2.5, [](double a, double b) { return a / b; }},
                             {"remainder", 0, remainder},
                             {"pow", 7, [](double a, double b) { return std::pow(a, b); }},
                             {"atan2", 3, [](double a, double b) { return std::atan2(a, b); }},
                             {"sqrt", 0.5, [](double a, double) { return std::sqrt(a); }},
                             {"exp", 1, [](double a, double) { return std::exp(a); }},
                             {"exp2", 1, [](double a, double) { return std::exp2(a); }},
                             {"log", 1.5, [](double a, double) { return std::log(a); }},
                             {"log2", 2, [](double a, double) { return std::log2(a); }},
                             {"expm1", 2, [](double a, double) { return std::expm1(a); }},
                             {"log10", 1.5, [](double a, double) { return std::log10(a); }},
                             {"log1p", 2, [](double a, double) { return std::log1p(a); }},
                             {"hypot", 1.5, [](double a, double b) { return std::hypot(a, b); }},
                             {"erf", 3, [](double a, double) { return std::erf(a); }},
                             {"sinh", 3, [](double a, double) { return std::sinh(a); }},
                             {"cosh", 2, [](double a, double) { return std::cosh(a); }},
                             {"tanh", 3, [](double a, double) { return std::tanh(a); }},
                             {"asinh", 3, [](double a, double) { return std::asinh(a); }},
                             {"acosh", 3, [](double a, double) { return std::acosh(a); }},
                             {"atanh", 5, [](double a, double) { return std::atanh(a); }},
                             {"sin", 3, [](double a, double) { return std::sin(a); }},
                             {"cos", 3, [](double a, double) { return std::cos(a); }},
                             {"tan", 5, [](double a, double) { return std::tan(a); }},
                             {"asin", 3, [](double a, double) { return std::asin(a); }},
                             {"acos", 3, [](double a, double) { return std::acos(a); }},
                             {"atan", 3, [](double a, double) { return std::atan(a); }},
                         })),
                         [](const auto& row) { return row.param.name; });

TEST(LooseDriverResults, AreExactWhereAFloatHoldsThem) {
  const Row divide("divide");
  const Row floor_divide("floor_divide");
  const Row sqrt("sqrt");
  const Row pow("pow");
  for (const Driver& driver : drivers) {
    for (int i = 1; i < 250; ++i) {
      const auto n = static_cast<float>(i);
      const auto m = static_cast<float>(i * 37 % 1000);
      ASSERT_EQ(divide(n * m, n, driver), m);
      ASSERT_EQ(floor_divide(n * m + n - 1, n, driver), m);
      ASSERT_EQ(sqrt(m * m, 0, driver), m);
      ASSERT_EQ(pow(-n, 3, driver), -n * n * n);
    }
  }
}

TEST(ScalarTable, NoRowSpendsTheLoopBudget) {
  for (const ScalarOp& op : scalar_ops()) {
    for (const DType dtype : {DType::int64, DType::float32}) {
      const bool on_floats = op.takes == Takes::floats;
      const bool on_both = op.takes == Takes::anything || op.takes == Takes::numbers;
      if (!on_both && on_floats != tensel::is_float(dtype)) continue;
      const ScalarFunction row(register_type(dtype), Target{},
                               [&](Value a, Value b) { return apply(op, dtype, Values{a, b}); });
      EXPECT_EQ(std::ranges::count(row.kernel().code, Op::begin_loop, &Instruction::op), 0) << op.name;
    }
  }
}

}  // namespace
}  // namespace tensel::ir
