// A model of a tiled product's time, and the search for its least.
#include "schedule/contract/tiling.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"

namespace tensel::schedule::contract {
namespace {

// What one core has, on most GPUs.
constexpr i64 core_registers = 65536;
constexpr i64 core_threads = 1536;
// Longer loop bodies gain nothing, and take long to compile.
constexpr i64 most_unrolled_products = 1024;
constexpr i64 most_fetched_registers = 64;
// What an invocation needs besides its factors and its sums.
constexpr i64 base_registers = 40;
// The sums may take this much workgroup memory, however little the factors do.
constexpr i64 free_sums_bytes = 20480;
// The bounds of the search.
constexpr i64 widest_tile = 256;
constexpr i64 deepest_tile = 512;
constexpr i64 fewest_threads = 32;
constexpr i64 most_threads = 512;
constexpr i64 most_slices = 32;

// The times are in nanoseconds, fitted to some thousands of tilings on an H200. Only their ratios matter.
struct Engine {
  /// What a multiplication, and a byte from workgroup memory, cost the core.
  double product;
  double read_byte;
  /// What a multiplication costs the invocation.
  double own_product;
};
constexpr Engine matrix_engine{0.00034, 0.0035, 0.035};
constexpr Engine scalar_engine{0.0052, 0.0001, 0.17};
// To the core: an invocation's load and its barriers; a sum's store, and its way through workgroup memory.
constexpr double load_ns = 0.16;
constexpr double barrier_ns = 0.04;
constexpr double store_ns = 0.087;
constexpr double spill_ns = 0.05;
// To the invocation.
constexpr double own_load_ns = 16;
constexpr double own_spill_ns = 14;
// What nothing hides: a workgroup's first loads, and those of each step.
constexpr double start_ns = 360;
constexpr double stall_ns = 70;
constexpr double second_kernel_ns = 1900;
constexpr double split_ns = 40;

double real(i64 number) { return static_cast<double>(number); }

class Model {
 public:
  Model(const Sizes& sizes, const Worker& worker, const Target& target)
      : sizes_(sizes), worker_(worker), target_(target) {}

  /// With the fewest bands that fit, or nothing if the device cannot run the tile.
  [[nodiscard]] std::optional<Tiling> fit(const Division& tile) const {
    if (fetched_registers(tile) > most_fetched_registers || staged_bytes(tile) > target_.shared_bytes)
      return std::nullopt;
    // The sums should not need much more memory than the factors, or fewer workgroups would share a core.
    const i64 room = std::min(std::max<i64>(staged_bytes(tile), free_sums_bytes), target_.shared_bytes);
    Tiling tiling{tile};
    while (sums_bytes(tiling) > room && tiling.bands < tile.own_rows / worker_.unit) tiling.bands *= 2;
    return sums_bytes(tiling) <= target_.shared_bytes ? std::optional(tiling) : std::nullopt;
  }

  [[nodiscard]] double tiles(const Division& tile) const {
    return real(sizes_.batches) * real(ceil_div(sizes_.rows, tile.rows)) *
           real(ceil_div(sizes_.columns, tile.columns));
  }

  [[nodiscard]] i64 steps(const Tiling& tiling) const {
    return ceil_div(sizes_.depth, tiling.tile.depth * tiling.splits);
  }

  /// A core's workgroups queue for its units, and each also waits for its own instructions. The longer of the
  /// two times mostly hides the other.
  [[nodiscard]] double nanoseconds(const Tiling& tiling) const {
    const Division& tile = tiling.tile;
    const Engine& engine = worker_.matrices ? matrix_engine : scalar_engine;
    const double groups = tiles(tile) * real(tiling.splits);
    const double each_core = std::ceil(groups / real(target_.cores));
    const double waves = std::ceil(each_core / real(resident(tiling)));
    const double passes = real(steps(tiling));
    const double workers = real(threads(tile));
    const double sums = real(tile.rows * tile.columns);
    const double products = sums * real(tile.depth);
    const double loads = real(tile.depth * (tile.rows / sizes_.left.run + tile.columns / sizes_.right.run));
    const double read_bytes =
        products * real(size_of(worker_.staged)) * (1 / real(tile.own_rows) + 1 / real(tile.own_columns));
    const double spilled = sums * real(tile.slices);

    const double pass =
        products * engine.product + read_bytes * engine.read_byte + loads * load_ns + workers * barrier_ns;
    const double queued = each_core * (passes * pass + sums * store_ns + spilled * spill_ns);
    const double waited =
        waves * (passes * (products * engine.own_product + loads * own_load_ns) + spilled * own_spill_ns) /
        workers;
    const double adding =
        second_kernel_ns + (groups / real(target_.cores) * sums * spill_ns) + real(tiling.splits) * split_ns;
    return std::hypot(queued, waited) + waves * (start_ns + passes * stall_ns) +
           (tiling.splits > 1 ? adding : 0);
  }

  [[nodiscard]] i64 threads(const Division& tile) const { return tile.workers() * worker_.threads; }

 private:
  /// The workgroups that fit on a core at once.
  [[nodiscard]] i64 resident(const Tiling& tiling) const {
    const Division& tile = tiling.tile;
    const i64 factors = worker_.matrices ? tile.own_rows / 2 : 2 * tile.own_rows;
    const i64 registers = base_registers + factors + fetched_registers(tile) +
                          tile.own_rows * tile.own_columns / worker_.threads;
    const i64 by_memory = 4 * target_.shared_bytes / std::max(staged_bytes(tile), sums_bytes(tiling));
    return std::clamp<i64>(std::min(core_registers / registers, core_threads) / threads(tile), 1, by_memory);
  }
  [[nodiscard]] i64 fetched_registers(const Division& tile) const {
    // Elements that are loaded alone each need an address too.
    const auto registers = [&](i64 across, Reading reading) {
      return ceil_div(across * tile.depth, reading.run * threads(tile)) *
             std::max<i64>(reading.run * size_of(worker_.staged) / 4, 2);
    };
    return registers(tile.rows, sizes_.left) + registers(tile.columns, sizes_.right);
  }
  [[nodiscard]] i64 staged_bytes(const Division& tile) const {
    return vector_bytes * (worker_.panel(tile.rows, tile.depth, sizes_.left).vectors() +
                           worker_.panel(tile.columns, tile.depth, sizes_.right).vectors());
  }
  [[nodiscard]] i64 sums_bytes(const Tiling& tiling) const {
    return vector_bytes * tiling.tile.sums_panel(worker_, tiling.bands).vectors();
  }

  const Sizes& sizes_;
  const Worker& worker_;
  const Target& target_;
};

/// A tile's extent along one axis, and each worker's share of it.
struct Span {
  i64 tile;
  i64 own;
};

std::vector<Span> spans_for(i64 extent, const Worker& worker) {
  std::vector<Span> spans;
  for (i64 tile = worker.unit; tile <= std::clamp<i64>(ceil_pow2(extent), worker.unit, widest_tile);
       tile *= 2) {
    for (i64 own = worker.unit; own <= std::min(tile, worker.unit * (worker.matrices ? 4 : 2)); own *= 2)
      spans.push_back({tile, own});
  }
  return spans;
}

std::vector<Division> divisions_for(const Sizes& sizes, const Worker& worker, const Target& target) {
  const i64 most_workers = std::min<i64>(target.max_invocations, most_threads) / worker.threads;
  const i64 fewest_workers = std::max<i64>(fewest_threads / worker.threads, 1);
  const i64 deepest =
      std::clamp<i64>(ceil_pow2(sizes.depth), 32 * worker.unit / (worker.matrices ? 32 : 1), deepest_tile);
  std::vector<Division> tiles;
  for (const Span& rows : spans_for(sizes.rows, worker)) {
    for (const Span& columns : spans_for(sizes.columns, worker)) {
      Division tile{rows.tile, columns.tile, 1, rows.own, columns.own, 1};
      for (; tile.workers() <= most_workers && tile.slices <= most_slices; tile.slices *= 2) {
        if (tile.workers() < fewest_workers) continue;
        for (tile.depth = tile.slices * worker.unit; tile.depth <= deepest; tile.depth *= 2) {
          if (worker.matrices || rows.own * columns.own * tile.depth / tile.slices <=
                                     most_unrolled_products / (target.in_browser ? 4 : 1))
            tiles.push_back(tile);
        }
      }
    }
  }
  return tiles;
}

}  // namespace

Tiling choose_tiling(const Sizes& sizes, const Worker& worker, const Target& target) {
  const Model model(sizes, worker, target);
  const i64 most_steps = target.loop_budget > 0 ? target.loop_budget / 2 : INT32_MAX;
  std::optional<Tiling> best;
  double least = 0;
  for (const Division& tile : divisions_for(sizes, worker, target)) {
    std::optional<Tiling> tiling = model.fit(tile);
    if (!tiling) continue;
    const i64 all_steps = model.steps(*tiling);
    const i64 fewest = ceil_div(all_steps, most_steps);
    // Splits are for idle cores. That also keeps their scratch memory small.
    const auto most = static_cast<i64>(real(4 * target.cores) / model.tiles(tile));
    for (i64 wanted = fewest; wanted <= std::min(all_steps, std::max(fewest, most));
         wanted += ceil_div(wanted, 3)) {
      // No split is left without work.
      tiling->splits = ceil_div(all_steps, ceil_div(all_steps, wanted));
      const double time = model.nanoseconds(*tiling);
      if (best && time >= least) continue;
      best = tiling;
      least = time;
    }
  }
  if (!best) throw Error("internal error in Tensel: no tile of a product fits the device");
  return *best;
}

}  // namespace tensel::schedule::contract
