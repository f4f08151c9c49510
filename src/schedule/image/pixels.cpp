// Pixels, sums and simple kernels.
#include "schedule/image/pixels.h"

#include <map>

#include "ir/scalar_math.h"
#include "schedule/gather/texel.h"

namespace tensel::schedule {
namespace {

using ir::Op;

constexpr i64 farthest_position = i64{1} << 29;
constexpr i64 block_terms = 512;
// Four floats fill a vector, and more sums than that would leave a small result too few invocations.
constexpr i64 elements_each = 4;

Value round_saturating(Value x, DType dtype) {
  // Adding this leaves the nearest integer in the low bits. Further out, the bits still order as signed.
  const Value shifter = x.like(0x1.8p23);
  const Value zero = as_word(shifter);
  const Value bits = as_word(x + shifter);
  const u64 most = (u64{1} << bits_of(dtype)) - 1;
  return apply(Op::smin, apply(Op::smax, bits, zero), zero + zero.like_bits(most)) & most;
}

Stage gather_elements(const Target& target, const char* name, const Problem& to, bool whole_pixels,
                      const MakeElements& make) {
  OutputWriter writer(target, name, to);
  if (!whole_pixels) {
    writer.put_results(make(writer, writer.lanes()));
    return writer.finish();
  }
  const i64 channels = to.limits()[channel_axis];
  Points points;
  for (const Coordinates& at : writer.pixels()) {
    Point pixel{at, {}};
    for (int axis = 0; axis < length(at); ++axis) {
      pixel.valid.require_non_negative(at[axis]);
      pixel.valid.require_below(at[axis], to.extents[axis]);
    }
    pixel.coordinates.emplace_back();
    append_pixel(points, pixel, channels);
  }
  writer.put_pixels(in_groups(make(writer, points), channels));
  return writer.finish();
}

}  // namespace

std::vector<Expr> bind_positions(Writer& writer, const Values& positions) {
  std::map<ir::Id, Expr> known;
  std::vector<Expr> bound;
  for (const Value position : positions) {
    const auto [entry, added] = known.try_emplace(position.id);
    if (added) entry->second = writer.bind(position, {-farthest_position, farthest_position});
    bound.push_back(entry->second);
  }
  return bound;
}

Values PixelFormat::load(Writer& writer, const Problem& source, Points points, const Order& axes) const {
  std::vector<Predicate> inside(points.size());
  for (int i = 0; i < length(points); ++i) {
    for (const int axis : axes) {
      Expr& at = points[i].coordinates[axis];
      at = index::fold_edge(at, source.extents[axis], edge);
      if (edge != Edge::constant) continue;
      inside[i].require_non_negative(at);
      inside[i].require_below(at, source.extents[axis]);
    }
    points[i].valid.require(inside[i]);
  }
  Values terms = Hooks(writer, source).load(points);
  for (int i = 0; i < length(terms); ++i) {
    const Value term = select(writer.holds(inside[i]), terms[i], terms[i].like_bits(0));
    terms[i] = is_float(source.dtype()) ? ir::widen(source.dtype(), term) : real(term);
  }
  const i64 channels = source.limits()[channel_axis];
  for (i64 i = 0; weigh && i < length(terms); ++i) {
    const i64 alpha = i / channels * channels + channels - 1;
    if (i != alpha) terms[i] = terms[i] * terms[alpha];
  }
  return terms;
}

Values PixelFormat::finish(Values sums, i64 channels) const {
  for (i64 i = 0; i < length(sums); ++i) {
    Value& sum = sums[i];
    if (const i64 last = i / channels * channels + channels - 1; unweigh && i != last) {
      const Value alpha = sums[last];
      // An integer's rounding hides a loose reciprocal, which the pixel's colours then share.
      sum = is_float(result) ? select(alpha == 0, sum.like(0), ir::math::divide(sum, alpha))
                             : sum * select(alpha > 0x1p-100, alpha.like(1) / alpha, alpha.like(0));
    } else if (total != 1) {
      sum = is_float(result) ? ir::math::divide(sum, sum.like(total)) : sum * (1 / total);
    }
    sum = is_float(result) ? ir::narrow(result, sum) : round_saturating(sum, result);
  }
  return sums;
}

Values sum_terms(Writer& writer, const Expr& count, int width, i64 unroll, const AddTerm& add_term) {
  const Values zero(width, real(writer, 0));
  const i64 most = count.range().hi;
  const auto add_run = [&](const Expr& first, Values sums) {
    for (i64 i = 0; i < std::min(unroll, most); ++i) {
      Predicate live;
      live.require_below(first + i, count);
      sums = add_term(first + i, live, std::move(sums));
    }
    return sums;
  };
  if (most <= unroll) return add_run(0, zero);
  const auto sum_block = [&](const Expr& first, const Expr& terms) {
    const LocalState sums(zero);
    const Expr runs = ceil_div(terms, unroll);
    writer.repeat(writer.value(runs), [&](Value run) {
      sums.set(add_run(first + writer.bind(run, {0, runs.range().hi - 1}) * unroll, sums.get()));
    });
    return sums.get();
  };
  const i64 block = round_up(block_terms, unroll);
  if (most <= 2 * block) return sum_block(0, count);
  const LocalState total(zero);
  writer.repeat(writer.value(ceil_div(count, block)), [&](Value number) {
    const Expr first = writer.bind(number, {0, ceil_div(most, block) - 1}) * block;
    const Values sums = sum_block(first, min(count - first, block));
    total.set(add(total.get(), sums));
  });
  return total.get();
}

Problem with_channels(Problem problem, i64 channels) {
  if (channels > 0) problem.extents[channel_axis] = channels;
  return problem;
}

Problem add_scratch(Schedule& schedule, const Problem& whole, std::vector<Expr> extents, DType dtype) {
  Problem scratch;
  scratch.extents = std::move(extents);
  scratch.input_slots = whole.input_slots;
  const Order order = completed({}, scratch.rank());
  const Coordinates at = index::coordinates_of(scratch.limits());
  const Expr position = flatten(at, scratch.extents, order);
  scratch.output = {whole.scratch_slot(length(schedule.scratch)), dtype, position, order, scratch.rank()};
  scratch.loads = {scratch.output};
  scratch.source = {{Step::Kind::load, dtype, 0, {}}};
  scratch.result = {{Step::Kind::computed, dtype, 0, {}}};

  const Expr positions = product(scratch.extents);
  const std::vector<Expr> radices(scratch.extents.rbegin(), scratch.extents.rend());
  const std::vector<Expr> digits = split_digits(Expr::coordinate(0, INT32_MAX), radices);
  scratch.gather = {positions, {digits.rbegin(), digits.rend()}, {}};
  schedule.scratch.push_back({positions * size_of(dtype)});
  return scratch;
}

Stage write_elements(const Target& target, const char* name, const Problem& to, bool whole_pixels,
                     const MakeElements& make) {
  if (target.gathers()) return gather_elements(target, name, to, whole_pixels, make);
  Writer writer(target, name, usual_threads(target));
  const Order order = completed(to.output.order, to.rank());
  Shape block = to.rank() > 1 ? leading_block(to.extents, order, elements_each) : Shape{1};
  if (whole_pixels) block[channel_axis] = to.limits()[channel_axis];
  const std::vector<Expr> counts = tile_counts(to.extents, block);
  const Expr blocks = product(counts);
  const Expr number = writer.launch_invocations(blocks);
  writer.when(writer.is_below(number, blocks), [&] {
    const Points points = place(enumerate(block, completed({}, to.rank())),
                                writer.bind_digits(number, counts, order), block, to.extents);
    Hooks(writer, to).store(points, make(writer, points));
  });
  return writer.finish();
}

}  // namespace tensel::schedule
