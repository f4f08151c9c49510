// Shows on a terminal that long work goes on.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace tensel::cli {

/// While it lives, keeps one line on standard error if that is a terminal: what is being done, for how long,
/// and a bar if the steps are counted. Thread-safe.
class Progress {
 public:
  explicit Progress(std::string activity, std::size_t steps = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Counts a step. Unless `error` is empty, reports it above the line.
  void advance(const std::string& error = {});

 private:
  void draw() const;

  const std::string activity_;
  const std::size_t steps_;
  const std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  const bool shown_;
  std::mutex mutex_;
  std::condition_variable_any ticks_;
  std::size_t done_ = 0;
  std::jthread clock_;
};

/// `work` must print nothing.
template <class Work>
auto with_progress(std::string activity, const Work& work) {
  const Progress progress(std::move(activity));
  return work();
}

}  // namespace tensel::cli
