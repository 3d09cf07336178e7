#pragma once

#include <atomic>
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
  JobThreads() = default;
  ~JobThreads();
  JobThreads(const JobThreads&) = delete;
  JobThreads& operator=(const JobThreads&) = delete;

  template <class Work>
  auto start(Work work) {
    auto task =
        std::make_shared<std::packaged_task<decltype(work())()>>([this, work = std::move(work)]() mutable {
          const CountsAsDone at_end{unfinished_};
          return work();
        });
    auto result = task->get_future();
    add([task] { (*task)(); });
    return result;
  }

 private:
  /// A job counts as done before its result is seen. Or the next one would get a further thread, and each
  /// thread keeps memory that it has freed.
  struct CountsAsDone {
    std::atomic<std::size_t>& unfinished;
    ~CountsAsDone() { --unfinished; }
  };

  void add(std::function<void()> job);
  void take_jobs();
  void unlock_and_wake_one(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable has_job_;
  std::deque<std::function<void()>> waiting_;
  std::atomic<std::size_t> unfinished_ = 0;
  int sleepers_ = 0;
  bool is_waking_ = false;
  bool is_ending_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace skysift
