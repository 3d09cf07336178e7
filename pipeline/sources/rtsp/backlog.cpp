#include "pipeline/sources/rtsp/backlog.h"

#include <utility>

namespace skysift::rtsp {

void Backlog::push(AccessUnit unit) {
  {
    const std::lock_guard lock(mutex_);
    const bool is_stale =
        !units_.empty() && unit.arrival > settled_ && unit.arrival - units_.front().arrival > kMaxAge;
    if (is_stale || units_.size() == kMaxPictures || bytes_ + unit.bytes.size() > kMaxBytes) {
      dropped_ += units_.size();
      units_.clear();
      bytes_ = 0;
    }
    bytes_ += unit.bytes.size();
    units_.push_back(std::move(unit));
  }
  changed_.notify_one();
}

void Backlog::close(std::exception_ptr failure) {
  const std::lock_guard lock(mutex_);
  failure_ = std::move(failure);
  changed_.notify_one();
}

std::optional<Backlog::Entry> Backlog::pop(Clock::time_point deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_until(lock, stop, deadline, [&] { return !units_.empty() || failure_; }) ||
      stop.stop_requested()) {
    return std::nullopt;
  }
  if (units_.empty()) {
    std::rethrow_exception(failure_);
  }
  Entry entry{std::move(units_.front()), std::exchange(dropped_, 0)};
  units_.pop_front();
  bytes_ -= entry.unit.bytes.size();
  return entry;
}

}  // namespace skysift::rtsp
