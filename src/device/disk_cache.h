// Compiled kernels on disk. The cache is disposable: whatever goes wrong with it costs only a recompile.
#pragma once

#include <atomic>
#include <filesystem>
#include <vector>

#include "core/digest.h"

namespace tensel::device {

class DiskCache {
 public:
  /// Keeps its entries in a folder of this user's within `place`. An empty `place` turns the cache off.
  explicit DiskCache(const std::filesystem::path& place, std::uintmax_t most_bytes = 256 << 20);

  /// Empty if there is no intact entry.
  [[nodiscard]] std::vector<std::byte> read(const Digest& key) const;
  void write(const Digest& key, std::span<const std::byte> bytes);

 private:
  [[nodiscard]] std::filesystem::path path_of(const Digest& key) const {
    return folder_ / (key.hex() + ".kernel");
  }
  [[nodiscard]] bool is_private() const;
  void evict() const;

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
  std::atomic<int> writes_ = 0;
};

}  // namespace tensel::device
