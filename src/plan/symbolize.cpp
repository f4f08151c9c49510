// Classes of sizes.
#include "plan/symbolize.h"

#include <algorithm>
#include <unordered_map>

#include "schedule/families.h"
#include "schedule/memory.h"

namespace tensel::plan {
namespace {

using index::Expr;
using schedule::Access;
using schedule::Problem;

// Channels and lanes stay constants, because schedules unroll over them.
constexpr i64 largest_constant = 4;

class Symbolizer {
 public:
  Symbolizer(Problem& problem, std::vector<i64> earlier)
      : problem_(problem), kept_(problem.small ? 1 : largest_constant), values_(std::move(earlier)) {}

  std::vector<i64> run() {
    const Shape shape = problem_.limits();
    int narrowest = size_of(problem_.output.dtype);
    for (const Access& access : problem_.loads) narrowest = std::min(narrowest, size_of(access.dtype));
    for (int axis = 0; axis < length(shape); ++axis) {
      const i64 multiple = multiple_of(shape[axis], {schedule::vector_bytes / narrowest, 4});
      if (shape[axis] > kept_) problem_.extents[axis] = symbol(shape[axis], multiple, bound_of(shape[axis]));
    }
    // Variables lose their exact ranges too, or those would tell the sizes apart.
    coordinates_ = index::coordinates_of(problem_.limits());
    for (const Access& access : problem_.loads) {
      const auto is_neighbour = [&](const Access& other) {
        return other.slot == access.slot && other.position != access.position;
      };
      is_stencil_ = is_stencil_ || (!problem_.small && std::ranges::any_of(problem_.loads, is_neighbour));
    }
    for (Access* access : problem_.accesses()) convert(*access, shape);
    problem_.transform_conditions([&](const Expr& expr) { return convert_condition(expr); });
    if (problem_.gather) convert(*problem_.gather);
    if (auto* call = std::get_if<schedule::RoutineFamily>(&problem_.family)) {
      for (Expr& number : call->numbers) {
        const i64 size = std::abs(number.offset());
        if (size <= largest_constant) continue;
        values_.push_back(size);
        number = Expr::symbol(length(values_) - 1, {ceil_pow2(size) / 2 + 1, ceil_pow2(size)}) *
                 (number.offset() / size);
      }
    }
    for (Problem& part : problem_.parts()) values_ = Symbolizer(part, std::move(values_)).run();
    return values_;
  }

 private:
  [[nodiscard]] i64 bound_of(i64 extent) const {
    if (!problem_.small) return ceil_pow2(extent);
    // A small map needs no bounds, and a small scan only rough ones.
    if (std::holds_alternative<schedule::MapFamily>(problem_.family)) return Problem::small_elements;
    return i64{1} << round_up(ceil_log2(extent), 3);
  }

  [[nodiscard]] i64 multiple_of(i64 value, std::initializer_list<i64> candidates) const {
    for (const i64 candidate : candidates) {
      if (!problem_.small && candidate > 0 && value % candidate == 0) return candidate;
    }
    return 1;
  }

  /// `value` as `multiple` times a new symbol, with its sign.
  Expr symbol(i64 value, i64 multiple, i64 bound = largest_index) {
    values_.push_back(std::abs(value) / multiple);
    return Expr::symbol(length(values_) - 1, {1, bound / multiple}) * (value < 0 ? -multiple : multiple);
  }

  /// Equal conditions stay equal, so that a patch's loads and its choice share one test.
  Expr convert_condition(const Expr& expr) {
    const auto [entry, added] = conditions_.try_emplace(expr);
    if (added) entry->second = convert(expr, 4, {});
    return entry->second;
  }

  void convert(schedule::Gather& gather) {
    const int size = size_of(problem_.output.dtype);
    const i64 positions = gather.positions.offset();
    // A user's reads at offsets from the coordinates merge only if those are known not to overflow.
    const bool bounded = std::holds_alternative<schedule::KernelFamily>(problem_.family);
    const i64 bound = bounded ? std::max(ceil_pow2(positions), Problem::small_elements) : largest_index;
    gather.positions = symbol(positions, multiple_of(positions, {schedule::vector_bytes / size}), bound);
    coordinates_ = {Expr::coordinate(0, bound)};
    for (Expr& coordinate : gather.coordinates) coordinate = convert(coordinate, size, {});
    gather.held = gather.held.transform([&](const Expr& margin) { return convert(margin, 4, {}); });
  }

  void convert(Access& access, const Shape& shape) {
    // The strides of constant axes that lie together stay constants, so that their elements can merge.
    std::vector<i64> constants{1};
    for (int i = 0; i < access.dense_axes && shape[access.order[i]] <= kept_; ++i) {
      constants.push_back(constants.back() * shape[access.order[i]]);
    }
    // Buffers that are addressed alike share symbols, so what aligns one aligns the others.
    const auto [entry, added] = positions_.try_emplace(access.position);
    if (added) entry->second = convert(access.position, size_of(access.dtype), constants);
    access.position = entry->second;
    access.index_stride = convert(access.index_stride, size_of(access.dtype), constants);
  }

  Expr convert(const Expr& expr, int size, const std::vector<i64>& constants) {
    const i64 vector = schedule::vector_bytes / size;
    const auto fresh = [&](i64 value) {
      const bool keep = std::abs(value) <= kept_ || std::ranges::contains(constants, std::abs(value));
      return keep ? Expr(value) : symbol(value, multiple_of(value, {vector, 4 / size}));
    };
    const auto shared = [&](i64 value) {
      const auto [entry, added] = shared_.try_emplace(value);
      if (added) entry->second = fresh(value);
      return entry->second;
    };
    // A stencil's taps share their loads, and a gather its divisions, if equal numbers are one symbol.
    const auto number = [&](i64 value) { return is_stencil_ ? shared(value) : fresh(value); };
    const auto divisor = [&](i64 value) { return problem_.gather ? shared(value) : number(value); };
    // A reversed axis starts at the last element of a vector, and a stencil's taps lie around the first.
    i64 past = 0;
    for (const i64 step : {2, -2, 1, -1, 0}) {
      if ((is_stencil_ || step == -1) && std::abs(expr.offset()) > kept_ &&
          multiple_of(expr.offset() - step, {vector}) > 1)
        past = step;
    }
    Expr result = number(expr.offset() - past) + past;
    for (const index::Term& term : expr.terms()) {
      const index::Atom& atom = *term.factors.front();
      Expr factor = atom.is_leaf() ? coordinates_[atom.id] : convert(atom.a, size, constants);
      if (!atom.is_leaf())
        factor = apply(atom.kind, factor,
                       atom.b.constant() ? divisor(atom.b.offset()) : convert(atom.b, size, constants));
      result = result + factor * number(term.coefficient);
    }
    return result;
  }

  Problem& problem_;
  i64 kept_;
  index::Coordinates coordinates_;
  std::vector<i64> values_;
  std::unordered_map<Expr, Expr, Expr::Hash> positions_;
  std::unordered_map<Expr, Expr, Expr::Hash> conditions_;
  std::unordered_map<i64, Expr> shared_;
  /// Whether some buffer is read at several positions.
  bool is_stencil_ = false;
};

}  // namespace

std::vector<i64> symbolize_sizes(Problem& problem) { return Symbolizer(problem, {}).run(); }

void symbolize_radius(Problem& problem, bool any, std::vector<i64>& symbols) {
  auto& blur = std::get<schedule::BlurFamily>(problem.family);
  const i64 radius = blur.radius.offset();
  if (!any && radius <= schedule::largest_narrow_radius) return;
  index::Range range{any ? 0 : schedule::largest_narrow_radius + 1,
                     graph::largest_radius(problem.dtype(), blur.alpha)};
  // Where the sums of 8-bit pixels outgrow 16 bits in one direction, and 32 bits in both.
  for (const i64 bound : {2047, 127}) {
    if (radius <= bound) range.hi = bound;
  }
  symbols.push_back(radius);
  blur.radius = Expr::symbol(length(symbols) - 1, range);
}

}  // namespace tensel::plan
