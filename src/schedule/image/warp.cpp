// An affine warp: each output interpolates the source around a position of its own.
#include "schedule/image/taps.h"

namespace tensel::schedule {
namespace {

using ir::Op;

// Past this, a float32 has no fraction left, so positions stop there and stay far from overflow.
constexpr double farthest = 0x1p27;

/// Along one axis: the first element of each point's window, and how far past that the point lies.
struct Placed {
  std::vector<Expr> first;
  Values distance;
};

class WarpRoutine final : public Routine {
 public:
  explicit WarpRoutine(const Warp& warp) : warp_(warp) {}

  [[nodiscard]] std::string_view name() const override { return "warp"; }
  void digest(Digester& digester) const override {
    digester << warp_.channels << warp_.interpolant << warp_.edge << warp_.alpha;
  }
  [[nodiscard]] Reads reads(int /*input*/) const override { return Reads::often; }
  [[nodiscard]] int scratch_bindings(const Target& /*target*/) const override { return 0; }

  [[nodiscard]] Schedule schedule(const Problem& problem, const RoutineFamily& call,
                                  const Target& target) const override {
    const Problem source = with_channels(call.parts[0], warp_.channels);
    const auto make = [&](Writer& writer, const Points& points) {
      return sample(writer, source, points, locate(writer, call.parts[1], points, 0),
                    locate(writer, call.parts[1], points, 1));
    };
    return {{write_elements(target, "warp", with_channels(problem, warp_.channels), warp_.alpha, make)}, {}};
  }

 private:
  [[nodiscard]] i64 taps() const { return std::max<i64>(2 * reach_of(warp_.interpolant), 1); }

  Placed locate(Writer& writer, const Problem& matrices, const Points& points, int axis) const {
    Values firsts;
    Placed placed;
    for (const auto& [at, valid] : points) {
      Points entries;
      for (int i = 0; i < 3; ++i) entries.push_back({{at[image_axis], axis, i}, valid});
      const Values m = Hooks(writer, matrices).load(entries);
      Value position =
          fma(m[1], real(writer.value(at[column_axis])), fma(m[0], real(writer.value(at[row_axis])), m[2]));
      position = select(ir::is_finite(position) & (apply(Op::fabs, position) < farthest), position,
                        select(position > 0, position.like(farthest), position.like(-farthest)));
      const Value below = apply(Op::floor, position);
      const Value fraction = position - below;
      const Value whole = convert(Op::to_signed, ir::Type::u32, below);
      const i64 before = (taps() - 1) / 2;
      firsts.push_back(taps() == 1 ? select(fraction < 0.5, whole, whole + 1) : whole - writer.word(before));
      placed.distance.push_back(fraction + static_cast<double>(before));
    }
    placed.first = bind_positions(writer, firsts);
    return placed;
  }

  Values sample(Writer& writer, const Problem& source, const Points& points, const Placed& rows,
                const Placed& columns) const {
    const PixelFormat format{warp_.edge, warp_.alpha, warp_.alpha, source.dtype()};
    const auto weight_of = [&](Value distance, const Expr& k) {
      return interpolate(warp_.interpolant, Mixing().cubic, distance - real(writer.value(k)));
    };
    const auto add_row = [&](const Expr& row, const Predicate& /*live*/, Values sums) {
      for (i64 column = 0; column < taps(); ++column) {
        Points at = points;
        for (int i = 0; i < length(at); ++i) {
          at[i].coordinates[row_axis] = rows.first[i] + row;
          at[i].coordinates[column_axis] = columns.first[i] + column;
        }
        const Values terms = format.load(writer, source, at, {row_axis, column_axis});
        for (int i = 0; i < length(at); ++i) {
          const Value weight = weight_of(rows.distance[i], row) * weight_of(columns.distance[i], column);
          const Value added = fma(weight, terms[i], sums[i]);
          sums[i] = is_float(source.dtype()) ? select(weight == 0, sums[i], added) : added;
        }
      }
      return sums;
    };
    return format.finish(sum_terms(writer, taps(), length(points), taps() == 2 ? 2 : 1, add_row),
                         warp_.channels);
  }

  Warp warp_;
};

}  // namespace

std::shared_ptr<const Routine> warp_routine(const Warp& warp) {
  return std::make_shared<const WarpRoutine>(warp);
}

}  // namespace tensel::schedule
