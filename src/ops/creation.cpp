// Ranges, triangles and grids, from coordinates.
#include "tensel/creation.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "ops/operands.h"
#include "ops/primitives.h"
#include "tensel/elementwise.h"
#include "tensel/manipulation.h"

namespace tensel {
namespace {

Tensor positions(std::string_view operation, i64 count, const OptionalDevice& device) {
  check_shape(operation, {count});
  return iota({count}, 0, device ? *device : default_device());
}

/// `start + i * step`, with the accuracy of float64 before the rounding to `dtype`.
Tensor progression(const Tensor& i, double start, double step, DType dtype) {
  const auto last = static_cast<double>(std::max<i64>(i.size() - 1, 0));
  const double reach = std::abs(start) + std::abs(last * step);
  const bool is_exact = start == std::floor(start) && step == std::floor(step) && reach < 0x1p24;
  if (dtype == DType::float64 || is_exact || !(reach < 0x1p128) || reach < 0x1p-126 || last == 0) {
    const Tensor steps = astype(i, dtype == DType::float64 ? dtype : DType::float32);
    return astype(last == 0 ? full(i.shape(), start, steps.dtype(), i.device()) : steps * step + start,
                  dtype);
  }
  // Not every device has float64, so this counts in 61-bit fixed point. It starts from the element nearest to
  // zero, so that the step's rounding error is small beside every element.
  const double origin = step == 0 ? 0 : std::clamp(std::round(-start / step), 0.0, last);
  const double nearest = start + origin * step;
  const int exponent = std::ilogb(reach);
  const auto fixed = [&](double value) { return std::llround(std::ldexp(value, 60 - exponent)); };
  const Tensor distance = astype(i, DType::int64) - static_cast<i64>(origin);
  const Tensor scaled = astype(distance * fixed(step) + fixed(nearest), DType::float32) * 0x1p-60;
  return astype(where(i == static_cast<i64>(origin), nearest, scaled * std::ldexp(1.0, exponent)), dtype);
}

Tensor whole_range(const Scalar& start, const Scalar& stop, const Scalar& step, DType dtype,
                   const OptionalDevice& device) {
  const auto wide = [](const Scalar& value) {
    return std::visit([](auto number) { return static_cast<__int128_t>(number); }, value);
  };
  const __int128_t first = wide(start);
  const __int128_t pace = wide(step);
  const __int128_t span = wide(stop) - first + pace + (pace < 0 ? 1 : -1);
  const auto count = static_cast<i64>(std::clamp<__int128_t>(span / pace, 0, INT64_MAX));
  const Tensor i = positions("arange", count, device);
  if (count == 0) return astype(i, dtype);
  if (is_float(dtype)) return progression(i, as_double(start), as_double(step), dtype);
  const __int128_t last = first + (count - 1) * pace;
  if (!holds(dtype, start) ||
      !holds(dtype, last < 0 ? Scalar(static_cast<i64>(last)) : static_cast<u64>(last)))
    fail<ValueError>("arange: the values are out of range for {}; use a wider type", name_of(dtype));
  // Arithmetic that wraps gives the right bits for signed and unsigned types alike.
  if (size_of(dtype) == 8 || dtype == DType::bool_)
    return astype(astype(i, DType::int64) * static_cast<i64>(pace) + static_cast<i64>(first), dtype);
  return astype(i * static_cast<std::int32_t>(pace) + static_cast<std::int32_t>(first), dtype);
}

/// For each element of a matrix, the diagonal that it lies on.
Tensor diagonals(std::string_view operation, i64 rows, i64 columns, const Device& device) {
  check_shape(operation, {rows, columns});
  return iota({rows, columns}, 1, device) - iota({rows, columns}, 0, device);
}

/// A vector stands for a square matrix with it in every row, as in NumPy.
Tensor diagonals_of(std::string_view operation, const Tensor& x) {
  if (x.ndim() == 0) fail<ValueError>("{}: a 0-d tensor has no diagonals", operation);
  return diagonals(operation, x.shape()[std::max(x.ndim() - 2, 0)], x.shape().back(), x.device());
}

}  // namespace

Tensor arange(const Scalar& start, const Scalar& stop, const Scalar& step, std::optional<DType> dtype,
              const OptionalDevice& device) {
  if (as_double(step) == 0) throw ValueError("arange: the step cannot be zero");
  const auto is_real = [](const Scalar& value) { return std::holds_alternative<double>(value); };
  if (!is_real(start) && !is_real(stop) && !is_real(step))
    return whole_range(start, stop, step, dtype.value_or(DType::int64), device);
  const double first = as_double(start);
  const double steps = std::ceil((as_double(stop) - first) / as_double(step));
  if (!(steps < 0x1p62)) {
    fail<ValueError>("arange: the range from {} to {} by {} has no usable length", first, as_double(stop),
                     as_double(step));
  }
  const Tensor i = positions("arange", static_cast<i64>(std::max(steps, 0.0)), device);
  const DType type = dtype.value_or(DType::float32);
  if (is_float(type)) return progression(i, first, first + as_double(step) - first, type);
  // NumPy casts the first two values, and goes on by their difference.
  const Tensor origin = full({}, first, DType::int64, i.device());
  return astype((full({}, first + as_double(step), DType::int64, i.device()) - origin) * i + origin, type);
}

Tensor linspace(double start, double stop, i64 count, bool endpoint, DType dtype,
                const OptionalDevice& device) {
  const Tensor i = positions("linspace", count, device);
  const double step = (stop - start) / static_cast<double>(std::max<i64>(endpoint ? count - 1 : count, 1));
  const bool ends = endpoint && count > 1;
  if (is_float(dtype)) {
    const Tensor values = progression(i, start, step, dtype);
    return ends ? where(i == count - 1, stop, values) : values;
  }
  // Which side of a whole number a value falls on depends on float64's own rounding, so the host does this.
  if (count > i.device().max_buffer_bytes() / size_of(dtype))
    fail<MemoryError>("linspace: {} values are past the limit of {} bytes", count,
                      i.device().max_buffer_bytes());
  std::vector<std::byte> bytes;
  for (i64 k = 0; k < count; ++k) {
    const double value = ends && k == count - 1 ? stop : static_cast<double>(k) * step + start;
    const u64 bits = to_bits(is_integer(dtype) ? std::floor(value) : value, dtype);
    bytes.append_range(std::as_bytes(std::span(&bits, 1)).first(size_of(dtype)));
  }
  return from_storage(bytes, {count}, dtype, {}, device);
}

Tensor eye(i64 rows, i64 columns, i64 k, DType dtype, const OptionalDevice& device) {
  return astype(diagonals("eye", rows, columns, device ? *device : default_device()) == k, dtype);
}

Tensor tril(const Tensor& x, i64 k) { return where(diagonals_of("tril", x) <= k, x, false); }
Tensor triu(const Tensor& x, i64 k) { return where(diagonals_of("triu", x) >= k, x, false); }

Tensor diag(const Tensor& x, i64 k) {
  if (x.ndim() == 2) return diagonal(x, k);
  if (x.ndim() != 1)
    fail<ValueError>("diag: shape {} is neither a vector nor a matrix", format_list(x.shape()));
  const i64 offset = std::max(k, -INT64_MAX);
  const Tensor columns = pad(x, {{std::max<i64>(offset, 0), std::max<i64>(-offset, 0)}});
  return where(diagonals_of("diag", columns) == k, columns, false);
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& tensors, bool cartesian) {
  std::vector<Tensor> grids;
  for (int i = 0; i < length(tensors); ++i) {
    Shape shape(tensors.size(), 1);
    shape[cartesian && i < 2 && tensors.size() > 1 ? 1 - i : i] = tensors[i].size();
    grids.push_back(reshape(tensors[i], shape));
  }
  grids = broadcast_arrays(grids);
  for (Tensor& grid : grids) grid = detached(grid);
  return grids;
}

}  // namespace tensel
