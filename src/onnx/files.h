// The bytes of a model and of its external data, held in memory.
#pragma once

#include <functional>

#include "io/file.h"
#include "tensel/model.h"

namespace tensel::onnx {

class Files {
 public:
  explicit Files(std::filesystem::path model);
  explicit Files(const ModelFiles& files);

  [[nodiscard]] std::span<const std::byte> model() const { return named_.at(""); }
  /// Reads the file once, however many links name it.
  /// Throws ValueError if it lies outside the model's folder.
  std::span<const std::byte> external(std::string_view location);
  [[nodiscard]] const ModelFiles& all() const { return named_; }
  /// Of the files that have been read, each counted once.
  [[nodiscard]] i64 size() const { return size_; }

 private:
  /// A file's device and number, or the address and the size of bytes that were given.
  using Identity = std::pair<u64, u64>;

  std::span<const std::byte> once(Identity identity, const std::function<io::Bytes()>& read);

  /// Empty where the bytes were given.
  std::filesystem::path path_;
  std::map<Identity, io::Bytes> bytes_;
  ModelFiles named_;
  i64 size_ = 0;
};

}  // namespace tensel::onnx
