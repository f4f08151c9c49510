// Indexing and assignment by keys. Any mixture of keys becomes a view and positions along one axis.
#include "tensel/indexing.h"

#include <algorithm>

#include "core/fail.h"
#include "ops/axes.h"
#include "ops/indexing.h"
#include "ops/primitives.h"
#include "tensel/elementwise.h"
#include "tensel/manipulation.h"
#include "tensel/scatter.h"
#include "tensel/search.h"
#include "tensor/assignment.h"

namespace tensel {
namespace {

bool is_mask(const Tensor& key) { return key.dtype() == DType::bool_; }

/// Keys with a tensor among them, taken apart. As in NumPy, integers then count as 0-d tensors.
class Selection {
 public:
  Selection(const Tensor& x, const std::vector<Key>& keys) : view_(x) {
    int hidden = x.ndim();
    for (const Key& key : keys) hidden -= axes_named(key);
    if (hidden < 0)
      fail<IndexError>("index: {} indices are too many for shape {}", x.ndim() - hidden,
                       format_list(x.shape()));
    std::vector<Subscript> subscripts;
    int axis = 0;
    int runs = 0;
    bool in_run = false;
    for (const Key& key : keys) {
      const bool selects = std::holds_alternative<Tensor>(key) || std::holds_alternative<i64>(key);
      if (selects && !in_run && runs++ == 0) place_ = axis;
      in_run = selects;
      if (const auto* tensor = std::get_if<Tensor>(&key)) {
        common_device("index", std::array<Operand, 2>{x, *tensor});
        // A 0-d mask selects from an axis of its own.
        const bool is_flag = is_mask(*tensor) && tensor->ndim() == 0;
        keys_.push_back(is_flag ? reshape(*tensor, {1}) : *tensor);
        for (int i = 0; i < axes_named(keys_.back()); ++i) {
          subscripts.push_back(is_flag ? Subscript(NewAxis{}) : Slice{});
          axes_.push_back(axis++);
        }
      } else {
        subscripts.push_back(as_subscript(key));
        axis += std::holds_alternative<Ellipsis>(key) ? hidden : static_cast<int>(!selects);
      }
    }
    // Where other keys part those that select, the selected axes come first.
    if (runs > 1) place_ = 0;
    view_ = moveaxis(slice(x, subscripts), axes_, axes_between(place_, place_ + length(axes_)));
    check_masks();
  }

  static int axes_named(const Key& key) {
    if (const auto* tensor = std::get_if<Tensor>(&key)) return is_mask(*tensor) ? tensor->ndim() : 1;
    return std::holds_alternative<i64>(key) || std::holds_alternative<Slice>(key) ? 1 : 0;
  }

  static Subscript as_subscript(const Key& key) {
    if (const auto* position = std::get_if<i64>(&key)) return *position;
    if (const auto* range = std::get_if<Slice>(&key)) return *range;
    return std::holds_alternative<NewAxis>(key) ? Subscript(NewAxis{}) : Ellipsis{};
  }

  [[nodiscard]] Tensor read() const {
    if (has_one_mask())
      return detached(compress(reshape(keys_.front(), {keys_.front().size()}), merged(), place_));
    return detached(take_resolved(merged(), positions(), place_));
  }

  void write(const Tensor& value) const {
    const int after = view_.ndim() - place_ - length(axes_);
    const int selected_axis = value.ndim() - after - 1;
    if (has_one_mask() && (selected_axis < 0 || value.shape()[selected_axis] == 1)) {
      // Every selected element gets the same value, so nothing has to be counted and this fuses.
      const Shape ones(axes_.size(), 1);
      const Tensor filling = fitted(value, replace_axes(view_.shape(), place_, length(axes_), {1}));
      Shape mask_shape = keys_.front().shape();
      mask_shape.insert(mask_shape.end(), after, 1);
      assign(view_, where(reshape(keys_.front(), mask_shape),
                          reshape(filling, replace_axes(filling.shape(), place_, 1, ones)), view_));
      return;
    }
    const Tensor places = positions();
    const Tensor base = merged();
    const Tensor values = fitted(value, replace_axes(base.shape(), place_, 1, places.shape()));
    if (places.size() == 0) return;
    const Tensor rows = scatter_rows(moveaxis(base, {place_}, {0}), reshape(places, {-1}),
                                     moveaxis(merge_axes(values, place_, places.ndim()), {place_}, {0}));
    assign(view_, reshape(moveaxis(rows, {0}, {place_}), view_.shape()));
  }

 private:
  [[nodiscard]] bool has_one_mask() const { return keys_.size() == 1 && is_mask(keys_.front()); }
  [[nodiscard]] Tensor merged() const { return merge_axes(view_, place_, length(axes_)); }

  void check_masks() const {
    auto extent = view_.shape().begin() + place_;
    for (const Tensor& key : keys_) {
      const Shape covered(extent, extent + axes_named(key));
      if (is_mask(key) && key.shape() != covered) {
        fail<IndexError>("index: a mask of shape {} does not match the axes of shape {} that it selects from",
                         format_list(key.shape()), format_list(covered));
      }
      if (is_float(key.dtype()))
        fail<IndexError>("index: indices must be integers or bool, not {}", name_of(key.dtype()));
      extent += length(covered);
    }
  }

  /// Along the merged axis.
  [[nodiscard]] Tensor positions() const {
    std::vector<Tensor> indices = keys_;
    for (Tensor& key : indices) {
      if (is_mask(key)) key = flatnonzero(key);
    }
    try {
      // First, as NumPy checks no index that an empty selection leaves out.
      const std::vector<Tensor> spread = broadcast_arrays(indices);
      if (spread.front().size() == 0) return zeros(spread.front().shape(), DType::int32, view_.device());
    } catch (const ValueError& error) {
      fail<IndexError>("index: the indices do not fit together ({})", error.what());
    }
    const DType dtype = index_dtype(element_count(std::span(view_.shape()).subspan(place_, axes_.size())));
    std::optional<Tensor> linear;
    int axis = place_;
    for (int i = 0; i < length(keys_); ++i) {
      const i64 extent = element_count(std::span(view_.shape()).subspan(axis, axes_named(keys_[i])));
      Tensor own =
          is_mask(keys_[i]) ? astype(indices[i], dtype) : resolve_indices("index", indices[i], extent);
      if (own.dtype() != dtype) own = astype(own, dtype);
      linear = linear ? *linear * extent + own : own;
      axis += axes_named(keys_[i]);
    }
    return linear.value();
  }

  /// After the basic keys, with the axes to select from together at `place_`.
  Tensor view_;
  std::vector<Tensor> keys_;
  std::vector<int> axes_;
  int place_ = 0;
};

bool has_tensor(const std::vector<Key>& keys) {
  return std::ranges::any_of(keys, [](const Key& key) { return std::holds_alternative<Tensor>(key); });
}

Tensor basic_view(const Tensor& x, const std::vector<Key>& keys) {
  std::vector<Subscript> subscripts(keys.size());
  std::ranges::transform(keys, subscripts.begin(), Selection::as_subscript);
  return slice(x, subscripts);
}

bool is_position(const Key& key) {
  const auto* tensor = std::get_if<Tensor>(&key);
  return tensor != nullptr && tensor->is_scalar() && is_integer(tensor->dtype());
}

bool is_array(const Key& key) { return std::holds_alternative<Tensor>(key) && !is_position(key); }

/// A trace cannot make a view at a position that it does not know, but it can pass assignments on.
Tensor writing_back(const Tensor& copy, const Tensor& x, const std::vector<Key>& keys) {
  const auto present = [x] { return Captures::node_of(owner_of(x.cell())); };
  Tensor part(copy.node());
  part.cell()->write_back = [x, keys, present, seen = present()](const graph::NodePtr& value) mutable {
    if (present() != seen) {
      throw ValueError(
          "assign: in a compiled function, x[i] cannot be assigned to once x has changed; index x again");
    }
    assign(x, keys, Tensor(value));
    seen = present();
  };
  return part;
}

/// To NumPy a scalar is an integer, so `x[x.argmax()]` is a view, which can be assigned to. That takes the
/// scalar's value. Keys that give no view, and those in a trace, stay on the device.
std::vector<Key> with_scalars_read(const Tensor& x, std::vector<Key> keys) {
  const auto drops_axis = [](const Key& key) { return std::holds_alternative<i64>(key) || is_position(key); };
  if (Captures::current_trace() != 0 || std::ranges::any_of(keys, is_array) ||
      (length(keys) == x.ndim() && std::ranges::all_of(keys, drops_axis))) {
    return keys;
  }
  for (Key& key : keys) {
    if (!is_position(key)) continue;
    const Scalar position = std::get<Tensor>(key).item();
    key = holds(DType::int64, position) ? static_cast<i64>(to_bits(position, DType::int64)) : INT64_MAX;
  }
  return keys;
}

}  // namespace

Tensor subscript(const Tensor& x, const std::vector<Key>& keys) {
  if (has_tensor(keys)) {
    const std::vector<Key> known = with_scalars_read(x, keys);
    if (!has_tensor(known)) return basic_view(x, known);
    const Tensor copy = Selection(x, known).read();
    return Captures::current_trace() != 0 && copy.ndim() > 0 && std::ranges::none_of(keys, is_array)
               ? writing_back(copy, x, keys)
               : copy;
  }
  const Tensor view = basic_view(x, keys);
  // To NumPy this is a scalar, so `a, b = x[0], x[1]` keeps the values whatever happens to x.
  return view.ndim() == 0 && length(keys) == x.ndim() &&
                 std::ranges::all_of(keys, [](const Key& key) { return std::holds_alternative<i64>(key); })
             ? detached(view)
             : view;
}

void assign(const Tensor& target, const std::vector<Key>& keys, const Operand& value) {
  const std::vector<Key> known = with_scalars_read(target, keys);
  if (has_tensor(known)) {
    Selection(target, known).write(value_for(target, value));
  } else {
    assign(basic_view(target, known), value);
  }
}

}  // namespace tensel
