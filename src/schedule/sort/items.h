// Stable sorts of rows, as stages that any family can add to its schedule.
#pragma once

#include "schedule/sort/stages.h"

namespace tensel::schedule {

/// What a sort moves: an element's words, and then its first place in the row if that is wanted.
using Item = Values;
using Items = std::vector<Item>;

/// An unsigned number as wide as the type that orders elements as NumPy does: -0 equals 0, and NaN is last in
/// either direction.
Value sort_key(DType dtype, const Values& words, bool descending = false);

/// Its points are [row, place].
struct SortJob {
  Expr rows;
  Expr places;
  DType dtype = DType::float32;
  /// Keys differ in no bit above these.
  int key_bits = 32;
  bool descending = false;
  bool keeps_places = false;
  std::function<Values(Writer&, const Points&)> load;

  [[nodiscard]] int key_words() const { return size_of(dtype) == 8 ? 2 : 1; }
  [[nodiscard]] int item_words() const { return key_words() + (keeps_places ? 1 : 0); }
  [[nodiscard]] Value key(const Item& item) const { return sort_key(dtype, item, descending); }
  /// The items before sorting.
  Items read(Writer& writer, const Points& points) const;
};

/// Between [outer, place, inner] and the points of a job, which has a row for each outer and inner
/// coordinate.
Points to_rows(Points points, const Expr& inner);
Points from_rows(Points points, const Expr& inner);

/// A job's items in scratch memory. On a target that gathers, each row starts a texel and no item spans two.
class ItemBuffer {
 public:
  ItemBuffer(Stages& stages, const SortJob& job);

  [[nodiscard]] int slot() const { return slot_; }
  /// The words from one item to the next, and the items from one row to the next.
  [[nodiscard]] i64 item_stride() const { return item_stride_; }
  [[nodiscard]] const Expr& row_stride() const { return row_stride_; }

  Items get(Writer& writer, const Points& points) const;
  void put(Writer& writer, const Points& points, const Items& items) const;

 private:
  [[nodiscard]] std::vector<Lane> lanes_of(const Points& points) const;

  i64 words_;
  i64 item_stride_;
  Expr row_stride_;
  int slot_;
};

/// Takes the sorted items, at their points.
using ItemSink = std::function<void(Writer&, const Points&, const Items&)>;

/// Not for a target that gathers. With scratch memory, the first kernel binds two buffers beside those that
/// `load` reads, and the last two beside the sink's.
void sort_into(Stages& stages, const SortJob& job, const ItemSink& sink);
ItemBuffer sort_into_scratch(Stages& stages, const SortJob& job);

// The methods. The first declines rows that a workgroup cannot hold.
bool sort_short_rows(Stages& stages, const SortJob& job, const ItemSink& sink);
void radix_sort(Stages& stages, const SortJob& job, const ItemSink& sink);
ItemBuffer gather_sort(Stages& stages, const SortJob& job);

}  // namespace tensel::schedule
