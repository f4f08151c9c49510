// Random numbers. The host picks 64 bits for each draw, its stream, and the device runs Philox over those and
// the elements' positions.
#include "tensel/random.h"

#include <cmath>
#include <mutex>
#include <numbers>
#include <random>

#include "core/fail.h"
#include "ops/lines.h"
#include "tensel/elementwise.h"
#include "tensor/capture.h"

namespace tensel::random {
namespace {

constexpr u64 low_mask = 0xffffffff;

Tensor low_half(const Tensor& x) { return x & low_mask; }
Tensor high_half(const Tensor& x) { return bitwise_right_shift(x, 32); }

/// The upper 64 bits of a product.
Tensor high_product(const Tensor& x, u64 factor) {
  const Tensor inner = high_half(x) * (factor & low_mask) + high_half(low_half(x) * (factor & low_mask));
  if (factor <= low_mask) return high_half(inner);
  const Tensor outer = low_half(x) * (factor >> 32) + low_half(inner);
  return high_half(x) * (factor >> 32) + high_half(inner) + high_half(outer);
}

void require_float(std::string_view operation, DType dtype) {
  if (!is_float(dtype)) fail<TypeError>("{}: the type must be a float, not {}", operation, name_of(dtype));
}

/// The top `digits` bits as a fraction. It goes through one word where it can, as many devices emulate two.
Tensor fraction(const Tensor& bits, int digits, DType dtype) {
  const Tensor top = bitwise_right_shift(bits, 64 - digits);
  return astype(digits <= 32 ? astype(top, DType::uint32) : top, dtype) * std::ldexp(1.0, -digits);
}

struct Form {
  Shape shape;
  DType dtype;
};

Form form_of(std::string_view operation, const std::vector<Operand>& parameters,
             const std::optional<Shape>& shape) {
  Form form{shape.value_or(Shape()), float_for(common_dtype(parameters))};
  for (const Operand& parameter : parameters) {
    const auto* tensor = std::get_if<Tensor>(&parameter.value);
    if (tensor != nullptr) form.shape = broadcast_shapes(operation, form.shape, tensor->shape());
  }
  if (shape && form.shape != *shape) {
    fail<ValueError>("{}: the parameters broadcast to {}, not to the size {}", operation,
                     format_list(form.shape), format_list(*shape));
  }
  return form;
}

/// Whether it is not negative, and its bits. Such pairs compare as the numbers do.
std::pair<bool, u64> whole_number(const Scalar& bound) {
  if (std::holds_alternative<double>(bound)) throw TypeError("integers: the bounds must be integers");
  const bool non_negative = holds(DType::uint64, bound);
  return {non_negative, to_bits(bound, non_negative ? DType::uint64 : DType::int64)};
}

}  // namespace

struct Generator::State {
  std::mutex mutex;
  /// The standard fixes its sequence.
  std::mt19937_64 streams;  // NOLINT(cert-msc51-cpp): the generator seeds it
  /// The trace in which it was given a seed. That function gives the same numbers at each call.
  u64 seeded_in = 0;

  u64 next_stream() {
    const std::scoped_lock lock(mutex);
    return streams();
  }

  bool is_fresh_in(u64 trace) {
    const std::scoped_lock lock(mutex);
    return trace != 0 && trace != seeded_in;
  }
};

Generator::Generator(std::optional<std::uint64_t> seed, OptionalDevice device)
    : state_(std::make_shared<State>()), device_(device) {
  this->seed(seed);
}

void Generator::seed(std::optional<std::uint64_t> seed) const {
  const std::scoped_lock lock(state_->mutex);
  std::random_device system;
  state_->streams.seed(seed ? *seed : std::uniform_int_distribution<u64>()(system));
  state_->seeded_in = seed ? Captures::current_trace() : 0;
}

Generator Generator::beside(const std::vector<Operand>& operands) const {
  Generator moved = *this;
  for (const Operand& operand : operands) {
    if (const auto* tensor = std::get_if<Tensor>(&operand.value)) moved.device_ = tensor->device();
  }
  return moved;
}

Tensor Generator::bits(const Shape& shape) const {
  check_shape("random", shape);
  const Device device = device_ ? *device_ : default_device();
  const Tensor stream = state_->is_fresh_in(Captures::current_trace())
                            ? Tensor(Captures::draw(device, std::bind_front(&State::next_stream, state_)))
                            : full({}, state_->next_stream(), DType::uint64, device);
  // Half of the stream is the key, and half shares the counter with the position.
  const i64 count = element_count(shape);
  const Tensor positions =
      bitcast(iota({count}, 0, device), index_dtype(count) == DType::int32 ? DType::uint32 : DType::uint64);
  const u64 position_mask = low_mask | static_cast<u64>(ceil_pow2(count) - 1);
  return philox(reshape(positions, shape) | (stream & ~position_mask), stream);
}

Tensor Generator::random(const Shape& shape, DType dtype) const {
  require_float("random", dtype);
  return fraction(bits(shape), dtype == DType::float64 ? 53 : dtype == DType::float32 ? 24 : 11, dtype);
}

Tensor Generator::uniform(const Operand& low, const Operand& high, const std::optional<Shape>& shape) const {
  const auto [size, dtype] = form_of("uniform", {low, high}, shape);
  const Tensor share = beside({low, high}).random(size, dtype);
  const Tensor start = tensor_of(low, dtype, share.device());
  return start + (tensor_of(high, dtype, share.device()) - start) * share;
}

Tensor Generator::standard_normal(const Shape& shape, DType dtype) const {
  require_float("standard_normal", dtype);
  // Box and Muller's method. For float32, one draw has the bits for both the radius and the angle.
  const bool is_wide = dtype == DType::float64;
  const DType working = is_wide ? dtype : DType::float32;
  const int digits = is_wide ? 64 : 32;
  const Tensor drawn = bits(shape);
  const Tensor chance = fraction(drawn, digits, working) + std::ldexp(0.5, -digits);
  const Tensor turn = fraction(is_wide ? bits(shape) : bitwise_left_shift(drawn, 32), digits, working);
  return astype(sqrt(log(chance) * -2) * cos(turn * (2 * std::numbers::pi)), dtype);
}

Tensor Generator::normal(const Operand& mean, const Operand& deviation,
                         const std::optional<Shape>& shape) const {
  if (deviation.example && as_double(*deviation.example) < 0)
    throw ValueError("normal: the standard deviation cannot be negative");
  const auto [size, dtype] = form_of("normal", {mean, deviation}, shape);
  const Tensor standard = beside({mean, deviation}).standard_normal(size, dtype);
  return tensor_of(mean, dtype, standard.device()) +
         tensor_of(deviation, dtype, standard.device()) * standard;
}

Tensor Generator::integers(const Scalar& low, const Scalar& high, const Shape& shape, DType dtype,
                           bool endpoint) const {
  if (is_float(dtype)) fail<TypeError>("integers: the type must be an integer, not {}", name_of(dtype));
  const auto first = whole_number(low);
  auto last = whole_number(high);
  if (endpoint ? last < first : last <= first)
    throw ValueError("integers: there is no number from low up to high");
  if (!endpoint) last = {last.first && last.second != 0, last.second - 1};
  if (first < whole_number(lowest(dtype)) || last > whole_number(highest(dtype)))
    fail<ValueError>("integers: the bounds are out of range for {}", name_of(dtype));
  // The whole part of the span times a fraction, which has at least 32 bits more than the span. A span of
  // 2^64 wraps to zero.
  const u64 span = last.second - first.second + 1;
  const Tensor drawn = bits(shape);
  Tensor offset = span == 0 ? drawn : high_product(drawn, span);
  if (span > low_mask + 1) offset = offset + (high_product(bits(shape), span) > ~(drawn * span));
  return astype(offset + first.second, dtype);
}

Tensor Generator::permutation(std::int64_t count) const {
  return astype(sorting_places(bits({count}), 0), DType::int64);
}

Tensor Generator::permutation(const Tensor& x, int axis) const {
  axis = normalize_axis("permutation", axis, x.ndim());
  return gather_slices(x, sorting_places(beside({x}).bits({x.shape()[axis]}), 0), axis);
}

}  // namespace tensel::random
