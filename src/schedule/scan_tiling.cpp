// Chooses a scan's tiling.
#include "schedule/scan_tiling.h"

#include <algorithm>

namespace tensel::schedule {
namespace {

// Words for each invocation. A workgroup that loops holds two tiles; one that looks back wants few, large
// ones.
constexpr i64 serial_words = 16;
constexpr i64 look_back_words = 64;
// The least that a tile is deep along the scan. The second keeps the records to a sixteenth of the tensor.
constexpr i64 serial_depth = 4;
constexpr i64 look_back_depth = 64;
// A longer chain in one workgroup would add up more rounding error than a look-back does.
constexpr i64 longest_serial_chain = 1024;
// Workgroups that keep a large GPU busy, and the fewest that are still better than looking back.
constexpr i64 plenty_of_groups = 1024;
constexpr i64 enough_groups = 256;
// Runs of memory: past the longest nothing is gained, and below a cache line much is lost.
constexpr i64 longest_run_bytes = 512;
constexpr i64 line_bytes = 128;
// A look-back's window shrinks as its tile widens, and there are fewer chains too. Up to this many columns
// squared for each column of the tensor, enough tiles finish at once to keep the memory busy.
constexpr i64 look_back_breadth = 16;

class Chooser {
 public:
  Chooser(const Writer& writer, const Problem& problem, const ScanFamily& scan, i64 shrink)
      : writer_(writer), problem_(problem), scan_(scan), limits_(problem.limits()), shrink_(shrink) {
    const std::vector<int> streams = problem.streams();
    tiling_.lead = streams.empty() ? &problem.output : &problem.loads[streams.front()];
    orders_ = {growth_order(problem.output), growth_order(*tiling_.lead)};
    tiling_.columns = orders_[is_scanned(orders_[0].front()) ? 1 : 0];
    std::erase_if(tiling_.columns, [&](int axis) { return is_scanned(axis); });
  }

  ScanTiling run() {
    choose_tile();
    tiling_.loads_directly = problem_.small || runs_along_columns(*tiling_.lead);
    tiling_.stores_directly = problem_.small || runs_along_columns(problem_.output);
    choose_cell();
    choose_lanes();
    return tiling_;
  }

 private:
  [[nodiscard]] bool is_scanned(int axis) const { return std::ranges::contains(scan_.axes, axis); }

  /// A tile is a run of the scanned axis only if its digits fill up from the fastest, whatever the memory's
  /// order.
  [[nodiscard]] Order growth_order(const Access& access) const {
    Order order = completed(access.order, problem_.rank());
    auto next = scan_.axes.begin();
    for (int& axis : order) {
      if (is_scanned(axis)) axis = *next++;
    }
    return order;
  }

  /// Symbols' bounds may multiply to more than any tensor has, so this saturates.
  [[nodiscard]] i64 tiles_over(const Order& axes) const {
    i64 count = 1;
    for (const int axis : axes)
      count = std::min(count * ceil_div(limits_[axis], tiling_.tile[axis]), i64{1} << 31);
    return count;
  }

  void fill(i64 run_bytes, i64 words_each, i64 most_columns, i64 least_depth) {
    const i64 budget =
        writer_.threads() * words_each / words_of(ir::register_type(problem_.dtype())) / shrink_;
    const i64 size = std::min(size_of(problem_.output.dtype), size_of(tiling_.lead->dtype));
    tiling_.tile.assign(problem_.rank(), 1);
    for (i64 run = 2; run <= run_bytes / size; run *= 2) {
      for (const Order& order : orders_) {
        Shape wider = tiling_.tile;
        grow_runs(wider, limits_, {order}, run, budget);
        if (product_over(wider, tiling_.columns) <= std::clamp<i64>(budget / least_depth, 1, most_columns))
          tiling_.tile = wider;
      }
    }
    grow_runs(tiling_.tile, limits_, {scan_.axes}, budget, budget);
    if (tiles_over(scan_.axes) == 1) grow_runs(tiling_.tile, limits_, orders_, budget, budget);
    balance(tiling_.tile, problem_.extents);
  }

  void choose_tile() {
    const Access& output = problem_.output;
    // Workgroups that loop drift apart, so a cache sector that two of them share is written to memory twice.
    const bool is_ragged = !problem_.small && orders_[0] == orders_[1] && !is_scanned(orders_[0].front()) &&
                           element_count(vector_block(problem_, output)) == 1;
    for (i64 run_bytes = longest_run_bytes; run_bytes >= line_bytes / 2; run_bytes /= 2) {
      fill(run_bytes, problem_.small ? 4 : serial_words, index::Range::unbounded, serial_depth);
      const i64 chain = tiles_over(scan_.axes);
      const i64 wanted = run_bytes > line_bytes ? plenty_of_groups : enough_groups;
      const bool is_busy = problem_.small || tiles_over(tiling_.columns) >= wanted;
      if (chain == 1 || (is_busy && chain <= longest_serial_chain)) return;
      if (is_ragged) break;
    }
    tiling_.tile.assign(problem_.rank(), 1);
    i64 most_columns = writer_.threads();
    while (most_columns > 1 && most_columns * most_columns > look_back_breadth * tiles_over(tiling_.columns))
      most_columns /= 2;
    most_columns = std::max<i64>(std::max(most_columns, line_bytes / 4) / shrink_, 1);
    const i64 run_bytes = is_ragged ? 2 * longest_run_bytes : line_bytes;
    fill(run_bytes, look_back_words, most_columns, look_back_depth);
    if (tiles_over(completed({}, problem_.rank())) < enough_groups)
      fill(run_bytes, serial_words, most_columns, look_back_depth);
    tiling_.looks_back = tiles_over(scan_.axes) > 1;
  }

  [[nodiscard]] bool runs_along_columns(const Access& access) const {
    const auto shared_axes = std::ranges::mismatch(access.order, tiling_.columns).in1 - access.order.begin();
    const i64 run = run_length(tiling_.tile, limits_, access.order, static_cast<int>(shared_axes));
    return run * size_of(access.dtype) >= sector_bytes;
  }

  void choose_cell() {
    const Access& output = problem_.output;
    const int axis = scan_.axes.front();
    const bool runs_along_scan = !output.order.empty() && output.order.front() == axis;
    const bool is_whole = tiles_over(scan_.axes) == 1;
    const bool is_line = product_over(tiling_.tile, tiling_.columns) == 1;
    if (problem_.small || !runs_along_scan || !problem_.streams_follow_output()) return;
    if (!is_whole && !is_line) return;

    const Order order = completed(output.order, problem_.rank());
    const i64 width = vector_bytes / size_of(output.dtype);
    for (i64 cell = width; cell > 1 && tiling_.cell == 1; cell /= 2) {
      if (tiling_.tile[axis] % cell != 0) continue;
      const Points run = walk(writer_.thread(), writer_.threads(), tiling_.tile, order, cell);
      if (!run.empty() && fill_vectors(output, place_anywhere(run, tiling_.tile, limits_), cell))
        tiling_.cell = cell;
    }
    if (tiling_.cell == 1 && !is_whole && scan_.axes.size() == 1 && tiling_.tile[axis] % width == 0) {
      tiling_.slide = slide_for(output, limits_, width);
      tiling_.cell = tiling_.slide.width;
    }
  }

  void choose_lanes() {
    const Shape section = cross_section(tiling_.tile, scan_);
    const Access& access = tiling_.stores_directly ? problem_.output : *tiling_.lead;
    if (!runs_along_columns(access)) return;
    i64 lanes = std::min(4, vector_bytes / size_of(access.dtype));
    // When the tile is turned anyway, long segments of one column leave less to join.
    if (!tiling_.loads_directly || !tiling_.stores_directly) {
      lanes = std::min(lanes, floor_pow2(element_count(section) / writer_.threads()));
    }
    for (; lanes > 1 && tiling_.lanes == 1; lanes /= 2) {
      const i64 across = std::min(ceil_div(element_count(section), lanes), writer_.threads());
      const Points run = walk(writer_.thread() % across, across, section, tiling_.columns, lanes);
      if (!run.empty() && fill_vectors(access, place_anywhere(run, section, limits_), lanes))
        tiling_.lanes = lanes;
    }
  }

  const Writer& writer_;
  const Problem& problem_;
  const ScanFamily& scan_;
  Shape limits_;
  i64 shrink_;
  /// How the tile grows along the output, and along the leading input.
  std::vector<Order> orders_;
  ScanTiling tiling_;
};

}  // namespace

ScanTiling choose_scan_tiling(const Writer& writer, const Problem& problem, const ScanFamily& scan,
                              i64 shrink) {
  return Chooser(writer, problem, scan, shrink).run();
}

Shape cross_section(Shape tile, const ScanFamily& scan) {
  for (const int axis : scan.axes) tile[axis] = 1;
  return tile;
}

}  // namespace tensel::schedule
