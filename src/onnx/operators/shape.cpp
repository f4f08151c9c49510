// Operators that only rearrange elements, or tell a shape.
#include <algorithm>
#include <cmath>

#include "onnx/call.h"
#include "ops/primitives.h"

namespace tensel::onnx {
namespace {

using enum Precision;

// Keeps sums of extents within 64 bits.
constexpr i64 most_padding = i64{1} << 48;
constexpr double largest_half = 65504;

/// The first input. What the host holds stays there, at any size.
Results in_shape(Call& c, Shape shape) {
  if (!c.value(0).array) return reshape(c[0], shape);
  const auto free = std::ranges::find(shape, -1);
  if (free != shape.end()) *free = 1;
  check_shape("reshape", shape);
  Array array = c.host(0);
  if (free != shape.end()) *free = array.size() / std::max<i64>(element_count(shape), 1);
  if (element_count(shape) != array.size())
    fail<ValueError>("shape {} does not fill {}", format_list(array.shape), format_list(shape));
  array.shape = std::move(shape);
  return array;
}

Results reshaped(Call& c) {
  Shape shape = c.integers(1);
  for (int axis = 0; axis < length(shape) && !c.flag("allowzero"); ++axis) {
    if (shape[axis] == 0) shape[axis] = c.shape()[checked_axis(axis, c.rank())];
  }
  return in_shape(c, shape);
}

Results flattened(Call& c) {
  const std::span<const i64> shape = c.shape();
  const int axis = c.integer("axis", 1) == c.rank() ? c.rank() : c.axis(1);
  return in_shape(c, {element_count(shape.first(axis)), element_count(shape.subspan(axis))});
}

Results squeezed(Call& c) {
  const std::optional<Shape> listed = c.integers("axes", 1);
  const std::vector<int> axes = checked_axes(listed.value_or(Shape()), c.rank());
  Shape shape;
  for (int axis = 0; axis < c.rank(); ++axis) {
    const i64 extent = c.shape()[axis];
    if (std::ranges::contains(axes, axis) && extent != 1)
      fail<ValueError>("axis {} of shape {} is not of extent 1", axis, format_list(c.shape()));
    if (axes.empty() ? extent != 1 : !std::ranges::contains(axes, axis)) shape.push_back(extent);
  }
  return in_shape(c, shape);
}

Results unsqueezed(Call& c) {
  const Shape listed = c.has(1) ? c.integers(1) : c.integers("axes");
  std::vector<int> axes = checked_axes(listed, std::min(c.rank() + length(listed), max_rank + 1));
  std::ranges::sort(axes);
  Shape shape = c.shape();
  for (const int axis : axes) shape.insert(shape.begin() + std::min(axis, length(shape)), 1);
  return in_shape(c, shape);
}

Results extents_of(Call& c) {
  const auto bound = [&](std::string_view name, i64 otherwise) {
    const i64 given = c.integer(name, otherwise);
    return std::clamp<i64>(given < 0 ? given + c.rank() : given, 0, c.rank());
  };
  const i64 start = bound("start", 0);
  const i64 count = std::max<i64>(bound("end", c.rank()) - start, 0);
  return array_of(std::span(c.shape()).subspan(start, count), {count});
}

Results transposed(Call& c) {
  return c.has("perm") ? permute_dims(c[0], checked_axes(c.integers("perm"), c.rank())) : transpose(c[0]);
}

Results expanded(Call& c) {
  const Shape wanted = c.integers(1);
  check_shape("expand", wanted);
  const Shape shape = broadcast_shapes("expand", c.shape(), wanted);
  if (c.on_host() && element_count(shape) <= host::most_elements) return host::broadcast_to(c.host(0), shape);
  return broadcast_to(c[0], shape);
}

Results tiled(Call& c) {
  const Shape repeats = c.integers(1);
  if (length(repeats) != c.rank())
    fail<ValueError>("repeats {} are not one for each axis of shape {}", format_list(repeats),
                     format_list(c.shape()));
  return tile(c[0], repeats);
}

Results joined(Call& c) {
  const int axis = c.axis({});
  if (c.on_host()) {
    std::vector<Array> parts;
    for (int i = 0; i < c.input_count(); ++i) parts.push_back(c.host(i));
    if (auto folded = host::concat(parts, axis)) return *folded;
  }
  return concat(c.tensors(), axis);
}

/// Positions along an axis, a constant step apart and all in range.
struct Run {
  int axis = 0;
  i64 start = 0;
  i64 count = 0;
  i64 step = 1;
};

Value sliced(Call& c, const std::vector<Run>& runs) {
  if (c.on_host()) {
    Array array = c.host(0);
    for (const auto& [axis, start, count, step] : runs) {
      if (count > host::most_elements) {
        // Only an empty array has so long an axis.
        array.shape[axis] = count;
        continue;
      }
      Shape positions;
      for (i64 i = 0; i < count; ++i) positions.push_back(start + i * step);
      array = host::take(array, positions, {count}, axis);
    }
    return array;
  }
  std::vector<Subscript> subscripts(c.rank(), Slice{});
  for (const auto& [axis, start, count, step] : runs) {
    const i64 stop = start + count * step;
    subscripts[axis] =
        count == 0 ? Slice{0, 0} : Slice{start, stop < 0 ? std::nullopt : std::optional(stop), step};
  }
  return slice(c[0], subscripts);
}

Results slice_of(Call& c) {
  const Shape starts = c.has(1) ? c.integers(1) : c.integers("starts");
  const Shape ends = c.has(2) ? c.integers(2) : c.integers("ends");
  const std::optional<Shape> listed = c.integers("axes", 3);
  const std::vector<int> axes = listed ? checked_axes(*listed, c.rank()) : axes_between(0, length(starts));
  const Shape steps = c.has(4) ? c.integers(4) : Shape(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    throw ValueError("its starts, ends, axes and steps are not of one length");
  std::vector<Run> runs;
  for (int i = 0; i < length(axes); ++i) {
    const i64 extent = c.shape()[checked_axis(axes[i], c.rank())];
    if (steps[i] == 0) throw ValueError("a step is zero");
    if (extent == 0) continue;
    const i64 step = std::clamp(steps[i], -extent, extent);
    const i64 back = step < 0 ? 1 : 0;
    const i64 start = std::clamp<i64>(starts[i] < 0 ? starts[i] + extent : starts[i], 0, extent - back);
    const i64 end = std::clamp<i64>(ends[i] < 0 ? ends[i] + extent : ends[i], -back, extent - back);
    runs.push_back({axes[i], start,
                    std::max<i64>(ceil_div(step < 0 ? start - end : end - start, std::abs(step)), 0), step});
  }
  return Values{sliced(c, runs)};
}

Results split_of(Call& c) {
  const int axis = c.axis(0);
  const i64 extent = c.shape()[axis];
  const i64 share = ceil_div(extent, c.output_count());
  Shape sizes = c.integers("split", 1).value_or(Shape());
  if (sizes.empty()) {
    for (int i = 0; i < c.output_count(); ++i) sizes.push_back(std::clamp<i64>(extent - i * share, 0, share));
  }
  Values parts;
  i64 start = 0;
  for (const i64 size : sizes) {
    if (size < 0 || size > extent - start) break;
    parts.push_back(sliced(c, {{axis, start, size}}));
    start += size;
  }
  if (start != extent || parts.size() != sizes.size() || length(parts) != c.output_count())
    fail<ValueError>("sizes {} do not split an extent of {} in {}", format_list(sizes), extent,
                     c.output_count());
  return parts;
}

Results padded(Call& c) {
  const Shape pads = c.has(1) ? c.integers(1) : c.integers("pads");
  const std::vector<int> axes = c.has(3) ? checked_axes(c.integers(3), c.rank()) : axes_between(0, c.rank());
  if (pads.size() != 2 * axes.size())
    fail<ValueError>("pads {} are not two for each of {} axes", format_list(pads), axes.size());
  const std::string_view mode = c.text("mode", "constant");
  const Edge edge = mode == "constant" ? Edge::constant
                    : mode == "edge"   ? Edge::clamp
                    : mode == "wrap"   ? Edge::wrap
                                       : Edge::reflect;
  const bool has_fill = c.has(2) && element_count(c.shape(2)) > 0;
  const Scalar fill = has_fill ? c.host(2).at(0) : Scalar(c.real("value", 0));
  const double size = std::abs(as_double(fill));
  const bool overflows = std::isfinite(size) && size > largest_half;
  Tensor x = c.value(0).is_halved && overflows ? c.wide(0) : c[0];
  for (int i = 0; i < length(axes); ++i) {
    const i64 before = pads[i];
    const i64 after = pads[i + axes.size()];
    const i64 extent = c.shape()[axes[i]];
    if (std::min(before, after) < -most_padding || std::max(before, after) > most_padding ||
        extent + before + after < 0)
      fail<ValueError>("pads {} do not suit shape {}", format_list(pads), format_list(c.shape()));
    // Cropping comes first, so the edges are those of what is left.
    const i64 start = std::clamp<i64>(-before, 0, extent);
    const i64 kept = std::max<i64>(extent + std::min<i64>(after, 0) - start, 0);
    const i64 added = extent + before + after - kept;
    std::vector<PadWidth> widths(c.rank());
    widths[axes[i]].before = std::clamp<i64>(before, 0, added);
    widths[axes[i]].after = added - widths[axes[i]].before;
    if (kept < extent) x = slice_axis(x, axes[i], {start, start + kept});
    if (added > 0) x = pad(x, widths, edge, fill);
  }
  return x;
}

Results centred(Call& c) {
  const Shape sizes = c.integers(1);
  const std::vector<int> axes =
      c.has("axes") ? checked_axes(c.integers("axes"), c.rank()) : axes_between(0, c.rank());
  check_shape("crop", sizes);
  if (sizes.size() != axes.size())
    fail<ValueError>("shape {} is not for {} axes", format_list(sizes), axes.size());
  Tensor x = c[0];
  for (int i = 0; i < length(axes); ++i) {
    const i64 growth = sizes[i] - c.shape()[axes[i]];
    x = extend(x, axes[i], growth / 2, growth - growth / 2, Edge::constant);
  }
  return x;
}

i64 block_size(const Call& c) {
  const i64 size = c.integer("blocksize");
  if (size < 1 || size > 1 << 15) fail<ValueError>("blocksize {} is not from 1 to 32768", size);
  return size;
}

Results depth_to_space(Call& c) {
  const Shape& s = c.shape(0, 4, 4);
  const i64 b = block_size(c);
  const i64 depth = s[1] / (b * b);
  const Tensor blocks =
      c.text("mode", "DCR") == "DCR"
          ? permute_dims(reshape(c[0], {s[0], b, b, depth, s[2], s[3]}), {0, 3, 4, 1, 5, 2})
          : permute_dims(reshape(c[0], {s[0], depth, b, b, s[2], s[3]}), {0, 1, 4, 2, 5, 3});
  return reshape(blocks, {s[0], depth, s[2] * b, s[3] * b});
}

Results space_to_depth(Call& c) {
  const Shape& s = c.shape(0, 4, 4);
  const i64 b = block_size(c);
  const Tensor blocks = reshape(c[0], {s[0], s[1], s[2] / b, b, s[3] / b, b});
  const auto order =
      c.text("mode", "DCR") == "DCR" ? std::vector{0, 3, 5, 1, 2, 4} : std::vector{0, 1, 3, 5, 2, 4};
  return reshape(permute_dims(blocks, order), {s[0], s[1] * b * b, s[2] / b, s[3] / b});
}

constexpr Operator table[] = {
    {"Shape", "X | start end", declared, extents_of},
    {"Size", "X", declared, [](Call& c) -> Results { return array_of(Shape{element_count(c.shape())}, {}); }},
    {"Reshape", "X shape | allowzero", stored, reshaped},
    {"Flatten", "X | axis", stored, flattened},
    {"Squeeze", "X axes? | axes", stored, squeezed},
    {"Unsqueeze", "X axes? | axes", stored, unsqueezed},
    {"Transpose", "X | perm", stored, transposed},
    {"Expand", "X shape", stored, expanded},
    {"Tile", "X repeats", stored, tiled},
    {"Concat", "inputs* | axis", stored, joined},
    {"Slice", "X starts? ends? axes? steps? | starts ends axes", stored, slice_of},
    {"Split", "X split? -> outputs* | axis split num_outputs", stored, split_of},
    {"Pad", "X pads? value? axes? | pads value mode=constant,edge,reflect,wrap", stored, padded},
    {"CenterCropPad", "X shape | axes", stored, centred},
    {"DepthToSpace", "X | blocksize mode=DCR,CRD", stored, depth_to_space},
    {"SpaceToDepth", "X | blocksize mode=DCR,CRD", stored, space_to_depth},
};

}  // namespace

Operators shape_operators() { return table; }

}  // namespace tensel::onnx
