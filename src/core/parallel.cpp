// A pool of threads that help with one loop at a time.
#include "core/parallel.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

namespace tensel {
namespace {

// Memory bandwidth and the drivers' compilers both stop scaling at about this many threads.
constexpr unsigned most_threads = 12;

struct Loop {
  const std::function<void(int)>* work = nullptr;
  int count = 0;
  std::atomic<int> started = 0;
  std::atomic<int> finished = 0;
  std::once_flag failed;
  std::exception_ptr failure;

  void help() {
    for (int i = started++; i < count; i = started++) {
      try {
        (*work)(i);
      } catch (...) {
        std::call_once(failed, [&] { failure = std::current_exception(); });
      }
      if (++finished == count) finished.notify_all();
    }
  }
};

class Pool {
 public:
  Pool() {
    for (unsigned i = 1; i < std::min(std::thread::hardware_concurrency(), most_threads); ++i) {
      std::thread([this] { serve(); }).detach();
    }
  }

  void offer(std::shared_ptr<Loop> loop) {
    // A child made by fork has none of the threads, and may have a lock that one of them held.
    if (getpid() != process_) return;
    {
      const std::scoped_lock lock(mutex_);
      latest_ = std::move(loop);
    }
    offered_.notify_all();
  }

 private:
  [[noreturn]] void serve() {
    std::shared_ptr<Loop> loop;
    for (;;) {
      {
        std::unique_lock lock(mutex_);
        offered_.wait(lock, [&] { return latest_ != loop; });
        loop = latest_;
      }
      loop->help();
    }
  }

  pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable offered_;
  std::shared_ptr<Loop> latest_;
};

}  // namespace

void parallel_for(int count, const std::function<void(int)>& work) {
  const auto loop = std::make_shared<Loop>();
  loop->work = &work;
  loop->count = count;
  if (count > 1) {
    // Never destroyed: its threads sleep through the process's exit.
    static Pool* const pool = new Pool;
    pool->offer(loop);
  }
  loop->help();
  for (int seen = loop->finished; seen < count; seen = loop->finished) loop->finished.wait(seen);
  if (loop->failure) std::rethrow_exception(loop->failure);
}

}  // namespace tensel
