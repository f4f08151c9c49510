// Resampling along any axes, at positions that are exact fractions.
#pragma once

#include "ops/primitives.h"
#include "schedule/image/mixing.h"

namespace tensel {

using schedule::Interpolant;

/// Output i lies at (i * step + offset) / divisor, where the source's elements lie at whole numbers.
struct AxisSampling {
  int axis = 0;
  /// The number of outputs.
  i64 size = 1;
  i64 step = 1;
  i64 offset = 0;
  i64 divisor = 1;
  /// For antialiasing: stretches the interpolant by width / divisor, if that is more than 1.
  std::optional<i64> width{};
};

struct Sampling {
  /// `nearest` takes the element at the position's floor, or at the nearer end.
  Interpolant interpolant = Interpolant::linear;
  /// The slope of Keys' cubic at 1.
  double cubic = -0.5;
  /// Without one, what lies outside is left out, and the other weights grow to make up for it.
  std::optional<Edge> edge{};
};

/// `nearest` takes any type; the others take uint8, uint16, float16 and float32, and round once. A weight of
/// zero takes nothing from its element, even if that is NaN.
Tensor resample(std::string_view operation, const Tensor& x, std::vector<AxisSampling> axes,
                const Sampling& sampling);

/// Builds one mixing of the rows and columns of [images, height, width, channels].
class Mixer {
 public:
  /// `recipe` has what the two axes share.
  Mixer(std::string_view operation, const Tensor& batch, const schedule::Mixing& recipe);

  /// Correlates an axis with a float32 vector, whose element `size / 2` lies on the output.
  void slide(int axis, const Tensor& weights);
  /// The same for both axes at once, with a matrix.
  void slide_both(const Tensor& weights);
  void sample(AxisSampling sampling);

  /// After the rows and then the columns have been set, or left as they are.
  [[nodiscard]] Tensor finish() const;

 private:
  void set_sliding(int axis, i64 taps);
  void check_window(i64 terms) const;

  std::string_view operation_;
  schedule::Mixing recipe_;
  std::vector<Tensor> inputs_;
  Shape shape_;
  std::vector<i64> numbers_;
};

/// Throws TypeError unless pixels of this type can be mixed.
void check_mixable(std::string_view operation, std::string_view what, DType dtype);

}  // namespace tensel
