// Tiles in workgroup memory, padded against bank conflicts.
#include "schedule/shared_tile.h"

#include <algorithm>
#include <set>

#include "ir/words.h"

namespace tensel::schedule {
namespace {

struct Arrangement {
  Expr position;
  i64 words = 1;
};

/// Adds `padding` words after the run of the first `padded_after` axes. `skewed` adds one for each row of
/// banks.
Arrangement arrange(const Shape& tile, const Order& order, int padded_after, i64 padding, bool skewed) {
  Arrangement result;
  for (int i = 0; i < length(order); ++i) {
    if (i == padded_after) result.words += padding;
    const Expr coordinate = Expr::coordinate(order[i], tile[order[i]]);
    const Expr digit = i == 0 && skewed ? coordinate + coordinate / banks : coordinate;
    result.position = result.position + digit * result.words;
    result.words *= digit.range().hi + 1;
  }
  return result;
}

/// Where the first invocations are at one point of a walk.
std::vector<Shape> sample(const Point& point, i64 threads) {
  std::vector<Shape> places;
  for (i64 thread = 0; thread < std::min(banks, threads); ++thread) {
    const std::array variables{thread};
    const auto is_met = [&](const Expr& margin) { return margin.evaluate(variables) >= 0; };
    if (!std::ranges::all_of(point.valid.margins(), is_met)) continue;
    places.emplace_back();
    for (const Expr& coordinate : point.coordinates) places.back().push_back(coordinate.evaluate(variables));
  }
  return places;
}

i64 cycles(const Expr& position, const std::vector<Shape>& places) {
  std::set<i64> words;
  for (const Shape& place : places) words.insert(position.evaluate(place));
  std::array<i64, banks> hits{};
  for (const i64 word : words) ++hits.at(word % banks);
  return std::ranges::max(hits);
}

}  // namespace

Tuples as_tuples(const Values& values) {
  Tuples tuples;
  for (const Value value : values) tuples.push_back({value});
  return tuples;
}

Values nth_of_each(const Tuples& tuples, int n) {
  Values values;
  for (const Values& tuple : tuples) values.push_back(tuple[n]);
  return values;
}

std::vector<ir::Type> types_of(const Values& values) {
  std::vector<ir::Type> types;
  for (const Value value : values) types.push_back(value.type());
  return types;
}

Tuples trade(Writer& writer, const Shape& tile, const std::vector<Order>& orders, const Points& from,
             const Tuples& tuples, const Points& to) {
  SharedTile shared(writer, tile, types_of(tuples.front()), orders, {&from, &to});
  shared.put(from, tuples);
  writer.barrier();
  return shared.get(to);
}

SharedTile::SharedTile(Writer& writer, const Shape& tile, std::vector<ir::Type> types,
                       const std::vector<Order>& orders, const std::vector<const Points*>& walks)
    : writer_(writer), types_(std::move(types)) {
  std::vector<std::vector<Shape>> samples;
  for (const Points* walk : walks) samples.push_back(sample(walk->front(), writer.threads()));
  const i64 most_words = element_count(tile) + element_count(tile) / 8 + banks;
  std::pair<i64, i64> best{index::Range::unbounded, 0};
  const auto consider = [&](const Arrangement& arrangement, i64 surcharge = 0) {
    std::pair<i64, i64> cost{0, arrangement.words};
    for (int i = 0; i < length(walks); ++i)
      cost.first += (cycles(arrangement.position, samples[i]) + surcharge) * length(*walks[i]);
    if (arrangement.words > most_words || cost >= best) return;
    best = cost;
    position_ = arrangement.position;
    plane_words_ = arrangement.words;
  };
  for (Order order : orders) {
    std::erase_if(order, [&](int axis) { return tile[axis] == 1; });
    // Skewing the whole position suits any shape, but takes arithmetic for each access.
    const Arrangement plain = arrange(tile, order, 0, 0, false);
    consider({plain.position + plain.position / banks, plain.words + plain.words / banks}, 1);
    for (const bool skewed : {false, true}) {
      consider(arrange(tile, order, 0, 0, skewed));
      for (int padded_after = 1; padded_after < length(order); ++padded_after) {
        for (const i64 padding : {1, 2, 3, 4, 8, 16})
          consider(arrange(tile, order, padded_after, padding, skewed));
      }
    }
  }
  i64 planes = 0;
  for (const ir::Type type : types_) planes += words_of(type);
  position_ = position_ + writer.allocate_shared(planes * plane_words_);
}

void SharedTile::put(const Points& walk, const Tuples& tuples) {
  std::vector<Predicate> valid;
  for (const Point& point : walk) valid.push_back(point.valid);
  writer_.each_where(valid, [&](int i) {
    Expr position = position_.substitute(walk[i].coordinates);
    for (const Value value : tuples[i]) {
      for (const Value word : to_words(value)) {
        writer_.shared_store(writer_.value(position), word);
        position = position + plane_words_;
      }
    }
  });
}

Tuples SharedTile::get(const Points& walk) {
  Tuples tuples;
  for (const Point& point : walk) {
    const Expr position = position_.substitute(point.coordinates);
    const Value valid = writer_.holds(point.valid);
    i64 plane = 0;
    Values& tuple = tuples.emplace_back();
    for (const ir::Type type : types_) {
      Values words;
      for (int i = 0; i < words_of(type); ++i) {
        const Value index = writer_.value(position + plane++ * plane_words_);
        words.push_back(writer_.shared_load(select(valid, index, writer_.word(0))));
      }
      tuple.push_back(from_words(type, words));
    }
  }
  return tuples;
}

}  // namespace tensel::schedule
