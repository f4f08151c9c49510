// A cache of bounded size that evicts what was used longest ago.
#pragma once

#include <list>
#include <unordered_map>
#include <utility>

#include "core/digest.h"

namespace tensel {

/// Not thread-safe. A returned pointer or reference lasts until the next insertion.
template <class Value>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity) : capacity_(capacity) {}

  Value* find(const Digest& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->second;
  }

  Value& insert(const Digest& key, Value value) {
    if (Value* present = find(key)) return *present = std::move(value);
    if (entries_.size() == capacity_) {
      index_.erase(entries_.back().first);
      entries_.pop_back();
    }
    entries_.emplace_front(key, std::move(value));
    index_.emplace(key, entries_.begin());
    return entries_.front().second;
  }

  template <class Make>
  Value& get(const Digest& key, const Make& make) {
    Value* present = find(key);
    return present != nullptr ? *present : insert(key, make());
  }

  /// A value for each key, however many there are. `make` is given the first position of each key that is
  /// missing, all at once so that it can work side by side, and returns their values.
  template <class Make>
  std::vector<Value> get_all(std::span<const Digest> keys, const Make& make) {
    std::unordered_map<Digest, Value, Digest::Hash> needed;
    std::vector<int> missing;
    for (int i = 0; i < length(keys); ++i) {
      const Value* present = find(keys[i]);
      const bool added = needed.emplace(keys[i], present != nullptr ? *present : Value()).second;
      if (added && present == nullptr) missing.push_back(i);
    }
    const std::vector<Value> made = make(missing);
    for (int i = 0; i < length(missing); ++i) needed.at(keys[missing[i]]) = insert(keys[missing[i]], made[i]);
    std::vector<Value> values;
    for (const Digest& key : keys) values.push_back(needed.at(key));
    return values;
  }

  void clear() {
    index_.clear();
    entries_.clear();
  }

 private:
  using Entries = std::list<std::pair<Digest, Value>>;
  std::size_t capacity_;
  Entries entries_;
  std::unordered_map<Digest, typename Entries::iterator, Digest::Hash> index_;
};

}  // namespace tensel
