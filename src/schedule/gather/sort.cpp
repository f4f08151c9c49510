// A sort by gathering. Each texel is sorted alone, and then runs are merged in pairs: an invocation searches
// for how many of the items before its texel came from the first run, and merges on from there.
#include "schedule/gather/texel.h"
#include "schedule/sort/items.h"

namespace tensel::schedule {
namespace {

using ir::Op;

class MergeSort {
 public:
  MergeSort(Stages& stages, const SortJob& job) : stages_(stages), job_(job) {}

  ItemBuffer run() {
    std::vector<ItemBuffer> buffers{ItemBuffer(stages_, job_)};
    const i64 each = texel_words / buffers[0].item_stride();
    fill("sort_texels", buffers[0],
         [&](Writer& writer, const Coordinates& at) { return sort_texel(writer, at, each); });
    for (i64 width = each; width < job_.places.range().hi; width *= 2) {
      if (buffers.size() == 1) buffers.emplace_back(stages_, job_);
      fill("sort_merge", buffers[1], [&](Writer& writer, const Coordinates& at) {
        return merge(writer, buffers[0], at, each, writer.uniform(width));
      });
      std::swap(buffers[0], buffers[1]);
    }
    return buffers[0];
  }

 private:
  /// `make` gets the point of a texel's first item.
  void fill(const char* name, const ItemBuffer& buffer,
            const std::function<Items(Writer&, const Coordinates&)>& make) {
    const i64 each = texel_words / buffer.item_stride();
    const Expr texels = buffer.row_stride() / each;
    stages_.fill(name, buffer.slot(), job_.rows * texels, [&](Writer& writer, const Expr& number) {
      const Coordinates at = writer.bind_digits(number, {job_.rows, texels}, {1, 0});
      return joined(make(writer, {at[0], at[1] * each}));
    });
  }

  Items sort_texel(Writer& writer, const Coordinates& at, i64 count) const {
    Points points;
    for (i64 i = 0; i < count; ++i) {
      points.push_back({{at[0], at[1] + i}, {}});
      points.back().valid.require_below(at[1] + i, job_.places);
    }
    Items items = job_.read(writer, points);
    for (i64 last = 1; last < count; ++last) {
      for (i64 i = last; i > 0; --i) {
        const Value swaps = writer.holds(points[i].valid) & (job_.key(items[i]) < job_.key(items[i - 1]));
        const Item lower = select(swaps, items[i], items[i - 1]);
        items[i] = select(swaps, items[i - 1], items[i]);
        items[i - 1] = lower;
      }
    }
    return items;
  }

  Items merge(Writer& writer, const ItemBuffer& runs, const Coordinates& at, i64 count, Value width) const {
    const Value places = writer.value(job_.places);
    const auto item_at = [&](Value place) {
      const Expr inside = writer.bind_below(apply(Op::umin, place, places - 1), job_.places);
      return runs.get(writer, {{{at[0], inside}, {}}}).front();
    };
    const Value own = writer.value(at[1]);
    const Value begin = own & -(width + width);
    const Value middle = apply(Op::umin, begin + width, places);
    const Value end = apply(Op::umin, middle + width, places);
    // The next places in the two runs add up to this.
    const Value both = own + middle;
    const Interval possible{apply(Op::smax, begin, both - end), apply(Op::umin, own, middle)};
    Value first = partition_points({possible}, width, [&](const Values& probe) {
                    return Values{job_.key(item_at(probe[0])) <= job_.key(item_at(both - probe[0] - 1))};
                  }).front();
    Value second = both - first;
    Item a = item_at(first);
    Item b = item_at(second);
    Items items;
    for (i64 i = 0; i < count; ++i) {
      const Value takes_a = (second >= end) | ((first < middle) & (job_.key(a) <= job_.key(b)));
      items.push_back(select(takes_a, a, b));
      first = select(takes_a, first + 1, first);
      second = select(takes_a, second, second + 1);
      const Item next = item_at(select(takes_a, first, second));
      a = select(takes_a, next, a);
      b = select(takes_a, b, next);
    }
    return items;
  }

  Stages& stages_;
  const SortJob& job_;
};

}  // namespace

ItemBuffer gather_sort(Stages& stages, const SortJob& job) { return MergeSort(stages, job).run(); }

}  // namespace tensel::schedule
