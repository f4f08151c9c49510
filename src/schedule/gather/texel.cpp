// Texels of outputs and of scratch memory.
#include "schedule/gather/texel.h"

#include "core/containers.h"
#include "core/fail.h"
#include "schedule/tile.h"

namespace tensel::schedule {
namespace {

const Gather& gather_of(const Problem& problem) {
  if (!problem.gather) throw Error("internal error in Tensel: a problem was not fused for a gather");
  return *problem.gather;
}

i64 lanes_of(const Problem& problem) { return vector_bytes / size_of(problem.output.dtype); }

Coordinates pixel_of(const Point& lane) { return {lane.coordinates.begin(), lane.coordinates.end() - 1}; }

// The height of the blocks of fragments that GPUs commonly shade together.
constexpr i64 band_rows = 8;

/// The place of the same element once each block of `rows` by `columns` has been transposed.
Expr transposed_in_blocks(const Expr& place, i64 rows, i64 columns) {
  return place / (rows * columns) * (rows * columns) + place % columns * rows + place / columns % rows;
}

/// How many runs of a texel's worth the output has along each axis.
std::vector<Expr> runs_of(const Problem& problem) {
  std::vector<Expr> counts(problem.rank(), 1);
  const Order& order = problem.output.order;
  for (const int axis : order)
    counts[axis] = ceil_div(problem.extents[axis], axis == order.front() ? lanes_of(problem) : 1);
  return counts;
}

Expr output_texels(const Problem& problem, const Target& target) {
  return target.gathers() ? ceil_div(gather_of(problem).positions, lanes_of(problem))
                          : product(runs_of(problem));
}

}  // namespace

bool prefers_gather(const Problem& problem, const Target& target) {
  // A kernel binds up to three scratch buffers, and its output.
  return problem.input_slots + 4 <= target.max_bindings &&
         target.prefers_short_form(product(problem.extents).range().hi);
}

bool has_vague_extents(const Problem& problem) {
  return problem.small && !product(problem.extents).constant();
}

TexelWriter::TexelWriter(const Target& target, std::string name, const Expr& texels)
    : Writer(target, std::move(name), target.gathers() ? 1 : usual_threads(target)),
      texels_(texels),
      texel_(launch_invocations(texels)) {
  // A draw covers whole rows, and a dispatch whole workgroups.
  const i64 row = target.gathers() ? target.texture_width : threads();
  if (texels.constant() && texels.offset() % row == 0) return;
  const Value number = target.gathers() ? emit(ir::Op::group_id, ir::Type::u32) : value(texel_);
  return_if(number >= value(texels));
  if (!target.gathers()) texel_ = bind(number, {0, std::min(texel_.range().hi, texels.range().hi - 1)});
}

void TexelWriter::put(int slot, std::string_view name, Values words) {
  words.resize(texel_words, word(0));
  store({buffer(slot, name, true), vector_bytes}, value(texel_), words);
}

OutputWriter::OutputWriter(const Target& target, std::string name, const Problem& problem)
    : TexelWriter(target, std::move(name), output_texels(problem, target)), problem_(problem) {
  if (!target.gathers()) {
    find_run();
    return;
  }
  const Gather& gather = gather_of(problem);
  for (i64 lane = 0; lane < lanes_of(problem); ++lane) {
    const Coordinates position{texel() * lanes_of(problem) + lane};
    Point& point = lanes_.emplace_back(Point{{}, held_.emplace_back(gather.held.substitute(position))});
    for (const Expr& coordinate : gather.coordinates)
      point.coordinates.push_back(coordinate.substitute(position));
    if (gather.positions % lanes_of(problem) != 0) point.valid.require_below(position[0], gather.positions);
  }
}

void OutputWriter::find_run() {
  const Order& order = problem_.output.order;
  const Coordinates run = bind_digits(texel(), runs_of(problem_), completed(order, problem_.rank()));
  lanes_.assign(order.empty() ? 1 : lanes_of(problem_), {run, {}});
  for (int lane = 0; !order.empty() && lane < length(lanes_); ++lane) {
    Expr& along = lanes_[lane].coordinates[order.front()];
    along = along * length(lanes_) + lane;
    lanes_[lane].valid.require_below(along, problem_.extents[order.front()]);
  }
}

void OutputWriter::put_results(const Values& computed) {
  if (!target().gathers()) return Hooks(*this, problem_).store(lanes_, computed);
  Values elements = Hooks(*this, problem_).result(lanes_, computed);
  for (int i = 0; i < length(elements); ++i)
    elements[i] = select(holds(held_[i]), elements[i], elements[i].like_bits(0));
  put(problem_.output.slot, "output", pack_elements(problem_.output.dtype, elements));
}

std::vector<Coordinates> OutputWriter::pixels() const {
  std::vector<Coordinates> found;
  for (const Point& lane : lanes_) find_or_add(found, pixel_of(lane));
  return found;
}

void OutputWriter::put_pixels(const std::vector<Values>& channels) {
  std::vector<Coordinates> found;
  Values results;
  for (const Point& lane : lanes_)
    results.push_back(pick(*this, lane.coordinates.back(), channels[find_or_add(found, pixel_of(lane))]));
  put_results(results);
}

StateGrid::StateGrid(Schedule& schedule, const Problem& problem, std::vector<Expr> extents, int words,
                     i64 bundle, i64 row)
    : slot_(problem.scratch_slot(length(schedule.scratch))),
      extents_(std::move(extents)),
      texels_each_(ceil_div(words, texel_words)),
      bundle_(bundle),
      row_(row) {
  schedule.scratch.push_back({texels() * vector_bytes});
}

StateGrid StateGrid::bundled(Schedule& schedule, const Problem& problem, std::vector<Expr> extents,
                             int words) {
  return {schedule, problem, std::move(extents), words, std::max(texel_words / words, 1)};
}

StateGrid StateGrid::banded(Schedule& schedule, const Problem& problem, std::vector<Expr> extents,
                            const Target& target) {
  return {schedule, problem, std::move(extents), 1, texel_words, target.texture_width};
}

std::vector<Expr> StateGrid::bundles() const {
  std::vector<Expr> counts = extents_;
  if (bundle_ > 1) counts.back() = ceil_div(counts.back(), bundle_);
  return counts;
}

Expr StateGrid::texels() const {
  const Expr count = product(bundles()) * texels_each_;
  return row_ > 0 ? ceil_div(count, band_rows * row_) * (band_rows * row_) : count;
}

Coordinates StateGrid::own(TexelWriter& writer) const {
  Expr number = writer.texel() / texels_each_;
  if (row_ > 0) {
    const Expr count = product(bundles());
    const Value down = writer.value(transposed_in_blocks(number, band_rows, row_));
    writer.return_if(down >= writer.value(count));
    number = writer.bind_below(down, count);
  }
  Coordinates first = writer.bind_digits(number, bundles(), completed({}, length(extents_)));
  if (bundle_ > 1) first.back() = first.back() * bundle_;
  return first;
}

Points StateGrid::own_points(TexelWriter& writer) const {
  Points points(bundle_, {own(writer), {}});
  for (i64 i = 1; i < bundle_; ++i) {
    Expr& last = points[i].coordinates.back();
    last = last + i;
    if (extents_.back() % bundle_ != 0) points[i].valid.require_below(last, extents_.back());
  }
  return points;
}

void StateGrid::put(TexelWriter& writer, const State& state) const {
  Values words = to_words(state);
  words.resize(texels_each_ * texel_words, writer.word(0));
  Values own;
  for (int i = 0; i < texel_words; ++i) {
    Values choices;
    for (i64 part = 0; part < texels_each_; ++part) choices.push_back(words[part * texel_words + i]);
    own.push_back(pick(writer, writer.texel() % texels_each_, choices));
  }
  writer.put(slot_, "partial", own);
}

std::vector<State> StateGrid::get(Writer& writer, const Points& points, const State& like) const {
  const i64 words = length(to_words(like));
  std::vector<Expr> padded = bundles();
  if (bundle_ > 1) padded.back() = padded.back() * bundle_;
  std::vector<Lane> lanes;
  for (const Point& point : points) {
    Expr number = flatten(point.coordinates, padded, completed({}, length(padded)));
    if (row_ > 0)
      number = transposed_in_blocks(number / bundle_, row_, band_rows) * bundle_ + number % bundle_;
    for (i64 i = 0; i < words; ++i)
      lanes.push_back({number * (texels_each_ * texel_words / bundle_) + i, point.valid});
  }
  const Values loaded = load_lanes(writer, writer.buffer(slot_, "partial", false), DType::uint32, lanes);
  std::vector<State> states;
  for (const Values& own : in_groups(loaded, words)) states.push_back(from_words(like, own));
  return states;
}

Value pick(Writer& writer, const Expr& number, const Values& choices) {
  Value chosen = choices.back();
  for (int i = length(choices) - 2; i >= 0; --i)
    chosen = select(writer.value(number) == i, choices[i], chosen);
  return chosen;
}

}  // namespace tensel::schedule
