// The line that shows progress.
#include "progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include "command.h"

namespace tensel::cli {
namespace {

constexpr std::size_t bar_width = 30;
constexpr auto clear_line = "\r\x1b[K";

}  // namespace

Progress::Progress(std::string activity, std::size_t steps)
    : activity_(std::move(activity)), steps_(steps), shown_(isatty(STDERR_FILENO) != 0) {
  if (!shown_) return;
  draw();
  clock_ = std::jthread([this](const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!ticks_.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); }))
      draw();
  });
}

Progress::~Progress() {
  clock_ = {};
  if (shown_) std::fputs(clear_line, stderr);
}

void Progress::advance(const std::string& error) {
  const std::scoped_lock lock(mutex_);
  ++done_;
  if (!error.empty()) {
    if (shown_) std::fputs(clear_line, stderr);
    report_error(error);
  }
  if (shown_) draw();
}

void Progress::draw() const {
  std::string line = clear_line + activity_;
  if (steps_ > 0) {
    line += fmt::format(" [{:<{}}] {}/{}", std::string(done_ * bar_width / steps_, '#'), bar_width, done_,
                        steps_);
  }
  const auto taken = std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - began_);
  std::fputs(fmt::format("{}, {} s", line, taken.count()).c_str(), stderr);
}

}  // namespace tensel::cli
