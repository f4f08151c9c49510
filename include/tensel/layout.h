// Layouts: how a tensor's elements are arranged in its storage.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tensel {

/// Blocks of neighbouring elements lie together, and the blocks follow each other in row-major order or at
/// given strides. Every layout is a value of this one type.
struct Layout {
  /// `size` neighbours along `axis` share a block; the extent is padded to a multiple of `size`. A negative
  /// axis counts from the last. Where a block has several axes, as a texel does, a tensor of too low a rank
  /// has an extent of 1 along those that it lacks.
  struct Block {
    int axis = 0;
    int size = 1;
    bool operator==(const Block&) const = default;
  };

  /// The axes within a block, outermost first.
  std::vector<Block> blocks;
  /// From rank 2 up, the outermost stride is rounded up to this many bytes.
  int channel_alignment = 1;
  /// For each axis, the elements between neighbouring blocks. Row-major when absent.
  std::optional<std::vector<std::int64_t>> strides;

  static Layout row_major(int channel_alignment = 1);
  /// ncnn's packing: four neighbours along `axis` lie together. ncnn aligns channels to 16 bytes.
  static Layout pack4(int axis = 0, int channel_alignment = 1);
  /// TF.js's packing: the last two axes are tiled 2x2.
  static Layout texel2x2();
  /// Strides count elements. They must be positive and keep the elements apart.
  static Layout strided(std::vector<std::int64_t> strides);

  bool operator==(const Layout&) const = default;
};

/// The call that makes the layout, such as "pack4(axis=0)".
std::string to_string(const Layout& layout);

}  // namespace tensel
