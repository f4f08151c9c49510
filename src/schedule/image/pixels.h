// What the image kernels share: edges, pixels as float32 terms and back, and kernels that make each element
// on its own, on any target.
#pragma once

#include "schedule/image/mixing.h"
#include "schedule/pixel_sums.h"

namespace tensel::schedule {

inline Value real(Writer& writer, double number) { return writer.constant(ir::Type::f32, 0).like(number); }
inline Value real(Value integer) { return convert(ir::Op::from_signed, ir::Type::f32, integer); }
inline Value as_word(Value x) { return convert(ir::Op::bitcast, ir::Type::u32, x); }
inline Value as_real(Value word) { return convert(ir::Op::bitcast, ir::Type::f32, word); }

/// Signed positions as variables. Equal values get one variable, so that their loads can merge.
std::vector<Expr> bind_positions(Writer& writer, const Values& positions);

/// How pixels become the terms of sums, and sums become pixels.
struct PixelFormat {
  Edge edge = Edge::clamp;
  bool weigh = false;
  bool unweigh = false;
  DType result = DType::float32;
  /// What the sums are divided by.
  double total = 1;

  /// Whether points must come as whole pixels, one channel after another.
  [[nodiscard]] bool joins_channels() const { return weigh || unweigh; }
  /// Along `axes` the points may lie outside the source, where the edge rule says what they hold.
  Values load(Writer& writer, const Problem& source, Points points, const Order& axes) const;
  /// Integers are rounded and saturate.
  [[nodiscard]] Values finish(Values sums, i64 channels) const;
};

/// Adds term `k` to the sums. Past the last term, `live` is false.
using AddTerm = std::function<Values(const Expr& k, const Predicate& live, Values sums)>;

/// `width` sums of `count` terms each, `unroll` terms at a time. A long sum goes by blocks, for accuracy.
Values sum_terms(Writer& writer, const Expr& count, int width, i64 unroll, const AddTerm& add_term);

/// A small problem has symbols even for its channels. This makes them a constant again, unless it is 0.
Problem with_channels(Problem problem, i64 channels);

/// Adds a row-major scratch tensor to the schedule. Hooks store it and load it like any other.
Problem add_scratch(Schedule& schedule, const Problem& whole, std::vector<Expr> extents, DType dtype);

using MakeElements = std::function<Values(Writer&, const Points&)>;

/// A kernel in which each invocation makes a few neighbouring elements of `to`, or whole pixels of it.
Stage write_elements(const Target& target, const char* name, const Problem& to, bool whole_pixels,
                     const MakeElements& make);

}  // namespace tensel::schedule
