// Seeded random numbers. Each is a function of its position, so a draw fuses with what uses it and takes no
// memory, and every device gets the same bits.
#pragma once

#include "tensel/ops.h"

namespace tensel::random {

/// A handle, whose copies share their state. Thread-safe. A compiled function that draws from one gets new
/// numbers at each call: those that the plain function would have got.
class Generator {
 public:
  /// Without a seed, it takes one from the system.
  explicit Generator(std::optional<std::uint64_t> seed = {}, OptionalDevice device = {});

  void seed(std::optional<std::uint64_t> seed = {}) const;

  /// uint64, with every value equally likely.
  [[nodiscard]] Tensor bits(const Shape& shape) const;
  /// In [0, 1): a multiple of the type's spacing just below 1.
  [[nodiscard]] Tensor random(const Shape& shape, DType dtype = DType::float32) const;

  // The parameters broadcast to the shape, which by default is their own. The type is float32 unless a
  // parameter is a tensor of another float type.

  [[nodiscard]] Tensor uniform(const Operand& low, const Operand& high,
                               const std::optional<Shape>& shape = {}) const;
  [[nodiscard]] Tensor normal(const Operand& mean, const Operand& deviation,
                              const std::optional<Shape>& shape = {}) const;
  [[nodiscard]] Tensor standard_normal(const Shape& shape, DType dtype = DType::float32) const;

  /// From `low` up to `high`, which only `endpoint` includes. No value's chance is off by more than 2^-32 of
  /// itself.
  [[nodiscard]] Tensor integers(const Scalar& low, const Scalar& high, const Shape& shape,
                                DType dtype = DType::int64, bool endpoint = false) const;

  /// The numbers below `count`, as int64.
  [[nodiscard]] Tensor permutation(std::int64_t count) const;
  /// The slices along the axis.
  [[nodiscard]] Tensor permutation(const Tensor& x, int axis = 0) const;

 private:
  struct State;

  /// The same generator, drawing on the device of any tensor among the operands.
  [[nodiscard]] Generator beside(const std::vector<Operand>& operands) const;

  std::shared_ptr<State> state_;
  OptionalDevice device_;
};

inline Generator default_rng(std::optional<std::uint64_t> seed = {}, const OptionalDevice& device = {}) {
  return Generator(seed, device);
}

}  // namespace tensel::random
