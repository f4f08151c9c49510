// Reading a model's files, and keeping external data within its folder.
#include "onnx/files.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "core/parallel.h"

namespace tensel::onnx {
namespace {

namespace fs = std::filesystem;

// The limit of protocol buffers. Larger weights are external data.
constexpr i64 most_model_bytes = (i64{1} << 31) - 1;

/// On several threads: for one, the faults on fresh pages would be most of a model's loading time.
io::Bytes read(const fs::path& path) {
  constexpr i64 part = i64{4} << 20;
  const i64 size = io::read_start(path, 1).file_size;
  io::Bytes bytes(size);
  parallel_for(static_cast<int>(ceil_div(size, part)), [&](int i) {
    std::ifstream file(path, std::ios::binary);
    if (!file.seekg(i * part).read(reinterpret_cast<char*>(&bytes.span()[i * part]),
                                   std::min(part, size - i * part))) {
      fail<OSError>("cannot read '{}': it changed or failed while it was read", path.string());
    }
  });
  return bytes;
}

/// The same for all of a file's links, symbolic or hard.
std::pair<u64, u64> identity_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0)
    fail<OSError>("cannot read '{}': {}", path.string(), std::generic_category().message(errno));
  return {status.st_dev, status.st_ino};
}

bool is_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

Files::Files(fs::path model) : path_(std::move(model)) {
  if (const i64 size = io::read_start(path_, 1).file_size; size > most_model_bytes)
    fail<ValueError>("its {} bytes are past the limit of 2 GiB; save the weights as external data", size);
  named_[""] = once(identity_of(path_), [&] { return read(path_); });
}

Files::Files(const ModelFiles& files) {
  if (!files.contains("")) throw ValueError("the files lack the model's own, whose name is empty");
  for (const auto& file : files) {
    const std::span<const std::byte> bytes = file.second;
    named_[file.first] = once({std::bit_cast<std::uintptr_t>(bytes.data()), bytes.size()}, [&] {
      io::Bytes copy(std::ssize(bytes));
      std::ranges::copy(bytes, copy.span().begin());
      return copy;
    });
  }
}

std::span<const std::byte> Files::external(std::string_view location) {
  const fs::path relative = fs::path(location).lexically_normal();
  const auto refuse = [&] {
    fail<ValueError>("its external data '{}' is not a file in the model's folder; put it there", location);
  };
  if (relative.empty() || relative.has_root_path() || *relative.begin() == ".." || location.contains('\0')) {
    refuse();
  }
  if (const auto known = named_.find(relative.string()); known != named_.end()) return known->second;
  if (path_.empty()) refuse();

  const fs::path folder = fs::absolute(path_).parent_path();
  std::error_code error;
  const fs::path real = fs::canonical(folder / relative, error);
  if (error) {
    fail<OSError>("cannot read '{}', the external data of '{}': {}", (folder / relative).string(),
                  path_.string(), error.message());
  }
  // Download caches link the model and its data to files that lie together elsewhere.
  if (!is_within(real, fs::canonical(folder)) && real.parent_path() != fs::canonical(path_).parent_path())
    refuse();
  return named_[relative.string()] = once(identity_of(real), [&] { return read(real); });
}

std::span<const std::byte> Files::once(Identity identity, const std::function<io::Bytes()>& read) {
  auto found = bytes_.find(identity);
  if (found == bytes_.end()) {
    found = bytes_.emplace(identity, read()).first;
    size_ += std::ssize(found->second.span());
  }
  return found->second.span();
}

}  // namespace tensel::onnx
