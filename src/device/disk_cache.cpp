// One file for each kernel: its bytes, then a checksum of them and of the key.
#include "device/disk_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "core/files.h"

namespace tensel::device {
namespace {

namespace fs = std::filesystem;

// Listing the folder costs about as much as a few compiles.
constexpr int writes_between_evictions = 64;

Digest checksum(const Digest& key, std::span<const std::byte> bytes) {
  Digester digester;
  return (digester << key << digest_of(bytes)).digest();
}

}  // namespace

DiskCache::DiskCache(const fs::path& place, std::uintmax_t most_bytes)
    : folder_(place.empty() ? place : place / ("kernels-" + std::to_string(geteuid()))),
      most_bytes_(most_bytes) {}

// An entry is code for the device and may reveal a model, so nobody else may write or read it.
bool DiskCache::is_private() const {
  struct stat status{};
  return lstat(folder_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

std::vector<std::byte> DiskCache::read(const Digest& key) const {
  std::error_code ignored;
  // What is missing, or is not a file, has the largest size.
  if (!is_private() || fs::file_size(path_of(key), ignored) > most_bytes_) return {};
  try {
    std::vector<std::byte> bytes = read_file(path_of(key));
    if (bytes.size() < sizeof(Digest)) return {};
    Digest stored;
    std::memcpy(&stored, &bytes[bytes.size() - sizeof stored], sizeof stored);
    bytes.resize(bytes.size() - sizeof stored);
    if (stored != checksum(key, bytes)) return {};
    fs::last_write_time(path_of(key), fs::file_time_type::clock::now(), ignored);
    return bytes;
  } catch (const std::runtime_error&) {
    return {};
  }
}

void DiskCache::write(const Digest& key, std::span<const std::byte> bytes) {
  if (folder_.empty()) return;
  try {
    fs::create_directories(folder_.parent_path());
    mkdir(folder_.c_str(), S_IRWXU);
    if (!is_private()) return;
    const Digest sum = checksum(key, bytes);
    write_file(path_of(key), {bytes, std::as_bytes(std::span(&sum, 1))});
    if (writes_++ % writes_between_evictions == 0) evict();
  } catch (const std::runtime_error&) {
    return;
  }
}

void DiskCache::evict() const {
  std::multimap<fs::file_time_type, fs::directory_entry, std::greater<>> newest_first;
  // Another process may be removing the same files.
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    // A writer that was killed leaves its draft.
    if (entry.path().extension() == ".kernel" || entry.path().extension() == ".tmp")
      newest_first.emplace(entry.last_write_time(gone), entry);
  }
  std::uintmax_t total = 0;
  for (const auto& [time, entry] : newest_first) {
    const std::uintmax_t size = entry.file_size(gone);
    if (gone) continue;
    total += size;
    if (total > most_bytes_) fs::remove(entry.path(), gone);
  }
}

}  // namespace tensel::device
