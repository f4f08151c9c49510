// What the readers and writers of every format share.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "core/fail.h"
#include "core/math.h"

namespace tensel::io {

/// Bytes that start uninitialised, so that their pages cost nothing until they are written.
class Bytes {
 public:
  explicit Bytes(i64 size = 0);

  [[nodiscard]] std::span<std::byte> span() const { return {data_.get(), size_}; }

 private:
  std::unique_ptr<std::byte[]> data_;
  std::size_t size_;
};

/// Enough of a file to refuse it without reading it all.
struct FileStart {
  std::string text;
  i64 file_size = 0;
};

/// At most `count` bytes. Throws OSError.
FileStart read_start(const std::filesystem::path& path, i64 count);

/// Calls `work`, and adds the file's name to what it finds wrong with the content.
template <class Work>
auto naming_file(std::string_view verb, const std::filesystem::path& path, const Work& work) {
  const auto named = [&](const Error& error) {
    return fmt::format("cannot {} '{}': {}", verb, path.string(), error.what());
  };
  try {
    return work();
  } catch (const ValueError& error) {
    throw ValueError(named(error));
  } catch (const TypeError& error) {
    throw TypeError(named(error));
  }
}

}  // namespace tensel::io
