#include "pipeline/threads/job_threads.h"

namespace skysift {

JobThreads::~JobThreads() {
  const std::lock_guard lock(mutex_);
  is_ending_ = true;
  has_job_.notify_all();
}

void JobThreads::add(std::function<void()> job) {
  std::unique_lock lock(mutex_);
  if (unfinished_ == threads_.size()) {
    threads_.emplace_back([this] { take_jobs(); });
  }
  waiting_.push_back(std::move(job));
  ++unfinished_;
  unlock_and_wake_one(lock);
}

void JobThreads::take_jobs() {
  std::unique_lock lock(mutex_);
  while (!waiting_.empty() || !is_ending_) {
    if (waiting_.empty()) {
      ++sleepers_;
      has_job_.wait(lock);
      --sleepers_;
      is_waking_ = false;
    } else {
      std::function<void()> job = std::move(waiting_.front());
      waiting_.pop_front();
      unlock_and_wake_one(lock);
      std::exchange(job, nullptr)();
      lock.lock();
    }
  }
}

// In a virtual machine, waking a thread can cost the caller 30 microseconds. So only one is on its way at a
// time, and wakes the next if jobs are left. Meanwhile, threads that end a job take more.
void JobThreads::unlock_and_wake_one(std::unique_lock<std::mutex>& lock) {
  const bool must_wake = !waiting_.empty() && sleepers_ > 0 && !std::exchange(is_waking_, true);
  lock.unlock();
  if (must_wake) {
    has_job_.notify_one();
  }
}

}  // namespace skysift
