// Memory for a file's content, and a look at its start.
#include "io/file.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

namespace tensel::io {

Bytes::Bytes(i64 size) : data_(std::make_unique_for_overwrite<std::byte[]>(size)), size_(size) {
  // A 4K picture is thousands of small pages, each with a fault of its own. This is only advice.
  constexpr std::size_t huge_page = 2 << 20;
  void* first = data_.get();
  std::size_t bytes = size_;
  if (std::align(huge_page, huge_page, first, bytes) != nullptr)
    madvise(first, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

FileStart read_start(const std::filesystem::path& path, i64 count) {
  std::error_code error;
  const auto size = static_cast<i64>(std::filesystem::file_size(path, error));
  std::string text(error ? 0 : std::min(size, count), '\0');
  if (!error && !std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text))) {
    error.assign(errno != 0 ? errno : EIO, std::generic_category());
  }
  if (error) fail<OSError>("cannot read '{}': {}", path.string(), error.message());
  return {std::move(text), size};
}

}  // namespace tensel::io
