// Stream compaction, from a mask that is packed into bits and already counted.
#include <algorithm>

#include "ir/words.h"
#include "schedule/combiner.h"
#include "schedule/sort/routines.h"
#include "schedule/sort/stages.h"

namespace tensel::schedule {
namespace {

constexpr i64 run = 4;
constexpr i64 most_runs_each = 4;
// Stores start on a multiple of this many elements, so that only a tile's two ends write part of a sector.
constexpr i64 store_alignment = 32;

Value count_bits(Value x) {
  x = x - ((x >> 1) & 0x55555555);
  x = (x & 0x33333333) + ((x >> 2) & 0x33333333);
  return (((x + (x >> 4)) & 0x0f0f0f0f) * 0x01010101) >> 24;
}

struct Chunk {
  Value bits;
  /// The place in the result after its last kept element.
  Value end;

  /// The place of the first kept element from `lane` on.
  [[nodiscard]] Value place_from(Value lane) const { return end - count_bits(bits >> lane); }
};

class Compactor {
 public:
  Compactor(Writer& writer, const RoutineFamily& call)
      : writer_(writer), chunks_(call.parts[0]), values_(call.parts[1]) {}

  /// A workgroup packs a tile's kept elements in its own memory, and then stores them side by side.
  void scatter(const Problem& problem) {
    const i64 threads = writer_.threads();
    const i64 room = writer_.target().shared_bytes / (std::max(size_of(values_.dtype()), 4) * threads * run);
    const i64 runs_each = values_.small ? 1 : std::min(room, most_runs_each);
    const i64 tile = runs_each * run * threads;
    const Expr first = writer_.launch(ceil_div(values_.extents[0], tile)) * tile;
    Points points;
    std::vector<Chunk> chunks;
    for (i64 i = 0; i < runs_each * run; ++i) {
      const Expr element = first + (i / run * threads + writer_.thread()) * run + i % run;
      points.push_back({{element}, {}});
      points.back().valid.require_below(element, values_.extents[0]);
      if (i % run == 0) chunks.push_back(chunk_of(element));
    }
    const Values values = Hooks(writer_, values_).load(points);
    const Value begin = chunk_of(first).place_from(writer_.word(0));
    const Value count = chunk_of(first + tile - 1).end - begin;

    const SharedStates kept(writer_, {values.front()}, tile);
    const Value lane = writer_.value(writer_.thread() * run % chunk_elements);
    for (i64 r = 0; r < runs_each; ++r) {
      const Value bits =
          select(writer_.holds(points[r * run].valid), chunks[r].bits >> lane, writer_.word(0));
      Value slot = chunks[r].place_from(lane) - begin;
      for (int i = 0; i < run; ++i) {
        const Value bit = ir::extract_bits(bits, i, 1);
        writer_.when(bit != 0, [&] { kept.put(writer_.bind_below(slot, tile), {values[r * run + i]}); });
        slot = slot + bit;
      }
    }
    writer_.barrier();

    const Value early = begin & (store_alignment - 1);
    writer_.repeat((early + count + writer_.word(threads - 1)) / writer_.word(threads), [&](Value turn) {
      const Value slot = turn * writer_.word(threads) + writer_.value(writer_.thread()) - early;
      writer_.when(slot < count, [&] {
        Hooks(writer_, problem)
            .store({{{writer_.bind_below(begin + slot, problem.extents[0])}, {}}},
                   kept.get(writer_.bind_below(slot, tile)));
      });
    });
  }

  /// Searches for each place's chunk, and then for its bit.
  Values gather(const Points& points) {
    const Expr& extent = values_.extents[0];
    const auto chunk_at = [&](Value number) {
      return chunk_of(writer_.bind_below(number, extent) * chunk_elements);
    };
    const Interval whole{writer_.word(0), writer_.value(chunks_.extents[0])};
    Values wanted;
    for (const Point& point : points) wanted.push_back(writer_.value(point.coordinates[0]));
    const Values numbers =
        partition_points(std::vector(points.size(), whole), whole.end, [&](const Values& probes) {
          Values before;
          for (int i = 0; i < length(points); ++i) before.push_back(chunk_at(probes[i]).end <= wanted[i]);
          return before;
        });
    Points origins = points;
    for (int i = 0; i < length(points); ++i) {
      const Chunk chunk = chunk_at(numbers[i]);
      Value lane = writer_.word(0);
      for (int step = chunk_elements / 2; step > 0; step /= 2)
        lane = select(chunk.place_from(lane + step) <= wanted[i], lane + step, lane);
      origins[i].coordinates[0] = writer_.bind_below(numbers[i] * chunk_elements + lane, extent);
    }
    return Hooks(writer_, values_).load(origins);
  }

 private:
  /// The last chunk, for an element past the end.
  Chunk chunk_of(const Expr& element) {
    const Point point{{min(element / chunk_elements, chunks_.extents[0] - 1)}, {}};
    const Values words = ir::to_words(Hooks(writer_, chunks_).load({point}).front());
    return {words[0], words[1]};
  }

  Writer& writer_;
  const Problem& chunks_;
  const Problem& values_;
};

class Compact : public Routine {
 public:
  [[nodiscard]] std::string_view name() const override { return "compress"; }
  void digest(Digester& /*digester*/) const override {}
  [[nodiscard]] Reads reads(int input) const override { return input == 0 ? Reads::often : Reads::once; }
  [[nodiscard]] int scratch_bindings(const Target& /*target*/) const override { return 0; }

  [[nodiscard]] Schedule schedule(const Problem& problem, const RoutineFamily& call,
                                  const Target& target) const override {
    Stages stages(problem, target);
    if (target.gathers()) {
      stages.write_output("compress", [&](Writer& writer, const Points& points) {
        return Compactor(writer, call).gather(points);
      });
    } else {
      Writer writer(target, "compress", usual_threads(target));
      Compactor(writer, call).scatter(problem);
      stages.add(writer);
    }
    return stages.finish();
  }
};

}  // namespace

RoutinePtr compact_routine() { return std::make_shared<Compact>(); }

}  // namespace tensel::schedule
