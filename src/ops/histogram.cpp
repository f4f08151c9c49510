// Counting into bins. Edges are worked out on the host, by NumPy's steps, so the device only compares.
#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "ops/lines.h"
#include "schedule/sort/routines.h"
#include "tensel/elementwise.h"
#include "tensel/reduce.h"
#include "tensel/search.h"

namespace tensel {
namespace {

using Edges = std::vector<double>;

// Each edge is made on the host, in 8 bytes.
constexpr i64 most_bins = i64{1} << 28;

double rounded(double x, DType dtype) { return as_double(from_bits(to_bits(x, dtype), dtype)); }

std::pair<Scalar, Scalar> extremes(std::string_view operation, const Tensor& x) {
  require_readable(operation, x);
  const std::array ends{min(x), max(x)};
  eval(ends);
  return {ends[0].item(), ends[1].item()};
}

/// For each of `count` bins, how many of the int32 `bins` name it, or the sum of their weights.
Tensor tally(std::string_view operation, const Tensor& bins, const std::optional<Tensor>& weights,
             i64 count) {
  if (weights && weights->shape() != bins.shape()) {
    fail<ValueError>("{}: the weights have shape {}, but the tensor has {}", operation,
                     format_list(weights->shape()), format_list(bins.shape()));
  }
  const Tensor terms = weights ? *weights : ones(bins.shape(), DType::int32, bins.device());
  const DType whole = weights ? DType::int64 : DType::int32;
  const DType dtype = is_float(terms.dtype()) ? result_type(terms.dtype(), DType::float32) : whole;
  if (bins.size() == 0) return zeros({count}, dtype, bins.device());
  const Shape line{1, bins.size(), 1};
  const Tensor sums =
      routine(schedule::scatter_routine(graph::Combine::sum),
              {reshape(bins, line), reshape(astype(terms, dtype), line)}, dtype, {1, count, 1});
  // An empty bin holds the sum's identity, which is -0.
  return where(reshape(sums == 0, {count}), 0, reshape(sums, {count}));
}

Edges equal_edges(const Tensor& x, i64 count, const std::optional<std::pair<double, double>>& range) {
  if (count < 1 || count > most_bins)
    fail<ValueError>("histogram: bins is {}, but must be from 1 to {}", count, most_bins);
  auto [low, high] = range.value_or(std::pair(0.0, 1.0));
  const DType stored = is_float(x.dtype()) ? x.dtype() : DType::float64;
  // A range that comes from the data has the data's type, and so has the arithmetic on it.
  const bool from_data = !range && x.size() > 0;
  const auto step_result = [&](double value) { return from_data ? rounded(value, stored) : value; };
  if (from_data) {
    const auto [least, most] = extremes("histogram without a range", x);
    low = as_double(least);
    high = as_double(most);
  }
  if (!std::isfinite(low) || !std::isfinite(high) || low > high)
    fail<ValueError>("histogram: the range is from {} to {}; give one that is finite and rises", low, high);
  if (low == high) {
    low = step_result(low - 0.5);
    high = step_result(high + 0.5);
  }
  const double step = step_result(step_result(high - low) / step_result(static_cast<double>(count)));
  Edges edges;
  for (i64 i = 0; i < count; ++i)
    edges.push_back(rounded(step_result(step_result(static_cast<double>(i)) * step) + low, stored));
  edges.push_back(rounded(high, stored));
  if (std::ranges::adjacent_find(edges, [](double a, double b) { return !(a < b); }) != edges.end())
    fail<ValueError>("histogram: {} cannot divide {} to {} into {} bins; use fewer", name_of(stored), low,
                     high, count);
  return edges;
}

/// The value of the type that is nearest to the edge on the side that `direction` (1 or -1) points to, if
/// any.
std::optional<Scalar> beside(double edge, int direction, DType dtype) {
  if (dtype == DType::float64) return edge;
  if (dtype == DType::float32) {
    const double near = rounded(edge, dtype);
    const float far = static_cast<float>(direction) * HUGE_VALF;
    return (near - edge) * direction < 0 ? std::nextafter(static_cast<float>(near), far) : near;
  }
  const double whole = direction > 0 ? std::ceil(edge) : std::floor(edge);
  if (whole < as_double(lowest(dtype))) return direction > 0 ? std::optional(lowest(dtype)) : std::nullopt;
  if (whole >= as_double(highest(dtype)) + 1)
    return direction < 0 ? std::optional(highest(dtype)) : std::nullopt;
  return whole < 0 ? Scalar(static_cast<i64>(whole)) : Scalar(static_cast<u64>(whole));
}

template <class Number>
Tensor upload(const std::vector<Number>& numbers, DType dtype, const Device& device) {
  std::vector<std::byte> bytes;
  for (const Number& number : numbers) {
    const u64 bits = to_bits(number, dtype);
    for (int i = 0; i < size_of(dtype); ++i) bytes.push_back(static_cast<std::byte>(bits >> 8 * i));
  }
  return from_storage(bytes, {length(numbers)}, dtype, {}, device);
}

/// If the starts are evenly spaced, an element's bin is that of the nearest start or the one before, which
/// saves a search. Each step of the estimate keeps the order, so it is enough that every start finds itself.
std::optional<Tensor> bins_by_estimate(const Tensor& x, const std::vector<Scalar>& starts,
                                       const Tensor& table) {
  if (starts.size() < 2) return {};
  const auto single = [](double number) { return rounded(number, DType::float32); };
  const double first = single(as_double(starts.front()));
  const double scale = single((length(starts) - 1) / (as_double(starts.back()) - first));
  // Beyond these, a device that flushes subnormals could lose a difference or the scale.
  if (!(scale > 0x1p-100 && scale < 0x1p100)) return {};
  for (int i = 0; i < length(starts); ++i) {
    if (!(std::abs(single(single(single(as_double(starts[i])) - first) * scale) - i) < 0.25)) return {};
  }
  const Tensor flat = reshape(x, {x.size()});
  const Tensor estimate = round((astype(flat, DType::float32) - first) * scale);
  const Tensor nearest = clip(astype(estimate, DType::int32), 0, length(starts) - 1);
  return reshape(nearest - (flat < gather(table, nearest, 0)), x.shape());
}

/// Each element's bin, or -1. The edges move to values of the elements' type, so that no comparison rounds.
Tensor bins_of(const Tensor& x, const Edges& edges) {
  const DType dtype = result_type(x.dtype(), is_float(x.dtype()) ? DType::float32 : DType::uint8);
  std::vector<Scalar> starts;
  for (const double edge : std::span(edges).first(edges.size() - 1)) {
    if (const std::optional<Scalar> start = beside(edge, 1, dtype)) starts.push_back(*start);
  }
  const std::optional<Scalar> end = beside(edges.back(), -1, dtype);
  if (!end) return full(x.shape(), i64{-1}, DType::int32, x.device());
  const Tensor elements = astype(x, dtype);
  const Tensor table = upload(starts, dtype, x.device());
  const std::optional<Tensor> estimated = bins_by_estimate(elements, starts, table);
  return where(elements <= *end, estimated ? *estimated : count_below(table, elements, true) - 1, -1);
}

}  // namespace

Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights, std::int64_t minlength) {
  if (is_float(x.dtype()))
    fail<TypeError>("bincount: it counts integers, not {}; use histogram", name_of(x.dtype()));
  if (x.ndim() != 1)
    fail<ValueError>("bincount: the tensor must be 1-d, not of shape {}", format_list(x.shape()));
  if (minlength < 0) fail<ValueError>("bincount: minlength is {}, but cannot be negative", minlength);
  i64 count = minlength;
  if (x.size() > 0) {
    const auto [least, most] = extremes("bincount", x);
    if (as_double(least) < 0 || as_double(most) >= INT32_MAX) {
      fail<ValueError>("bincount: the values run from {} to {}, but must be from 0 to {}", as_double(least),
                       as_double(most), INT32_MAX - 1);
    }
    count = std::max(count, static_cast<i64>(as_double(most)) + 1);
  }
  const Tensor sums = tally("bincount", astype(x, DType::int32), weights, count);
  return astype(sums, weights ? float_for(sums.dtype()) : DType::int64);
}

Histogram histogram(const Tensor& x, const HistogramOptions& options) {
  const auto* count = std::get_if<std::int64_t>(&options.bins);
  const Edges edges =
      count != nullptr ? equal_edges(x, *count, options.range) : std::get<Edges>(options.bins);
  if (edges.size() < 2 ||
      std::ranges::adjacent_find(edges, [](double a, double b) { return !(a <= b); }) != edges.end())
    throw ValueError("histogram: there must be at least two edges, none of them NaN or below the one before");
  const DType real = float_for(x.dtype());
  Tensor counts = tally("histogram", bins_of(x, edges), options.weights, length(edges) - 1);
  if (!is_float(counts.dtype())) counts = astype(counts, DType::int64);
  if (options.density) {
    Edges widths;
    for (int i = 1; i < length(edges); ++i) widths.push_back(edges[i] - edges[i - 1]);
    const Tensor heights = counts / upload(widths, result_type(real, DType::float32), x.device());
    counts = heights / sum(counts);
  }
  return {counts, upload(edges, real, x.device())};
}

}  // namespace tensel
