// What lies past the end of an axis.
#pragma once

#include <cstdint>

namespace tensel {

/// Shown for `a b c d`. The names are NumPy's, whose `edge` is `clamp` here.
enum class Edge : std::uint8_t {
  /// `0 0 | a b c d | 0 0`, or another value.
  constant,
  /// `a a | a b c d | d d`
  clamp,
  /// `c d | a b c d | a b`
  wrap,
  /// `c b | a b c d | c b`
  reflect,
  /// `b a | a b c d | d c`
  symmetric,
};

}  // namespace tensel
