// Sorting along an axis, and searching what is sorted.
#include "ir/words.h"
#include "schedule/sort/items.h"
#include "schedule/sort/routines.h"

namespace tensel::schedule {
namespace {

class Sort : public Routine {
 public:
  Sort(bool descending, bool gives_places) : descending_(descending), gives_places_(gives_places) {}

  [[nodiscard]] std::string_view name() const override { return "sort"; }
  void digest(Digester& digester) const override { digester << descending_ << gives_places_; }
  [[nodiscard]] int scratch_bindings(const Target& /*target*/) const override { return 2; }

  [[nodiscard]] Schedule schedule(const Problem& problem, const RoutineFamily& call,
                                  const Target& target) const override {
    const Problem& source = call.parts[0];
    const Expr& inner = problem.extents[2];
    const SortJob job{problem.extents[0] * inner,
                      problem.extents[1],
                      source.dtype(),
                      bits_of(source.dtype()),
                      descending_,
                      gives_places_,
                      [&](Writer& writer, const Points& points) {
                        return Hooks(writer, source).load(from_rows(points, inner));
                      }};
    const auto results = [&](const Items& items) {
      Values values;
      for (const Item& item : items)
        values.push_back(gives_places_ ? item.back() : ir::from_words(ir::register_type(job.dtype), item));
      return values;
    };
    Stages stages(problem, target);
    if (target.gathers()) {
      const ItemBuffer sorted = gather_sort(stages, job);
      stages.write_output("sort", [&](Writer& writer, const Points& points) {
        return results(sorted.get(writer, to_rows(points, inner)));
      });
    } else {
      sort_into(stages, job, [&](Writer& writer, const Points& points, const Items& items) {
        Hooks(writer, problem).store(from_rows(points, inner), results(items));
      });
    }
    return stages.finish();
  }

 private:
  bool descending_;
  bool gives_places_;
};

class Search : public Routine {
 public:
  explicit Search(bool counts_equal) : counts_equal_(counts_equal) {}

  [[nodiscard]] std::string_view name() const override { return "searchsorted"; }
  void digest(Digester& digester) const override { digester << counts_equal_; }
  [[nodiscard]] Reads reads(int input) const override { return input == 0 ? Reads::often : Reads::once; }
  [[nodiscard]] int scratch_bindings(const Target& /*target*/) const override { return 0; }

  [[nodiscard]] Schedule schedule(const Problem& problem, const RoutineFamily& call,
                                  const Target& target) const override {
    const Problem& sorted = call.parts[0];
    const auto key = [&](Value element) { return sort_key(sorted.dtype(), ir::to_words(element)); };
    Stages stages(problem, target);
    stages.write_output("searchsorted", [&](Writer& writer, const Points& points) {
      Values wanted = Hooks(writer, call.parts[1]).load(points);
      for (Value& value : wanted) value = key(value);
      const Interval whole{writer.word(0), writer.value(sorted.extents[0])};
      return partition_points(std::vector(points.size(), whole), whole.end, [&](const Values& places) {
        Points probes;
        for (const Value place : places)
          probes.push_back({{writer.bind_below(place, sorted.extents[0])}, {}});
        Values before = Hooks(writer, sorted).load(probes);
        for (int i = 0; i < length(before); ++i)
          before[i] = counts_equal_ ? key(before[i]) <= wanted[i] : key(before[i]) < wanted[i];
        return before;
      });
    });
    return stages.finish();
  }

 private:
  bool counts_equal_;
};

}  // namespace

RoutinePtr sort_routine(bool descending, bool gives_places) {
  return std::make_shared<Sort>(descending, gives_places);
}
RoutinePtr search_routine(bool counts_equal) { return std::make_shared<Search>(counts_equal); }

}  // namespace tensel::schedule
