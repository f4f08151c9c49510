// Applying layouts to shapes.
#include "index/placement.h"

#include <algorithm>
#include <numeric>

#include "core/fail.h"
#include "core/shape.h"

namespace tensel::index {
namespace {

constexpr i64 most_block_elements = 1024;
// Keeps positions under `Range::unbounded`, and their bytes within 64 bits.
constexpr i64 most_positions = i64{1} << 58;

i64 checked_product(i64 a, i64 b) {
  if (b != 0 && a > most_positions / b)
    fail<ValueError>("layout: the storage is past the limit of 2^58 elements");
  return a * b;
}

}  // namespace

Placement::Placement(const Layout& layout, const Shape& shape, DType dtype)
    : shape_(shape), block_shape_(shape.size(), 1) {
  const int rank = length(shape);
  if (!is_pow2(layout.channel_alignment)) {
    fail<ValueError>("layout: channel_alignment {} is not a power of two", layout.channel_alignment);
  }
  i64 block_size = 1;
  for (auto block = layout.blocks.rbegin(); block != layout.blocks.rend(); ++block) {
    if (block->size < 1 || block_size * block->size > most_block_elements) {
      fail<ValueError>("layout: a block must hold 1 to {} elements", most_block_elements);
    }
    // Only the axes of a texel may be missing: TF.js stores a vector as a matrix of one row.
    const bool absent =
        block->axis < -rank && block->axis >= -length(layout.blocks) && layout.blocks.size() > 1;
    if (!absent) {
      const int axis = normalize_axis("layout", block->axis, rank);
      digits_.push_back({axis, block_shape_[axis], block->size, block_size});
      block_shape_[axis] *= block->size;
    }
    block_size *= block->size;
  }
  Shape counts;
  for (int axis = 0; axis < rank; ++axis) {
    counts.push_back(tensel::ceil_div(shape[axis], block_shape_[axis]));
    padded_shape_.push_back(counts.back() * block_shape_[axis]);
  }
  if (layout.strides) {
    add_strided(counts, block_size, *layout.strides);
  } else {
    add_row_major(counts, block_size, std::max(layout.channel_alignment / size_of(dtype), 1));
  }
}

void Placement::add_row_major(const Shape& counts, i64 block_size, i64 alignment) {
  size_ = block_size;
  for (int axis = length(counts) - 1; axis >= 0; --axis) {
    if (axis == 0 && counts.size() > 1) size_ = round_up(size_, alignment);
    digits_.push_back({axis, block_shape_[axis], 0, size_});
    size_ = checked_product(size_, counts[axis]);
  }
}

void Placement::add_strided(const Shape& counts, i64 block_size, const std::vector<i64>& strides) {
  if (strides.size() != counts.size()) {
    fail<ValueError>("layout: strides {} do not suit shape {}; give one for each axis", format_list(strides),
                     format_list(padded_shape_));
  }
  if (element_count(counts) == 0) return;
  std::vector<int> axes(counts.size());
  std::ranges::iota(axes, 0);
  std::sort(axes.begin(), axes.end(), [&](int a, int b) { return strides[a] < strides[b]; });
  size_ = block_size;
  for (const int axis : axes) {
    if (counts[axis] == 1) continue;
    if (strides[axis] < size_) {
      fail<ValueError>(
          "layout: strides {} overlap or run backwards for shape {}; each must reach past the smaller ones "
          "(use flip or broadcast_to for such views)",
          format_list(strides), format_list(padded_shape_));
    }
    digits_.push_back({axis, block_shape_[axis], 0, strides[axis]});
    size_ += checked_product(strides[axis], counts[axis] - 1);
  }
}

Expr Placement::position(const Coordinates& coordinates) const {
  Expr position = 0;
  for (const Digit& digit : digits_) {
    const Expr quotient = coordinates[digit.axis] / digit.divisor;
    position = position + (digit.radix == 0 ? quotient : quotient % digit.radix) * digit.stride;
  }
  return position;
}

Coordinates Placement::coordinates(Expr position, Predicate& held) const {
  Coordinates coordinates(shape_.size());
  // The digits were added by rising stride.
  for (auto digit = digits_.rbegin(); digit != digits_.rend(); ++digit) {
    const i64 radix = digit->radix != 0 ? digit->radix : padded_shape_[digit->axis] / digit->divisor;
    if (radix == 1) continue;
    const Expr value = position / digit->stride;
    held.require_below(value, radix);
    coordinates[digit->axis] = coordinates[digit->axis] + value * digit->divisor;
    position = position % digit->stride;
  }
  held.require_below(position, 1);
  for (int axis = 0; axis < length(shape_); ++axis) {
    if (shape_[axis] < padded_shape_[axis]) held.require_below(coordinates[axis], shape_[axis]);
  }
  return coordinates;
}

}  // namespace tensel::index

namespace tensel {

Digester& operator<<(Digester& digester, const Layout& layout) {
  digester << layout.blocks.size() << layout.channel_alignment << layout.strides.has_value();
  for (const Layout::Block& block : layout.blocks) digester << block.axis << block.size;
  return layout.strides ? digester << *layout.strides : digester;
}

}  // namespace tensel
