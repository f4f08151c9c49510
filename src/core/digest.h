// 128-bit hashes of structured data, the keys of every cache.
#pragma once

#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/math.h"

namespace tensel {

struct Digest {
  u64 low = 0;
  u64 high = 0;
  bool operator==(const Digest&) const = default;
  [[nodiscard]] std::string hex() const;

  struct Hash {
    std::size_t operator()(const Digest& digest) const { return digest.low; }
  };
};

Digest digest_of(std::span<const std::byte> bytes);

/// Collects values and hashes them. A list is preceded by its length, so different data never runs together.
class Digester {
 public:
  Digester() { words_.reserve(128); }

  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  Digester& operator<<(T value) {
    words_.push_back(static_cast<u64>(value));
    return *this;
  }

  template <class T>
  Digester& operator<<(const std::vector<T>& values) {
    *this << values.size();
    for (const T& value : values) *this << value;
    return *this;
  }

  Digester& operator<<(const Digest& digest) { return *this << digest.low << digest.high; }
  Digester& operator<<(std::string_view text) { return *this << digest_of(std::as_bytes(std::span(text))); }

  [[nodiscard]] Digest digest() const { return digest_of(std::as_bytes(std::span(words_))); }

 private:
  std::vector<u64> words_;
};

/// Mixes a value into a 64-bit hash, for tables that also compare their keys.
constexpr u64 mix(u64 hash, u64 value) {
  hash = (std::rotl(hash, 27) ^ value) * 0x9e3779b97f4a7c15ULL + 1;
  return hash ^ (hash >> 32);
}

}  // namespace tensel
