// A tile of items in workgroup memory, and its stable sort by one digit. It needs no subgroups.
#pragma once

#include "schedule/sort/items.h"

namespace tensel::schedule {

/// Sums across a workgroup's invocations.
class GroupSum {
 public:
  struct Sums {
    /// Of the invocations before this one.
    Value before;
    Value total;
  };

  explicit GroupSum(Writer& writer);
  /// A barrier must come between two calls.
  [[nodiscard]] Sums operator()(Value own) const;

 private:
  Writer& writer_;
  SharedWords partials_;
  SharedWords totals_;
};

class TileSort {
 public:
  static constexpr int digit_bits = 8;

  /// The most items for each invocation that leave `reserved` words of workgroup memory.
  static i64 items_each(const Target& target, i64 threads, int item_words, i64 reserved);

  TileSort(Writer& writer, const GroupSum& sum, int item_words, i64 items_each);

  void put(const Expr& slot, const Item& item) const;
  [[nodiscard]] Item get(const Expr& slot) const;
  /// Sorts the first `count` slots, between barriers of its own.
  void sort(Value count, const std::function<Value(const Item&)>& digit_of) const;

 private:
  void split(Value count, const std::function<Value(const Item&)>& nibble_of) const;

  Writer& writer_;
  const GroupSum& sum_;
  int item_words_;
  i64 items_each_;
  i64 tile_;
  SharedWords words_;
  SharedWords counters_;
};

}  // namespace tensel::schedule
