// A contraction's geometry and arithmetic, and the choice of its form.
#include "schedule/contract/contraction.h"

#include "ir/words.h"
#include "schedule/tile.h"

namespace tensel::schedule::contract {
namespace {

// The deepest sums that go without tiles: for a group of few columns, for few results, and for any product.
constexpr i64 few_group_columns = 4;
constexpr i64 direct_group_depth = 4096;
constexpr i64 few_results = 64;
constexpr i64 direct_small_depth = 32;
constexpr i64 direct_depth = 8;

/// Whether tiles would be mostly empty, or not worth their barriers.
bool is_narrow(const Product& p) {
  const i64 depth = limit_of(product(p.depths()));
  const i64 columns = limit_of(p.columns());
  if (p.form.groups && columns <= few_group_columns) return depth <= direct_group_depth;
  if (p.whole.small || limit_of(product(p.rows())) * columns <= few_results)
    return depth <= direct_small_depth;
  return depth <= direct_depth;
}

}  // namespace

Digester& operator<<(Digester& digester, const Contraction& contraction) {
  digester << contraction.batch_axes << contraction.windows.size() << contraction.groups.has_value();
  for (const Window& w : contraction.windows)
    digester << w.size << w.stride << w.dilation << w.spread << w.before << w.after;
  if (contraction.groups) digester << contraction.groups->columns << contraction.groups->channels;
  return digester;
}

std::vector<Expr> Product::batches() const {
  std::vector<Expr> extents(whole.extents.begin(), whole.extents.begin() + form.batch_axes);
  extents.push_back(form.groups ? whole.extents.back() / form.groups->columns : 1);
  return extents;
}

std::vector<Expr> Product::rows() const {
  return {whole.extents.begin() + form.batch_axes, whole.extents.end() - 1};
}

Expr Product::columns() const { return form.groups ? form.groups->columns : whole.extents.back(); }

std::vector<Expr> Product::depths() const {
  std::vector<Expr> extents;
  for (const Window& window : form.windows) extents.emplace_back(window.size);
  extents.push_back(form.groups ? form.groups->channels : left.extents.back());
  return extents;
}

Coordinates Product::result_at(const Coordinates& batch, const Expr& row, const Expr& column) const {
  Coordinates at(batch.begin(), batch.end() - 1);
  at.append_range(unflatten(row, rows()));
  at.push_back(batch.back() * columns() + column);
  return at;
}

Point Product::left_at(const Coordinates& result, const Point& depth) const {
  Point point{result, depth.valid};
  const int first = length(result) - 1 - length(form.windows);
  for (int i = 0; i < length(form.windows); ++i) {
    const Window& window = form.windows[i];
    const Expr position =
        result[first + i] * window.stride + depth.coordinates[i] * window.dilation - window.before;
    const Expr& element = point.coordinates[first + i] = position / window.spread;
    point.valid.require_non_negative(-(position % window.spread));
    if (window.before > 0) point.valid.require_non_negative(position);
    if (window.after > 0) point.valid.require_below(element, left.extents[first + i]);
  }
  const Expr skipped = form.groups ? result.back() / form.groups->columns * form.groups->channels : 0;
  point.coordinates.back() = skipped + depth.coordinates.back();
  return point;
}

Point Product::right_at(const Coordinates& result, const Point& depth) const {
  Point point{{result.begin(), result.begin() + form.batch_axes}, depth.valid};
  point.coordinates.push_back(result.back());
  point.coordinates.append_range(depth.coordinates);
  return point;
}

Values Product::finish(Writer& writer, const Points& results, Values sums) const {
  if (bias != nullptr) {
    Points columns;
    for (const Point& result : results) columns.push_back({{result.coordinates.back()}, result.valid});
    const Values biases = Hooks(writer, *bias).load(columns);
    for (int i = 0; i < length(sums); ++i) sums[i] = sums[i] + to_sum_type(bias->dtype(), biases[i]);
  }
  for (Value& sum : sums) sum = left.dtype() == DType::bool_ ? sum != 0 : ir::narrow(left.dtype(), sum);
  return sums;
}

Coordinates unflatten(const Expr& flat, const std::vector<Expr>& extents) {
  Coordinates coordinates(extents.size());
  int outermost = 0;
  while (outermost < length(extents) - 1 && extents[outermost] == 1) ++outermost;
  Expr rest = flat;
  for (int axis = length(extents) - 1; axis > outermost; --axis) {
    coordinates[axis] = rest % extents[axis];
    rest = rest / extents[axis];
  }
  if (!extents.empty() && extents[outermost] != 1) coordinates[outermost] = rest;
  return coordinates;
}

DType sum_type(DType dtype) {
  return make_dtype(is_float(dtype) ? DTypeKind::floating : DTypeKind::unsigned_integer,
                    std::max(size_of(dtype), 4));
}

Value to_sum_type(DType dtype, Value element) {
  return dtype == DType::bool_ ? ir::low_word(element) : ir::widen(dtype, element);
}

Value multiply_add(Value a, Value b, Value sum) {
  return is_float(sum.type()) ? fma(a, b, sum) : a * b + sum;
}

Schedule schedule_contraction(const Product& product, const Target& target) {
  if (target.gathers()) return gather_contraction(product, target);
  return is_narrow(product) ? schedule_direct(product, target) : schedule_tiled(product, target);
}

}  // namespace tensel::schedule::contract
