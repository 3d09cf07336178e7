#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace skysift {

/// Starts each job at once, like std::async, but on a thread that is idle if there is one: for a small image,
/// a new thread costs a tenth of the work. Thread-safe. Its end waits for all jobs, and a future's does not.
class JobThreads {
 public:
  template <class Work>
  auto start(Work work) {
    auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
    auto result = task->get_future();
    add([task] { (*task)(); });
    return result;
  }

 private:
  void add(std::function<void()> job);
  void take_jobs(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any has_job_;
  std::deque<std::function<void()>> waiting_;
  std::size_t running_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace skysift
