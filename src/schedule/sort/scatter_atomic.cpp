// Scatters integers with atomics on zeroed scratch memory, which a second kernel reads out.
#include <algorithm>

#include "ir/words.h"
#include "schedule/sort/items.h"
#include "schedule/sort/scatter.h"
#include "schedule/tile.h"

namespace tensel::schedule {
namespace {

using ir::Op;

constexpr i64 values_each = 8;
// Additions to a few totals take turns, so each workgroup keeps its own, in as many copies as fit these
// words.
constexpr i64 private_words = 4096;
constexpr i64 most_copies = 32;
// Such a workgroup takes this many rounds of values, to make up for clearing and handing in its totals.
constexpr i64 private_rounds = 16;

class AtomicScatter {
 public:
  AtomicScatter(Stages& stages, const ScatterJob& job)
      : stages_(stages),
        job_(job),
        extents_(stages.problem.extents),
        dtype_(job.values.dtype()),
        words_(size_of(dtype_) / 4),
        bins_(product(extents_)),
        slot_(stages.add_scratch(bins_ * words_, true)) {}

  void run() {
    Writer writer(stages_.target, "scatter", usual_threads(stages_.target));
    const Expr rounds = ceil_div(product(job_.values.extents), values_each * writer.threads());
    if (is_sum() && words_ == 1 && bins_.range().hi <= private_words && rounds.range().hi >= private_rounds) {
      add_privately(writer, rounds);
    } else {
      each_value(writer, writer.launch(rounds),
                 [&](const Expr& bin, Value value) { hand_in(writer, bin, value); });
    }
    stages_.add(writer);
    stages_.write_output("scatter_totals", std::bind_front(&AtomicScatter::read_out, this));
  }

 private:
  [[nodiscard]] bool is_sum() const { return job_.combine == graph::Combine::sum; }
  [[nodiscard]] Expr bin_at(const Coordinates& at) const {
    return (at[0] * extents_[1] + at[1]) * extents_[2] + at[2];
  }

  /// Makes an extreme the largest unsigned word, and its identity zero. It is its own inverse.
  [[nodiscard]] Value ordered(Value word) const {
    return is_sum() ? word : sort_key(dtype_, {word}, job_.combine == graph::Combine::minimum);
  }

  void each_value(Writer& writer, const Expr& round,
                  const std::function<void(const Expr&, Value)>& body) const {
    Points points;
    for (i64 i = 0; i < values_each; ++i) {
      const Expr number = (round * values_each + i) * writer.threads() + writer.thread();
      points.push_back(numbered_point(writer, number, job_.values.extents, {2, 1, 0}));
    }
    const Values values = Hooks(writer, job_.values).load(points);
    Points shared = points;
    for (Point& point : shared) point.coordinates[2] = job_.shares_indices() ? 0 : point.coordinates[2];
    const Values indices = Hooks(writer, job_.indices).load(shared);
    for (i64 i = 0; i < values_each; ++i) {
      const Coordinates& at = points[i].coordinates;
      writer.when(writer.holds(points[i].valid) & (indices[i] < writer.value(extents_[1])), [&] {
        body(bin_at({at[0], writer.bind_below(indices[i], extents_[1]), at[2]}), values[i]);
      });
    }
  }

  void hand_in(Writer& writer, const Expr& bin, Value value) const {
    const u64 totals = ir::BufferAccess{writer.buffer(slot_, "totals", true)}.encode();
    const Op op = is_sum() ? Op::atomic_add : Op::atomic_max;
    const Values words = ir::to_words(ordered(value));
    const Value before = writer.emit(op, ir::Type::u32, {writer.position(bin * words_), words[0]}, totals);
    if (words_ == 1) return;
    // Whichever addition wraps the low word carries into the high one.
    const Value high = words[1] + ir::low_word(before + words[0] < before);
    writer.when(high != 0,
                [&] { writer.emit(op, ir::Type::u32, {writer.position(bin * 2 + 1), high}, totals); });
  }

  void add_privately(Writer& writer, const Expr& rounds) const {
    const i64 bins = bins_.range().hi;
    const i64 copies = std::min(floor_pow2(private_words / bins), most_copies);
    const Expr first = writer.launch(ceil_div(rounds, private_rounds)) * private_rounds;
    const SharedWords totals(writer, bins * copies);
    share_numbers(writer, bins * copies, [&](const Expr& i) { totals.put(i, writer.word(0)); });
    writer.barrier();
    writer.repeat(writer.word(private_rounds), [&](Value turn) {
      each_value(writer, first + writer.bind_below(turn, private_rounds), [&](const Expr& bin, Value value) {
        writer.emit(Op::shared_atomic_add, ir::Type::u32,
                    {totals.address(bin * copies + writer.thread() % copies), value});
      });
    });
    writer.barrier();
    share_numbers(writer, bins, [&](const Expr& bin) {
      Value total = writer.word(0);
      for (i64 copy = 0; copy < copies; ++copy)
        total = total + totals.get(bin * copies + (bin + copy) % copies);
      writer.when(total != 0, [&] { hand_in(writer, bin, total); });
    });
  }

  Values read_out(Writer& writer, const Points& points) const {
    std::vector<Lane> lanes;
    for (const Point& point : points) lanes.push_back({bin_at(point.coordinates), point.valid});
    Values totals = load_lanes(writer, writer.buffer(slot_, "totals", false), dtype_, lanes);
    for (Value& total : totals) total = ordered(total);
    return totals;
  }

  Stages& stages_;
  const ScatterJob& job_;
  const std::vector<Expr>& extents_;
  DType dtype_;
  i64 words_;
  Expr bins_;
  int slot_;
};

}  // namespace

void scatter_by_atomics(Stages& stages, const ScatterJob& job) { AtomicScatter(stages, job).run(); }

}  // namespace tensel::schedule
