// The GPU's own clock, which OpenGL ES has only as an extension.
#pragma once

#include <optional>

#include "device/gles/api.h"

namespace tensel::device::gles {

/// Times the commands that are given while it lives. Needs a current context throughout.
class Timer {
 public:
  /// False too while another timer runs.
  static bool is_available();

  Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  /// Waits for the commands and gives their milliseconds, or nothing if the clock was disturbed.
  std::optional<double> stop();

 private:
  GLuint query_ = 0;
  bool running_ = true;
};

}  // namespace tensel::device::gles
