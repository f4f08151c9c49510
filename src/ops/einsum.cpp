// Contractions: axes get labels, and operands are multiplied in pairs.
#include "tensel/einsum.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "core/fail.h"
#include "ops/axes.h"
#include "ops/operands.h"
#include "tensel/elementwise.h"
#include "tensel/linalg.h"
#include "tensel/manipulation.h"
#include "tensel/reduce.h"

namespace tensel {
namespace {

/// A letter, or for an axis under an ellipsis, its place from that ellipsis's end as a negative number.
using Labels = std::vector<int>;

/// NumPy's limit. Choosing the order takes cubic time.
constexpr int most_operands = 64;

struct Factor {
  Tensor tensor;
  Labels labels;

  [[nodiscard]] int axis_of(int label) const {
    return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
  }
};

Labels joined(Labels first, const Labels& second) {
  first.append_range(second);
  return first;
}

/// Those of `labels` that are, or are not, among `others`.
Labels filtered(Labels labels, const Labels& others, bool among) {
  std::erase_if(labels, [&](int label) { return std::ranges::contains(others, label) != among; });
  return labels;
}

Tensor in_order(const Factor& factor, Labels order) {
  for (int& label : order) label = factor.axis_of(label);
  return permute_dims(factor.tensor, order);
}

class Evaluator {
 public:
  Evaluator(std::string_view operation, const std::vector<Tensor>& operands,
            const std::vector<Labels>& labels, Labels output)
      : operation_(operation), output_(std::move(output)) {
    const std::vector<Tensor> tensors = promoted(operation, operands);
    dtype_ = tensors.front().dtype();
    for (int i = 0; i < length(tensors); ++i) add({tensors[i], labels[i]});
  }

  Tensor run() {
    for (int i = 0; i < length(factors_); ++i) factors_[i] = summed(factors_[i], needed_without(i, i));
    while (factors_.size() > 1) {
      const auto [i, j] = best_pair();
      factors_[i] = product(factors_[i], factors_[j], needed_without(i, j));
      factors_.erase(factors_.begin() + j);
    }
    const Factor& last = factors_.front();
    return astype(reshape(in_order(last, filtered(output_, last.labels, true)), shape_of(output_)), dtype_);
  }

 private:
  /// Takes the diagonals of repeated labels, and drops axes of extent 1, which is how they broadcast.
  void add(Factor factor) {
    Labels& labels = factor.labels;
    for (int axis = 0; axis < length(labels); ++axis) {
      const int label = labels[axis];
      const int first = factor.axis_of(label);
      const i64 extent = factor.tensor.shape()[axis];
      i64& known = extents_.try_emplace(label, extent).first->second;
      const i64 other = first < axis ? factor.tensor.shape()[first] : known;
      if (extent != other && (first < axis || (extent != 1 && other != 1))) {
        fail<ValueError>(
            "{}: extents {} and {} do not match for {}", operation_, other, extent,
            label < 0 ? "the axes that broadcast" : fmt::format("'{:c}'", static_cast<char>(label)));
      }
      if (known == 1) known = extent;
      if (first == axis) continue;
      factor.tensor = moveaxis(diagonal(factor.tensor, 0, first, axis), {-1}, {first});
      labels.erase(labels.begin() + axis--);
    }
    Labels kept;
    for (int axis = 0; axis < length(labels); ++axis) {
      if (factor.tensor.shape()[axis] != 1) kept.push_back(labels[axis]);
    }
    factors_.push_back({squeeze(factor.tensor), kept});
  }

  [[nodiscard]] Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const int label : labels) shape.push_back(extents_.at(label));
    return shape;
  }

  /// As a float, since a poor pair's size may overflow.
  [[nodiscard]] double size_of(const Labels& labels) const {
    double size = 1;
    for (const int label : labels) size *= static_cast<double>(extents_.at(label));
    return size;
  }

  [[nodiscard]] Labels needed_without(int i, int j) const {
    Labels needed = output_;
    for (int k = 0; k < length(factors_); ++k) {
      if (k != i && k != j) needed = joined(std::move(needed), factors_[k].labels);
    }
    return needed;
  }

  /// Pairs that share a label come before outer products. Then the least growth in data, then the least work.
  [[nodiscard]] std::pair<int, int> best_pair() const {
    std::map<std::tuple<bool, double, double>, std::pair<int, int>> pairs;
    for (int j = 1; j < length(factors_); ++j) {
      for (int i = 0; i < j; ++i) {
        const Labels& a = factors_[i].labels;
        const Labels& b = factors_[j].labels;
        const Labels all = joined(a, filtered(b, a, false));
        const double growth = size_of(filtered(all, needed_without(i, j), true)) - size_of(a) - size_of(b);
        pairs.try_emplace({all.size() == a.size() + b.size(), growth, size_of(all)}, i, j);
      }
    }
    return pairs.begin()->second;
  }

  /// Half precision is kept in float32 until the end.
  [[nodiscard]] DType accumulator() const { return dtype_ == DType::float16 ? DType::float32 : dtype_; }

  [[nodiscard]] Factor summed(const Factor& factor, const Labels& needed) const {
    std::vector<int> axes = filtered(factor.labels, needed, false);
    if (axes.empty()) return factor;
    for (int& axis : axes) axis = factor.axis_of(axis);
    return {dtype_ == DType::bool_ ? any(factor.tensor, axes)
                                   : sum(factor.tensor, axes, {.dtype = accumulator()}),
            filtered(factor.labels, needed, true)};
  }

  [[nodiscard]] Factor product(const Factor& a, const Factor& b, const Labels& needed) const {
    const Labels shared = filtered(a.labels, b.labels, true);
    const Labels batch = filtered(shared, needed, true);
    const Labels inner = filtered(shared, needed, false);
    const Labels rows = filtered(a.labels, shared, false);
    const Labels columns = filtered(b.labels, shared, false);
    if (inner.empty() || (rows.empty() && columns.empty())) {
      const Labels all = joined(a.labels, columns);
      return summed({astype(spread(a, all), accumulator()) * spread(b, all), all}, needed);
    }
    const auto matrices = [&](const Factor& factor, const Labels& down, const Labels& across) {
      const Tensor ordered = in_order(factor, joined(joined(batch, down), across));
      // Only a last product may be rounded to half precision.
      return astype(
          merge_axes(merge_axes(ordered, length(batch), length(down)), length(batch) + 1, length(across)),
          factors_.size() > 2 ? accumulator() : factor.tensor.dtype());
    };
    const Labels result = joined(joined(batch, rows), columns);
    return {reshape(matmul(matrices(a, rows, inner), matrices(b, inner, columns)), shape_of(result)), result};
  }

  /// The factor with an axis for each of `labels`, of extent 1 for those that it lacks.
  [[nodiscard]] Tensor spread(const Factor& factor, const Labels& labels) const {
    Shape shape;
    for (const int label : labels)
      shape.push_back(std::ranges::contains(factor.labels, label) ? extents_.at(label) : 1);
    return reshape(in_order(factor, filtered(labels, factor.labels, true)), shape);
  }

  std::string_view operation_;
  Labels output_;
  DType dtype_ = DType::float32;
  std::vector<Factor> factors_;
  std::map<int, i64> extents_;
};

constexpr std::string_view ellipsis = "...";

/// An ellipsis stands for `hidden` axes.
Labels parse_term(std::string_view term, int hidden) {
  const std::size_t dots = term.find(ellipsis);
  Labels labels;
  for (std::size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      labels = joined(std::move(labels), axes_between(-hidden, 0));
      i += ellipsis.size() - 1;
    } else if (std::isalpha(static_cast<unsigned char>(term[i])) != 0 && term[i] > 0) {
      labels.push_back(term[i]);
    } else {
      fail<ValueError>("einsum: the term '{}' may hold only letters and one ellipsis", term);
    }
  }
  return labels;
}

/// The axes under the ellipsis, then the letters that appear once, in order.
Labels implied_output(const Labels& all, int hidden) {
  Labels output = axes_between(-hidden, 0);
  for (int letter = 'A'; letter <= 'z'; ++letter) {
    if (std::ranges::count(all, letter) == 1) output.push_back(letter);
  }
  return output;
}

void check_extents(std::string_view operation, const Tensor& a, int a_axis, const Tensor& b, int b_axis) {
  if (a.shape()[a_axis] == b.shape()[b_axis]) return;
  fail<ValueError>("{}: axis {} of shape {} does not match axis {} of shape {}", operation, a_axis,
                   format_list(a.shape()), b_axis, format_list(b.shape()));
}

Tensor contract_axes(std::string_view operation, const Tensor& a, const Tensor& b,
                     const std::vector<int>& a_axes, const std::vector<int>& b_axes) {
  if (a_axes.size() != b_axes.size())
    fail<ValueError>("{}: axes {} and {} differ in length", operation, format_list(a_axes),
                     format_list(b_axes));
  const std::vector<int> from = normalize_axes(operation, a_axes, a.ndim());
  const std::vector<int> to = normalize_axes(operation, b_axes, b.ndim());
  const Labels first = axes_between(0, a.ndim());
  Labels second = axes_between(a.ndim(), a.ndim() + b.ndim());
  for (int i = 0; i < length(from); ++i) {
    check_extents(operation, a, from[i], b, to[i]);
    second[to[i]] = from[i];
  }
  return Evaluator(operation, {a, b}, {first, second}, filtered(joined(first, second), from, false)).run();
}

}  // namespace

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands) {
  std::string text(subscripts);
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  std::string_view inputs = std::string_view(text).substr(0, arrow);
  if (const auto terms = std::ranges::count(inputs, ',') + 1; terms != length(operands))
    fail<ValueError>("einsum: '{}' is for {} operands, but {} were given", subscripts, terms,
                     operands.size());
  if (length(operands) > most_operands)
    fail<ValueError>("einsum: {} operands are past the limit of {}", operands.size(), most_operands);

  std::vector<Labels> labels;
  Labels all;
  int most_hidden = 0;
  for (const Tensor& operand : operands) {
    const std::string_view term = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(term.size() + 1, inputs.size()));
    const int hidden = std::max(operand.ndim() - length(parse_term(term, 0)), 0);
    labels.push_back(parse_term(term, hidden));
    if (length(labels.back()) != operand.ndim())
      fail<ValueError>("einsum: the term '{}' does not suit shape {}", term, format_list(operand.shape()));
    all = joined(std::move(all), labels.back());
    most_hidden = std::max(most_hidden, hidden);
  }
  const Labels output = arrow == std::string::npos ? implied_output(all, most_hidden)
                                                   : parse_term(text.substr(arrow + 2), most_hidden);
  for (const int label : output) {
    if (!std::ranges::contains(all, label) || std::ranges::count(output, label) > 1) {
      fail<ValueError>("einsum: '{:c}' in the result of '{}' must appear there once, and in an operand",
                       static_cast<char>(label), subscripts);
    }
  }
  if (most_hidden > 0 && !std::ranges::contains(output, -1))
    fail<ValueError>("einsum: the result of '{}' needs an ellipsis for the axes that broadcast", subscripts);
  return Evaluator("einsum", operands, labels, output).run();
}

Tensor tensordot(const Tensor& a, const Tensor& b, const std::vector<int>& a_axes,
                 const std::vector<int>& b_axes) {
  return contract_axes("tensordot", a, b, a_axes, b_axes);
}

Tensor tensordot(const Tensor& a, const Tensor& b, int count) {
  if (count < 0 || count > std::min(a.ndim(), b.ndim())) {
    fail<ValueError>("tensordot: shapes {} and {} do not have {} axes to contract", format_list(a.shape()),
                     format_list(b.shape()), count);
  }
  return tensordot(a, b, axes_between(-count, 0), axes_between(0, count));
}

Tensor vecdot(const Tensor& a, const Tensor& b, int axis) {
  const int a_axis = normalize_axis("vecdot", axis, a.ndim());
  const int b_axis = normalize_axis("vecdot", axis, b.ndim());
  check_extents("vecdot", a, a_axis, b, b_axis);
  const auto others = [](int rank) { return axes_between(1 - rank, 0); };
  return Evaluator("vecdot", {moveaxis(a, {a_axis}, {-1}), moveaxis(b, {b_axis}, {-1})},
                   {joined(others(a.ndim()), {0}), joined(others(b.ndim()), {0})},
                   others(std::max(a.ndim(), b.ndim())))
      .run();
}

Tensor dot(const Tensor& a, const Tensor& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return a * b;
  return contract_axes("dot", a, b, {-1}, {std::max(b.ndim() - 2, 0)});
}

Tensor outer(const Tensor& a, const Tensor& b) { return reshape(a, {a.size(), 1}) * reshape(b, {b.size()}); }

}  // namespace tensel
