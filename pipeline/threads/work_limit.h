#pragma once

#include <condition_variable>
#include <cstddef>
#include <future>
#include <list>
#include <memory>
#include <mutex>

namespace skysift {

/// Bounds how many images are being encoded and written at once, and the memory that they hold.
class WorkLimit {
 public:
  WorkLimit();

  /// Waits for room, which stays taken while the result or a copy of it lives. One job may always run.
  std::shared_ptr<void> enter(std::size_t bytes);

 private:
  [[nodiscard]] bool has_room_for(std::size_t bytes) const;
  void leave(std::size_t bytes);

  const int cores_;
  const std::size_t max_bytes_;
  std::mutex mutex_;
  std::condition_variable has_room_;
  int jobs_ = 0;
  std::size_t bytes_ = 0;
};

/// Drops the jobs that have ended. Throws what one of them threw.
inline void collect_finished(std::list<std::future<void>>& jobs) {
  jobs.remove_if([](std::future<void>& job) {
    const bool is_finished = job.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    if (is_finished) {
      job.get();
    }
    return is_finished;
  });
}

}  // namespace skysift
