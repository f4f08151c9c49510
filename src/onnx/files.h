// The bytes of a model and of its external data, held in memory.
#pragma once

#include "io/file.h"
#include "tensel/model.h"

namespace tensel::onnx {

class Files {
 public:
  explicit Files(std::filesystem::path model);
  explicit Files(const ModelFiles& files);

  [[nodiscard]] std::span<const std::byte> model() const { return bytes_.at("").span(); }
  /// Reads the file on first use. Throws ValueError if it lies outside the model's folder.
  std::span<const std::byte> external(std::string_view location);
  [[nodiscard]] ModelFiles all() const;
  [[nodiscard]] i64 size() const;

 private:
  /// Empty where the bytes were given.
  std::filesystem::path path_;
  std::map<std::string, io::Bytes> bytes_;
};

}  // namespace tensel::onnx
