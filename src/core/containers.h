// Small helpers for containers.
#pragma once

#include <algorithm>
#include <vector>

#include "core/math.h"

namespace tensel {

/// Makes `into` the sorted union of the two.
template <class T>
void merge_into(std::vector<T>& into, const std::vector<T>& from) {
  into.append_range(from);
  std::sort(into.begin(), into.end());
  into.erase(std::unique(into.begin(), into.end()), into.end());
}

/// The item's position, after appending it if it is new.
template <class T>
int find_or_add(std::vector<T>& items, const T& item) {
  const auto position = std::find(items.begin(), items.end(), item) - items.begin();
  if (position == length(items)) items.push_back(item);
  return static_cast<int>(position);
}

}  // namespace tensel
