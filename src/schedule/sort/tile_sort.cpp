// Sorts a tile by a digit as two counting sorts, of four bits each.
//
// An invocation counts the nibbles of its own run of slots in one register pair. A sum over those counts, by
// nibble and then by invocation, tells it where each of its items goes.
#include "schedule/sort/tile_sort.h"

#include <algorithm>

#include "ir/words.h"

namespace tensel::schedule {
namespace {

// The most that a count of four bits holds. Runs of an odd length start in different banks.
constexpr i64 most_ranked_each = 15;
// With more words of items in its registers, too few invocations fit on a core.
constexpr i64 most_words_each = 22;
// Word w holds the 16-bit counters of nibbles w and w + 8.
constexpr i64 counter_words = 8;
// A workgroup's sum has two levels, and the lower adds this many.
constexpr i64 lower_fan_in = 16;

/// Leaves a gap in each round of the banks, so that strides which are powers of two do not collide.
Expr spread(const Expr& index) { return index + index / banks; }

}  // namespace

GroupSum::GroupSum(Writer& writer)
    : writer_(writer),
      partials_(writer, spread(writer.threads()).offset()),
      totals_(writer, writer.threads() / lower_fan_in) {}

GroupSum::Sums GroupSum::operator()(Value own) const {
  const Expr& thread = writer_.thread();
  partials_.put(spread(thread), own);
  writer_.barrier();
  share_numbers(writer_, writer_.threads() / lower_fan_in, [&](const Expr& number) {
    Values partials;
    for (i64 i = 0; i < lower_fan_in; ++i)
      partials.push_back(partials_.get(spread(number * lower_fan_in + i)));
    Value total = writer_.word(0);
    for (i64 i = 0; i < lower_fan_in; ++i) {
      partials_.put(spread(number * lower_fan_in + i), total);
      total = total + partials[i];
    }
    totals_.put(number, total);
  });
  writer_.barrier();
  Value earlier = writer_.word(0);
  Value total = earlier;
  for (i64 i = 0; i < writer_.threads() / lower_fan_in; ++i) {
    earlier = select(writer_.value(thread) >= writer_.word(i * lower_fan_in), total, earlier);
    total = total + totals_.get(i);
  }
  return {earlier + partials_.get(spread(thread)), total};
}

i64 TileSort::items_each(const Target& target, i64 threads, int item_words, i64 reserved) {
  // Two more words for each invocation cover a GroupSum and the gaps.
  const i64 free = target.shared_bytes / 4 - reserved - (counter_words + 2) * threads;
  return (std::min(std::min(free / threads, most_words_each) / item_words, most_ranked_each) - 1) | 1;
}

TileSort::TileSort(Writer& writer, const GroupSum& sum, int item_words, i64 items_each)
    : writer_(writer),
      sum_(sum),
      item_words_(item_words),
      items_each_(items_each),
      tile_(items_each * writer.threads()),
      words_(writer, tile_ * item_words),
      counters_(writer, spread(counter_words * writer.threads()).offset()) {}

void TileSort::put(const Expr& slot, const Item& item) const {
  for (int i = 0; i < item_words_; ++i) words_.put(slot + i * tile_, item[i]);
}

Item TileSort::get(const Expr& slot) const {
  Item item;
  for (int i = 0; i < item_words_; ++i) item.push_back(words_.get(slot + i * tile_));
  return item;
}

void TileSort::sort(Value count, const std::function<Value(const Item&)>& digit_of) const {
  writer_.barrier();
  writer_.repeat(writer_.word(digit_bits / 4), [&](Value turn) {
    split(count, [&](const Item& item) { return (digit_of(item) >> (turn << 2)) & 15; });
  });
}

void TileSort::split(Value count, const std::function<Value(const Item&)>& nibble_of) const {
  const Expr& thread = writer_.thread();
  const Value held = count - writer_.value(thread * items_each_);
  Items items;
  Values nibbles;
  Values ranks;
  Value counts = writer_.constant(ir::Type::u64, 0);
  for (i64 i = 0; i < items_each_; ++i) {
    items.push_back(get(thread * items_each_ + i));
    // Empty slots are the last, and the highest nibble keeps them so.
    nibbles.push_back(select(signed_less(writer_.word(i), held), nibble_of(items.back()), writer_.word(15)));
    ranks.push_back(ir::low_word(counts >> (nibbles.back() << 2)) & 15);
    counts = counts + (counts.like(1) << (nibbles.back() << 2));
  }
  const auto own_counter = [&](const Expr& word) { return spread(word * writer_.threads() + thread); };
  const Values halves = ir::to_words(counts);
  for (int word = 0; word < counter_words; ++word) {
    counters_.put(own_counter(word), ir::extract_bits(halves[0], 4 * word, 4) |
                                         (ir::extract_bits(halves[1], 4 * word, 4) << 16));
  }
  writer_.barrier();

  const Expr first = spread(thread * counter_words);
  Values partials{writer_.word(0)};
  for (i64 i = 0; i < counter_words; ++i) partials.push_back(partials.back() + counters_.get(first + i));
  const auto [before, total] = sum_(partials.back());
  // The upper nibbles come after all of the lower ones.
  for (i64 i = 0; i < counter_words; ++i) counters_.put(first + i, before + (total << 16) + partials[i]);
  writer_.barrier();

  Values slots;
  for (i64 i = 0; i < items_each_; ++i) {
    const Value pair = counters_.get(own_counter(writer_.bind_below(nibbles[i] & 7, counter_words)));
    slots.push_back(select(nibbles[i] < 8, pair & 0xffff, pair >> 16) + ranks[i]);
  }
  for (i64 i = 0; i < items_each_; ++i) put(writer_.bind_below(slots[i], tile_), items[i]);
  writer_.barrier();
}

}  // namespace tensel::schedule
