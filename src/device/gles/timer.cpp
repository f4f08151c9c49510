// Timer queries.
#include "device/gles/timer.h"

#include <string_view>

namespace tensel::device::gles {
namespace {

/// Since the last time that it was asked.
bool was_disturbed() {
  GLint disturbed = GL_FALSE;
  gl().get_integer(GL_GPU_DISJOINT_EXT, &disturbed);
  return disturbed != GL_FALSE;
}

}  // namespace

bool Timer::is_available() {
  const std::string_view extensions = reinterpret_cast<const char*>(gl().get_string(GL_EXTENSIONS));
  if (!extensions.contains("GL_EXT_disjoint_timer_query")) return false;
  GLint running = 0;
  gl().get_query_target(GL_TIME_ELAPSED_EXT, GL_CURRENT_QUERY, &running);
  return running == 0;
}

Timer::Timer() {
  was_disturbed();
  gl().gen_queries(1, &query_);
  gl().begin_query(GL_TIME_ELAPSED_EXT, query_);
}

Timer::~Timer() {
  if (running_) gl().end_query(GL_TIME_ELAPSED_EXT);
  gl().delete_queries(1, &query_);
}

std::optional<double> Timer::stop() {
  gl().end_query(GL_TIME_ELAPSED_EXT);
  running_ = false;
  GLuint64 nanoseconds = 0;
  gl().get_query(query_, GL_QUERY_RESULT, &nanoseconds);
  if (was_disturbed() || nanoseconds == 0) return std::nullopt;
  return static_cast<double>(nanoseconds) / 1e6;
}

}  // namespace tensel::device::gles
