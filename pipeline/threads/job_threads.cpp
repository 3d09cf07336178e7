#include "pipeline/threads/job_threads.h"

namespace skysift {

void JobThreads::add(std::function<void()> job) {
  {
    const std::lock_guard lock(mutex_);
    if (unfinished_ == threads_.size()) {
      threads_.emplace_back([this](const std::stop_token& stop) { take_jobs(stop); });
    }
    waiting_.push_back(std::move(job));
    ++unfinished_;
  }
  has_job_.notify_one();
}

void JobThreads::take_jobs(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_job_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
    std::function<void()> job = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
  }
}

}  // namespace skysift
