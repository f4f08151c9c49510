// Addressing and filling of panels.
#include "schedule/contract/panel.h"

#include <algorithm>

namespace tensel::schedule::contract {
namespace {

/// A run of elements that one invocation carries into a panel.
struct Share {
  Expr across;
  Expr depth;
  Predicate wanted;
};

/// Elements that share a word travel together, even if they are loaded one by one.
i64 run_of(const Panel& panel) { return std::max<i64>(panel.reading.run, 4 / size_of(panel.dtype)); }

std::vector<Share> shares_of(const Panel& panel, const Writer& writer) {
  const i64 run = run_of(panel);
  const i64 runs = panel.across * panel.depth / run;
  const i64 per_line = panel.line_vectors() * panel.lanes() / run;
  std::vector<Share> shares;
  for (i64 first = 0; first < runs; first += writer.threads()) {
    const Expr number = writer.thread() + first;
    Share& share = shares.emplace_back(Share{number / per_line, number % per_line * run, {}});
    if (!panel.reading.along_depth) std::swap(share.across, share.depth);
    share.wanted.require_below(number, runs);
  }
  return shares;
}

void store_words(Writer& writer, const Expr& first, std::span<const Value> words) {
  for (int i = 0; i < length(words); ++i) writer.shared_store(writer.value(first) + i, words[i]);
}

}  // namespace

Reading choose_reading(const Factor& factor, DType staged) {
  const std::vector<Access>& loads = factor.part.loads;
  const i64 lanes = vector_bytes / size_of(staged);
  const auto largest =
      std::ranges::max_element(loads, {}, [](const Access& load) { return load.order.size(); });
  if (largest == loads.end() || largest->order.empty()) return {true, lanes};
  Reading reading{largest->order.front() != factor.across_axis, lanes};
  const Expr line = Expr::coordinate(first_spare_id, INT32_MAX);
  for (; reading.run > 1; reading.run /= 2) {
    Points points;
    for (i64 lane = 0; lane < reading.run; ++lane) {
      const Expr along = Expr::coordinate(first_spare_id + 1, INT32_MAX / lanes) * reading.run + lane;
      points.push_back(reading.along_depth ? factor.locate(line, along) : factor.locate(along, line));
    }
    if (fill_vectors(*largest, points, std::min<i64>(reading.run, vector_bytes / size_of(largest->dtype))))
      break;
  }
  return reading;
}

i64 Panel::vectors() const {
  const i64 lines = reading.along_depth ? across : depth;
  return lines * line_vectors() + ceil_div(lines, padded_every);
}

Expr Panel::word_at(const Expr& across_at, const Expr& depth_at) const {
  const Expr& line = reading.along_depth ? across_at : depth_at;
  const Expr& along = reading.along_depth ? depth_at : across_at;
  return (base + line * line_vectors() + line / padded_every) * vector_words + along * size_of(dtype) / 4;
}

Panel Panel::at(const Expr& new_base) const {
  Panel moved = *this;
  moved.base = new_base;
  return moved;
}

Values Panel::get(Writer& writer, const Expr& across_at, const Expr& depth_at) const {
  const Value first = writer.value(word_at(across_at, depth_at));
  Values words;
  for (int i = 0; i < vector_words; ++i) words.push_back(writer.shared_load(first + i));
  return unpack_elements(dtype, words, lanes());
}

void Panel::set(Writer& writer, const Expr& across_at, const Expr& depth_at, const Values& elements) const {
  store_words(writer, word_at(across_at, depth_at), pack_elements(dtype, elements));
}

Values Panel::fetch(Writer& writer, const Factor& factor, const Expr& first_across,
                    const Expr& first_depth) const {
  const i64 run = run_of(*this);
  Points points;
  Values present;
  for (const Share& share : shares_of(*this, writer)) {
    for (i64 lane = 0; lane < run; ++lane) {
      const Expr across_at = first_across + share.across + (reading.along_depth ? 0 : lane);
      Point& point = points.emplace_back(
          factor.locate(across_at, first_depth + share.depth + (reading.along_depth ? lane : 0)));
      present.push_back(writer.holds(point.valid));
      point.valid.require_below(across_at, factor.extent);
      point.valid.require(share.wanted);
    }
  }
  Values elements = Hooks(writer, factor.part).load(points);
  if (factor.part.dtype() != dtype) {
    for (Value& element : elements) element = to_sum_type(factor.part.dtype(), element);
  }

  Values words;
  const int together = std::max(4 / size_of(dtype), 1);
  for (int first = 0; first < length(elements); first += together) {
    // Where a word's elements are present together, it is masked whole and need not be taken apart.
    const bool alike = present[first].id == present[first + together - 1].id;
    Values group;
    for (int i = first; i < first + together; ++i)
      group.push_back(alike ? elements[i] : select(present[i], elements[i], elements[i].like_bits(0)));
    for (const Value word : pack_elements(dtype, group))
      words.push_back(alike ? select(present[first], word, writer.word(0)) : word);
  }
  return words;
}

void Panel::put(Writer& writer, const Values& words) const {
  const std::vector<Share> shares = shares_of(*this, writer);
  const i64 each = length(words) / length(shares);
  std::vector<Predicate> wanted;
  for (const Share& share : shares) wanted.push_back(share.wanted);
  writer.each_where(wanted, [&](int i) {
    store_words(writer, word_at(shares[i].across, shares[i].depth), std::span(words).subspan(i * each, each));
  });
}

}  // namespace tensel::schedule::contract
