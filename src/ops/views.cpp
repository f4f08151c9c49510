// Movement operations, each as a view.
#include <algorithm>

#include "core/fail.h"
#include "ops/operands.h"
#include "tensor/cell.h"
#include "tensor/strides.h"

namespace tensel {
namespace {

using Walks = std::vector<index::View::Walk>;

Tensor view_of(std::string_view operation, const Tensor& x, Shape shape, std::optional<Walks> walks) {
  check_shape(operation, shape);
  return Tensor(std::make_shared<Cell>(x.cell(), index::View{x.shape(), std::move(shape), std::move(walks)}));
}

struct Progression {
  i64 start = 0;
  i64 step = 1;
  i64 count = 0;
};

/// Python's rules: a negative bound counts from the end, and bounds are clamped.
Progression resolve(const Slice& slice, i64 extent) {
  if (slice.step == 0) throw ValueError("slice: the step cannot be zero");
  const i64 step = std::clamp(slice.step, -std::max<i64>(extent, 1), std::max<i64>(extent, 1));
  const i64 lowest = step < 0 ? -1 : 0;
  const i64 highest = extent + lowest;
  const auto bound = [&](std::optional<i64> given, i64 otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, lowest, highest) : otherwise;
  };
  const i64 start = bound(slice.start, step < 0 ? highest : lowest);
  const i64 stop = bound(slice.stop, step < 0 ? lowest : highest);
  return {start, step, std::max<i64>(ceil_div(step < 0 ? start - stop : stop - start, std::abs(step)), 0)};
}

}  // namespace

Tensor permute_dims(const Tensor& x, const std::vector<int>& axes) {
  const auto refuse = [&] {
    fail<ValueError>("permute_dims: axes {} do not suit shape {}; name each of its {} axes once",
                     format_list(axes), format_list(x.shape()), x.ndim());
  };
  if (length(axes) != x.ndim()) refuse();
  Shape shape;
  Walks walks(axes.size());
  for (const int axis : axes) {
    const int source = normalize_axis("permute_dims", axis, x.ndim());
    if (walks[source].step != 0) refuse();
    walks[source] = {length(shape), 0, 1};
    shape.push_back(x.shape()[source]);
  }
  return view_of("permute_dims", x, std::move(shape), std::move(walks));
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  Shape resolved = shape;
  const auto free = std::ranges::find(resolved, -1);
  if (free != resolved.end()) *free = 1;
  const bool is_sound = std::ranges::none_of(resolved, [](i64 extent) { return extent < 0; });
  if (is_sound) check_shape("reshape", resolved);
  const i64 known = is_sound ? element_count(resolved) : 0;
  if (free != resolved.end() && known > 0) *free = x.size() / known;
  if (!is_sound || element_count(resolved) != x.size() || (free != resolved.end() && known == 0)) {
    fail<ValueError>("reshape: shape {} has {} elements, which do not fill {}; at most one extent may be -1",
                     format_list(x.shape()), x.size(), format_list(shape));
  }
  if (resolved == x.shape() && x.layout() == Layout()) return x;
  const bool shares = strides_through({x.shape(), resolved, {}}, x.cell()->strides).has_value();
  return view_of("reshape", shares ? x : detached(x), resolved, std::nullopt);
}

Tensor ravel(const Tensor& x) {
  const Tensor flat = reshape(x, {x.size()});
  const Shape& strides = flat.cell()->strides;
  return flat.size() <= 1 || strides.empty() || strides.front() == 1 ? flat : detached(flat);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  check_shape("broadcast_to", shape);
  if (broadcast_shapes("broadcast_to", x.shape(), shape) != shape) {
    fail<ValueError>("broadcast_to: shape {} does not broadcast to {}", format_list(x.shape()),
                     format_list(shape));
  }
  return Tensor(std::make_shared<Cell>(x.cell(), broadcast_view(x.shape(), shape)));
}

Tensor squeeze(const Tensor& x, const std::optional<std::vector<int>>& axes) {
  const std::vector<bool> chosen = chosen_axes("squeeze", axes, x.ndim());
  Shape shape;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const i64 extent = x.shape()[axis];
    if (axes && chosen[axis] && extent != 1) {
      fail<ValueError>("squeeze: axis {} of shape {} has extent {}, not 1", axis, format_list(x.shape()),
                       extent);
    }
    if (!chosen[axis] || extent != 1) shape.push_back(extent);
  }
  return reshape(x, shape);
}

Tensor expand_dims(const Tensor& x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + normalize_axis("expand_dims", axis, x.ndim() + 1), 1);
  return view_of("expand_dims", x, shape, std::nullopt);
}

Tensor flip(const Tensor& x, const std::optional<std::vector<int>>& axes) {
  std::vector<Subscript> subscripts;
  for (const bool reversed : chosen_axes("flip", axes, x.ndim()))
    subscripts.emplace_back(Slice{.step = reversed ? -1 : 1});
  return slice(x, subscripts);
}

Tensor slice(const Tensor& x, const std::vector<Subscript>& subscripts) {
  const auto count = [&]<class Kind>(Kind /*kind*/) {
    return std::ranges::count_if(subscripts,
                                 [](const Subscript& s) { return std::holds_alternative<Kind>(s); });
  };
  const i64 named = count(i64{}) + count(Slice{});
  if (named > x.ndim())
    fail<IndexError>("slice: {} indices are too many for shape {}", named, format_list(x.shape()));
  if (count(Ellipsis{}) > 1) throw IndexError("slice: there can be only one ellipsis");

  Shape shape;
  Walks walks;
  shape.reserve(x.ndim() + count(NewAxis{}));
  walks.reserve(x.ndim());
  const auto take = [&](const Slice& range) {
    const auto [start, step, extent] = resolve(range, x.shape()[walks.size()]);
    walks.push_back({length(shape), start, step});
    shape.push_back(extent);
  };
  for (const Subscript& subscript : subscripts) {
    if (const auto* range = std::get_if<Slice>(&subscript)) {
      take(*range);
    } else if (const auto* position = std::get_if<i64>(&subscript)) {
      const i64 extent = x.shape()[walks.size()];
      if (*position < -extent || *position >= extent) {
        fail<IndexError>("slice: index {} is out of range for axis {} of shape {}", *position, walks.size(),
                         format_list(x.shape()));
      }
      walks.push_back({0, *position < 0 ? *position + extent : *position, 0});
    } else if (std::holds_alternative<NewAxis>(subscript)) {
      shape.push_back(1);
    } else {
      for (i64 i = named; i < x.ndim(); ++i) take({});
    }
  }
  while (length(walks) < x.ndim()) take({});
  return view_of("slice", x, std::move(shape), std::move(walks));
}

}  // namespace tensel
