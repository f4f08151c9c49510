// Merging of neighbouring accesses.
#include "schedule/memory.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace tensel::schedule {
namespace {

/// Lanes whose positions differ by constants, listed by that constant.
struct Run {
  Expr base;
  std::multimap<i64, int> lanes;

  /// The largest power of two, up to `most`, that the base is a multiple of.
  [[nodiscard]] i64 alignment(i64 most) const { return std::gcd(base.step(), most); }

  [[nodiscard]] std::vector<int> within(i64 first, i64 count) const {
    std::vector<int> result;
    for (auto lane = lanes.lower_bound(first); lane != lanes.lower_bound(first + count); ++lane) {
      result.push_back(lane->second);
    }
    return result;
  }

  [[nodiscard]] bool fills(i64 first, i64 count) const {
    for (i64 offset = first; offset < first + count; ++offset) {
      if (!lanes.contains(offset)) return false;
    }
    return true;
  }
};

std::vector<Run> runs_of(const std::vector<Lane>& lanes) {
  std::vector<Run> runs;
  std::unordered_map<Expr, int, Expr::Hash> numbers;
  for (int i = 0; i < length(lanes); ++i) {
    if (lanes[i].valid.never()) continue;
    const auto [entry, added] = numbers.try_emplace(lanes[i].position.without_offset(), length(runs));
    if (added) runs.push_back({entry->first, {}});
    runs[entry->second].lanes.emplace(lanes[i].position.offset(), i);
  }
  return runs;
}

i64 round_down(i64 value, i64 multiple) { return floor_div(value, multiple) * multiple; }

class Loader {
 public:
  Loader(Writer& writer, int buffer, DType dtype, const std::vector<Lane>& lanes)
      : writer_(writer),
        buffer_(buffer),
        dtype_(dtype),
        size_(size_of(dtype)),
        lanes_(lanes),
        values_(lanes.size(), ir::element_constant(writer, dtype, 0)) {}

  Values run() {
    for (const Run& run : runs_of(lanes_)) {
      const i64 span = run.lanes.rbegin()->first - run.lanes.begin()->first + 1;
      const bool crowded = length(run.lanes) * size_ >= 4 && span <= 2 * length(run.lanes);
      if (run.alignment(vector_bytes) * size_ < 4 && crowded) {
        load_unaligned(run);
      } else {
        load_aligned(run);
      }
    }
    return values_;
  }

 private:
  /// `index` if any of the lanes is valid, else 0, which every buffer has.
  Value guard(Value index, const std::vector<int>& lanes) {
    std::vector<const Predicate*> weakest;
    for (const int lane : lanes) {
      const Predicate& valid = lanes_[lane].valid;
      if (std::ranges::any_of(weakest, [&](const Predicate* other) { return valid.implies(*other); }))
        continue;
      std::erase_if(weakest, [&](const Predicate* other) { return other->implies(valid); });
      weakest.push_back(&valid);
    }
    Value any = writer_.truth(false);
    for (const Predicate* valid : weakest) any = any | writer_.holds(*valid);
    return select(any, index, index.like(0));
  }

  void unpack(const std::vector<int>& lanes, i64 first, const Values& words) {
    for (const int lane : lanes)
      values_[lane] = unpack_element(dtype_, words, lanes_[lane].position.offset() - first);
  }

  void load_aligned(const Run& run) {
    const i64 alignment = run.alignment(vector_bytes / size_);
    for (auto lane = run.lanes.begin(); lane != run.lanes.end();) {
      const auto end = run.lanes.lower_bound(round_down(lane->first, alignment) + alignment);
      i64 width = 1;
      while (floor_div(lane->first, width) != floor_div(std::prev(end)->first, width)) width *= 2;
      const i64 first = round_down(lane->first, width);
      const std::vector<int> lanes = run.within(first, width);
      const Value index = guard(writer_.position((run.base + first) / width), lanes);
      unpack(lanes, first, writer_.load({buffer_, static_cast<int>(width * size_)}, index));
      lane = end;
    }
  }

  /// Narrow elements at an unknown alignment: loads the words around them and shifts those into place.
  void load_unaligned(const Run& run) {
    const i64 per_word = 4 / size_;
    const i64 start = run.lanes.begin()->first;
    const Value word_index = writer_.position((run.base + start) / per_word);
    const Value shift = writer_.value((run.base + start) % per_word * (8 * size_));
    const auto word_at = [&](i64 first) {
      const Value index =
          signed_max(word_index + word_index.like_bits((first - start) / per_word), word_index.like(0));
      return writer_.load({buffer_, 4}, guard(index, run.within(first - per_word, 2 * per_word))).front();
    };
    for (i64 first = start; first <= run.lanes.rbegin()->first; first += per_word) {
      const Value low = word_at(first) >> shift;
      // Two steps, because a shift by 32 is undefined.
      const Value high = (word_at(first + per_word) << 1) << (writer_.word(31) - shift);
      unpack(run.within(first, per_word), first, {low | high});
    }
  }

  Writer& writer_;
  int buffer_;
  DType dtype_;
  int size_;
  const std::vector<Lane>& lanes_;
  Values values_;
};

/// Neighbouring lanes that one aligned store writes.
using Chunk = std::vector<int>;

std::vector<Chunk> chunks_of(const std::vector<Lane>& lanes, i64 widest) {
  std::vector<Chunk> chunks;
  for (const Run& run : runs_of(lanes)) {
    for (auto lane = run.lanes.begin(); lane != run.lanes.end();) {
      i64 width = std::gcd(run.alignment(widest), lane->first);
      const auto is_whole = [&] {
        return run.fills(lane->first, width) && length(run.within(lane->first, width)) == width;
      };
      while (width > 1 && !is_whole()) width /= 2;
      chunks.emplace_back();
      for (i64 i = 0; i < width; ++i) chunks.back().push_back((lane++)->second);
    }
  }
  return chunks;
}

}  // namespace

Values load_lanes(Writer& writer, int buffer, DType dtype, const std::vector<Lane>& lanes) {
  return Loader(writer, buffer, dtype, lanes).run();
}

void store_lanes(Writer& writer, int buffer, DType dtype, const std::vector<Lane>& lanes,
                 const Values& values) {
  const int size = size_of(dtype);
  const auto write = [&](const Chunk& chunk) {
    const Value index = writer.position(lanes[chunk.front()].position / length(chunk));
    Values elements;
    for (const int lane : chunk) elements.push_back(values[lane]);
    writer.store({buffer, length(chunk) * size}, index, pack_elements(dtype, elements));
  };
  const std::vector<Chunk> chunks = chunks_of(lanes, vector_bytes / size);
  std::vector<Predicate> whole(chunks.size());
  for (int i = 0; i < length(chunks); ++i) {
    for (const int lane : chunks[i]) whole[i].require(lanes[lane].valid);
  }
  writer.each_where(whole, [&](int i) { write(chunks[i]); });

  // A chunk that crosses the tensor's edge is written lane by lane.
  for (int i = 0; i < length(chunks); ++i) {
    Chunk ragged;
    std::vector<Predicate> valid;
    for (const int lane : chunks[i]) {
      if (lanes[lane].valid.implies(whole[i])) continue;
      ragged.push_back(lane);
      valid.push_back(lanes[lane].valid);
    }
    if (ragged.empty()) continue;
    writer.when(~writer.holds(whole[i]),
                [&] { writer.each_where(valid, [&](int k) { write({ragged[k]}); }); });
  }
}

Values unpack_elements(DType dtype, const Values& words, i64 count) {
  Values elements;
  for (i64 i = 0; i < count; ++i) elements.push_back(unpack_element(dtype, words, i));
  return elements;
}

bool fill_vectors(const std::vector<Expr>& positions, i64 width) {
  std::vector<Lane> lanes;
  for (const Expr& position : positions) lanes.push_back({position, {}});
  return std::ranges::all_of(chunks_of(lanes, width),
                             [&](const Chunk& chunk) { return length(chunk) == width; });
}

}  // namespace tensel::schedule
