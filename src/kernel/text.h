// A user's source text: the limits on it, and messages that point into it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tensel::kernel {

class Text {
 public:
  /// The prelude numbers its lines from here, which no user's line reaches.
  static constexpr int first_prelude_line = 1'000'000;

  enum class Kind : std::uint8_t { kernel, module };

  /// Throws ValueError for text past a limit, before glslang spends time or stack on it.
  explicit Text(std::string_view glsl, Kind kind = Kind::kernel);

  [[nodiscard]] Kind kind() const { return kind_; }

  /// With plain line ends, and no byte-order mark or `#version`.
  [[nodiscard]] const std::string& code() const { return code_; }
  /// The message, with the line's number and text if there is such a line.
  [[nodiscard]] std::string report(int line, std::string_view message) const;

 private:
  Kind kind_;
  std::string code_;
};

/// Throws ValueError unless the name is an identifier that GLSL and the prelude leave free.
void check_name(std::string_view what, std::string_view name);

}  // namespace tensel::kernel
