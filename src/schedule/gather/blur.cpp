// A box blur by gathering: sums down the columns, then sums of those along the rows.
//
// The windows of a block of four neighbours share all but three of their terms. That core is summed once for
// the block, and a wide core is itself a window over the totals of blocks. So a window costs the logarithm of
// its width, subtracts nothing, and takes the same steps in every invocation.
#include <algorithm>

#include "schedule/gather/texel.h"
#include "schedule/pixel_sums.h"
#include "schedule/tile.h"

namespace tensel::schedule {
namespace {

constexpr i64 block = 4;
// Up to this many terms, a pass of its own costs more than it saves. Pixels are many, and totals few.
constexpr i64 most_pixel_terms = 7;
constexpr i64 most_terms = 16;
// Where each kernel must be downloaded and compiled, one level of totals serves up to radius 127.
constexpr i64 most_compact_terms = 64;
// In an image of up to this many pixels, a draw costs more than a window of this many terms.
constexpr i64 small_pixels = 1 << 14;
constexpr i64 most_small_terms = 40;

/// Windows over one kind of term: pixels at level 0, and above it the totals of blocks of the level below.
/// Window j starts at term j.
struct Level {
  Expr width;
  Expr windows;
  std::optional<StateGrid> terms;
  /// Whether its windows are made of cores, and those, unless each invocation sums its own.
  bool has_cores = false;
  std::optional<StateGrid> cores;

  [[nodiscard]] Expr core_width() const { return max(width - (block - 1), 0); }
};

/// One direction's sums. Its coordinates are a pixel's: image, row and column.
struct Direction {
  int axis = row_axis;
  /// What the first direction made, if this is the second.
  const StateGrid* first = nullptr;
  /// The radius, or less if the rest of each window only repeats the two edges.
  Expr reach;
  std::vector<Level> levels;
};

/// One kernel's reads and sums. It works on a bundle of pixels that lie abreast, and joins their states.
class Summer {
 public:
  Summer(Writer& writer, const Problem& problem, const BlurFamily& blur, const Direction& direction)
      : sums(writer, problem, blur),
        writer_(writer),
        problem_(problem),
        direction_(direction),
        repeats_(blur.radius - direction.reach),
        zero_(direction.first != nullptr ? sums.carry(sums.zero()) : sums.zero()) {}

  const PixelSums sums;

  /// The term of the next level that the bundle numbers.
  State total(int level, const Points& bundle) {
    return sum_of(bundle, block,
                  [&](const Expr& i) { return term(level, bundle, along(bundle) * block + block - 1 + i); });
  }

  /// What the windows of the block that the bundle numbers have in common.
  State core(int level, const Points& bundle) {
    const Expr width = direction_.levels[level].core_width();
    const bool is_top = level + 1 == length(direction_.levels);
    const Expr rest = is_top ? width : width % block;
    const Expr first = along(bundle) * block + block - 1 + width - rest;
    State sum = sum_of(bundle, rest, [&](const Expr& i) { return term(level, bundle, first + i); });
    if (!is_top) sum = add(sum, window(level + 1, bundle));
    if (level > 0 || repeats_ == 0) return sum;
    const Expr last = problem_.extents[direction_.axis] - 1;
    // An infinity times no repeats would be NaN.
    return add(sum, sum_of(bundle, min(repeats_, 1) * 2, [&](const Expr& i) {
                 return times(term(0, bundle, i * last + direction_.reach), writer_.value(repeats_));
               }));
  }

  State window(int number, const Points& bundle) {
    const Level& level = direction_.levels[number];
    const Expr first = along(bundle);
    if (!level.has_cores)
      return sum_of(bundle, level.width, [&](const Expr& i) { return term(number, bundle, first + i); });
    return add(read(*level.cores, bundle, first / block),
               sum_of(bundle, min(level.width, block - 1),
                      [&](const Expr& i) { return term(number, bundle, outside_core(level, first, i)); }));
  }

  /// The windows of whole blocks of pixels, which share their reads.
  std::vector<State> windows_of_blocks(const Points& pixels) {
    const Level& level = direction_.levels.front();
    std::vector<State> windows;
    State common;
    for (const Point& pixel : pixels) {
      const Expr first = along({pixel});
      if (length(windows) % block == 0) common = core(0, moved({pixel}, first / block));
      State& sum = windows.emplace_back(common);
      for (i64 i = 0; i < block - 1; ++i) {
        Predicate inside;
        inside.require_below(i, level.width);
        sum = add(sum, select(writer_.holds(inside), term(0, {pixel}, outside_core(level, first, i)), zero_));
      }
    }
    return windows;
  }

 private:
  [[nodiscard]] Expr along(const Points& bundle) const { return bundle.front().coordinates[direction_.axis]; }

  [[nodiscard]] Points moved(Points bundle, const Expr& to) const {
    for (Point& pixel : bundle) pixel.coordinates[direction_.axis] = to;
    return bundle;
  }

  /// Term i of those that the window from `first` has besides its core.
  static Expr outside_core(const Level& level, const Expr& first, const Expr& i) {
    return first + i + level.core_width() * ((first % block + i + 1) / block);
  }

  std::vector<State> read_each(const StateGrid& grid, const Points& bundle, const Expr& at,
                               const State& like) {
    return grid.get(writer_, moved(bundle, clamp(at, 0, grid.extents()[direction_.axis] - 1)), like);
  }

  State read(const StateGrid& grid, const Points& bundle, const Expr& at) {
    return joined(read_each(grid, bundle, at, zero_));
  }

  State term(int level, const Points& bundle, const Expr& at) {
    if (level > 0) return read(*direction_.levels[level].terms, bundle, at);
    const Expr place = at - direction_.reach;
    if (direction_.first != nullptr)
      return sums.carry(read_each(*direction_.first, bundle, place, sums.zero())[0]);
    Points pixels = moved(bundle, clamp(place, 0, problem_.extents[direction_.axis] - 1));
    for (Point& pixel : pixels) pixel.coordinates.emplace_back();
    Hooks hooks(writer_, problem_);
    return joined(sums.load(hooks, pixels));
  }

  State sum_of(const Points& bundle, const Expr& count, const std::function<State(const Expr&)>& term) {
    State nothing = joined(std::vector(bundle.size(), zero_));
    if (count == 0) return nothing;
    const LocalState total(nothing);
    writer_.repeat(writer_.value(count), [&](Value i) {
      const State next = term(writer_.bind(i, {0, std::max<i64>(count.range().hi - 1, 0)}));
      total.set(add(total.get(), next));
    });
    return total.get();
  }

  Writer& writer_;
  const Problem& problem_;
  const Direction& direction_;
  Expr repeats_;
  State zero_;
};

/// Whether the pixels are whole blocks of a row.
bool are_blocks(const Points& pixels) {
  for (int i = 0; i < length(pixels); ++i) {
    Coordinates expected = pixels[i / block * block].coordinates;
    if (expected[column_axis] % block != 0) return false;
    expected[column_axis] = expected[column_axis] + i % block;
    if (pixels[i].coordinates != expected) return false;
  }
  return length(pixels) % block == 0;
}

class GatherBlur {
 public:
  GatherBlur(const Problem& problem, const BlurFamily& blur, const Target& target)
      : problem_(problem),
        blur_(blur),
        target_(target),
        pixels_(problem.extents.begin(), problem.extents.end() - 1),
        channels_(problem.limits()[channel_axis]) {}

  Schedule run() {
    if (target_.gathers()) {
      OutputWriter writer(target_, "blur", problem_);
      sum_columns(writer);
      fill_texels(writer);
    } else {
      TexelWriter writer(target_, "blur", product(pixels_));
      sum_columns(writer);
      store_pixel(writer);
    }
    return std::move(schedule_);
  }

 private:
  using Maker = std::function<State(Summer&, const Points&)>;

  StateGrid fill(const char* name, const Direction& direction, StateGrid grid, const Maker& make) {
    TexelWriter writer(target_, name, grid.texels());
    Summer summer(writer, problem_, blur_, direction);
    grid.put(writer, make(summer, grid.own_points(writer)));
    schedule_.stages.push_back(writer.finish());
    return grid;
  }

  /// For a direction's states, with `extent` of them along it.
  StateGrid grid_for(const Direction& direction, const Expr& extent) {
    std::vector<Expr> extents = pixels_;
    extents[direction.axis] = extent;
    if (direction.first != nullptr) return {schedule_, problem_, extents, second_words_};
    return StateGrid::bundled(schedule_, problem_, extents, first_words_);
  }

  /// Makes all that the windows of level 0 read; with `in_blocks`, all but their cores.
  Direction prepare(int axis, const StateGrid* first, bool in_blocks) {
    const Expr& extent = pixels_[axis];
    const Expr reach = blur_.radius.range().hi <= most_terms ? blur_.radius : min(blur_.radius, extent - 1);
    Direction direction{axis, first, reach, {{reach * 2 + 1, extent, {}, false, {}}}};
    const bool is_small = product(pixels_).range().hi <= small_pixels;
    for (int top = 0;; ++top) {
      Level& level = direction.levels.back();
      i64 most = is_small ? most_small_terms : most_terms;
      if (target_.in_browser && top > 0) most = most_compact_terms;
      level.has_cores = level.width.range().hi > (top > 0 || is_small ? most : most_pixel_terms) ||
                        (top == 0 && (in_blocks || reach != blur_.radius));
      if (level.core_width().range().hi <= most) break;
      Level next{level.core_width() / block, ceil_div(level.windows, block), {}, false, {}};
      next.terms = fill("blur_totals", direction, grid_for(direction, next.windows + next.width),
                        [&](Summer& summer, const Points& own) { return summer.total(top, own); });
      direction.levels.push_back(std::move(next));
    }
    for (int number = length(direction.levels) - 1; number >= (in_blocks ? 1 : 0); --number) {
      Level& level = direction.levels[number];
      if (!level.has_cores) continue;
      level.cores = fill("blur_cores", direction, grid_for(direction, ceil_div(level.windows, block)),
                         [&](Summer& summer, const Points& own) { return summer.core(number, own); });
    }
    return direction;
  }

  /// `last` is the kernel that will write the output.
  void sum_columns(Writer& last) {
    const PixelSums sums(last, problem_, blur_);
    first_words_ = length(to_words(sums.zero()));
    second_words_ = length(to_words(sums.carry(sums.zero())));
    const Direction down = prepare(row_axis, nullptr, false);
    columns_ = fill("blur_columns", down, grid_for(down, pixels_[row_axis]),
                    [](Summer& summer, const Points& own) { return summer.window(0, own); });
  }

  static Tuples means_of(Summer& summer, const Points& pixels, bool in_blocks) {
    std::vector<State> windows = in_blocks ? summer.windows_of_blocks(pixels) : std::vector<State>();
    for (int i = length(windows); i < length(pixels); ++i) windows.push_back(summer.window(0, {pixels[i]}));
    for (State& window : windows) window = summer.sums.finish(window);
    return windows;
  }

  void store_pixel(TexelWriter& writer) {
    const Direction across = prepare(column_axis, &*columns_, false);
    Summer summer(writer, problem_, blur_, across);
    Point pixel{writer.bind_digits(writer.texel(), pixels_, completed({}, length(pixels_))), {}};
    const Tuples mean = means_of(summer, {pixel}, false);
    pixel.coordinates.emplace_back();
    Hooks hooks(writer, problem_);
    store_pixels(hooks, {pixel}, mean);
    schedule_.stages.push_back(writer.finish());
  }

  /// Where texels do not hold a few whole pixels, a pass of its own sums each window only once.
  Tuples means_by_a_pass(Writer& reader, Points pixels) {
    const DType dtype = problem_.dtype();
    const int words = static_cast<int>(ceil_div(channels_ * size_of(dtype), 4));
    const bool in_blocks = words == 1;
    const Direction across = prepare(column_axis, &*columns_, in_blocks);
    const StateGrid means = fill("blur_rows", across, StateGrid::bundled(schedule_, problem_, pixels_, words),
                                 [&](Summer& summer, Points own) {
                                   // Reads are clamped, and predicates would keep them from being shared.
                                   for (Point& pixel : own) pixel.valid = {};
                                   Tuples packed = means_of(summer, own, in_blocks);
                                   for (Values& mean : packed) mean = pack_elements(dtype, mean);
                                   return joined(packed);
                                 });
    for (Point& pixel : pixels) {
      pixel.valid.require_non_negative(pixel.coordinates[column_axis]);
      pixel.valid.require_below(pixel.coordinates[column_axis], pixels_[column_axis]);
    }
    Tuples result;
    for (const State& packed : means.get(reader, pixels, State(words, reader.word(0))))
      result.push_back(unpack_elements(dtype, packed, channels_));
    return result;
  }

  void fill_texels(OutputWriter& writer) {
    Points pixels;
    for (Coordinates& at : writer.pixels()) {
      for (const int axis : {image_axis, row_axis}) at[axis] = clamp(at[axis], 0, pixels_[axis] - 1);
      pixels.push_back({at, {}});
    }
    Tuples means;
    if (length(pixels) <= block && length(pixels) * channels_ <= length(writer.lanes())) {
      const bool in_blocks = are_blocks(pixels);
      const Direction across = prepare(column_axis, &*columns_, in_blocks);
      Summer summer(writer, problem_, blur_, across);
      means = means_of(summer, pixels, in_blocks);
    } else {
      means = means_by_a_pass(writer, pixels);
    }
    writer.put_pixels(means);
    schedule_.stages.push_back(writer.finish());
  }

  const Problem& problem_;
  const BlurFamily& blur_;
  const Target& target_;
  std::vector<Expr> pixels_;
  i64 channels_;
  /// The size of a state in each direction.
  int first_words_ = 0;
  int second_words_ = 0;
  Schedule schedule_;
  std::optional<StateGrid> columns_;
};

}  // namespace

bool prefers_gather_blur(const Problem& problem, const Target& target) {
  // A kernel binds two levels' terms, cores and its output. An invocation stores one pixel.
  return target.in_browser && problem.input_slots + 4 <= target.max_bindings &&
         problem.limits()[channel_axis] * size_of(problem.output.dtype) % 4 == 0;
}

Schedule gather_blur(const Problem& problem, const BlurFamily& blur, const Target& target) {
  return GatherBlur(problem, blur, target).run();
}

}  // namespace tensel::schedule
