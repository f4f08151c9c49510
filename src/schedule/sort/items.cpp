// Sort keys, items in memory, and the choice of a method.
#include "schedule/sort/items.h"

#include <limits>

#include "ir/words.h"
#include "schedule/gather/texel.h"

namespace tensel::schedule {

Value sort_key(DType dtype, const Values& words, bool descending) {
  const Value bits = ir::from_words(size_of(dtype) == 8 ? ir::Type::u64 : ir::Type::u32, words);
  const Value sign = bits.like_bits(u64{1} << (bits_of(dtype) - 1));
  const Value ones = sign | (sign - 1);
  if (!is_float(dtype)) {
    const Value rising = is_signed(dtype) ? (bits ^ sign) & ones : bits;
    return descending ? rising ^ ones : rising;
  }
  const Value size = bits & (sign - 1);
  const Value infinity = bits.like_bits(to_bits(std::numeric_limits<double>::infinity(), dtype));
  return select(size > infinity, ones,
                select(descending ? bits < sign : bits >= sign, sign - size, sign + size));
}

Items SortJob::read(Writer& writer, const Points& points) const {
  Items items;
  for (const Value element : load(writer, points)) {
    const Expr& place = points[items.size()].coordinates[1];
    items.push_back(ir::to_words(element));
    if (keeps_places) items.back().push_back(writer.value(place));
  }
  return items;
}

Points to_rows(Points points, const Expr& inner) {
  for (auto& [at, valid] : points) at = {at[0] * inner + at[2], at[1]};
  return points;
}

Points from_rows(Points points, const Expr& inner) {
  for (auto& [at, valid] : points) at = {at[0] / inner, at[1], at[0] % inner};
  return points;
}

ItemBuffer::ItemBuffer(Stages& stages, const SortJob& job)
    : words_(job.item_words()), item_stride_(stages.target.gathers() ? ceil_pow2(words_) : words_) {
  const i64 multiple = stages.target.gathers() ? texel_words / item_stride_ : 1;
  row_stride_ = ceil_div(job.places, multiple) * multiple;
  slot_ = stages.add_scratch(job.rows * row_stride_ * item_stride_);
}

std::vector<Lane> ItemBuffer::lanes_of(const Points& points) const {
  std::vector<Lane> lanes;
  for (const auto& [at, valid] : points) {
    for (i64 i = 0; i < words_; ++i)
      lanes.push_back({(at[0] * row_stride_ + at[1]) * item_stride_ + i, valid});
  }
  return lanes;
}

Items ItemBuffer::get(Writer& writer, const Points& points) const {
  const Values words =
      load_lanes(writer, writer.buffer(slot_, "items", false), DType::uint32, lanes_of(points));
  return in_groups(words, words_);
}

void ItemBuffer::put(Writer& writer, const Points& points, const Items& items) const {
  store_lanes(writer, writer.buffer(slot_, "sorted", true), DType::uint32, lanes_of(points), joined(items));
}

void sort_into(Stages& stages, const SortJob& job, const ItemSink& sink) {
  if (!sort_short_rows(stages, job, sink)) radix_sort(stages, job, sink);
}

ItemBuffer sort_into_scratch(Stages& stages, const SortJob& job) {
  if (stages.target.gathers()) return gather_sort(stages, job);
  ItemBuffer sorted(stages, job);
  sort_into(stages, job, std::bind_front(&ItemBuffer::put, sorted));
  return sorted;
}

}  // namespace tensel::schedule
