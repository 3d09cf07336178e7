#include "pipeline/sinks/video/frame_lane.h"

#include <utility>

namespace skysift::video {
namespace {

constexpr int kUsualBacklog = 8;

}  // namespace

FrameLane::FrameLane(Backlog backlog, std::function<void(FrameLane&)> work)
    : backlog_(backlog), thread_([this, work = std::move(work)] {
        try {
          work(*this);
        } catch (...) {
          const std::lock_guard lock(mutex_);
          failure_ = std::current_exception();
          changed_.notify_all();
        }
      }) {}

bool FrameLane::push(const Message& message) {
  std::unique_lock lock(mutex_);
  const auto has_room = [&] { return std::ssize(waiting_) < kUsualBacklog + backlog_.burst; };
  changed_.wait(lock, [&] { return failure_ || backlog_.drops_oldest || has_room(); });
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  const bool is_full = !has_room();
  if (is_full) {
    waiting_.pop_front();
  }
  waiting_.push_back(message);
  changed_.notify_all();
  return is_full;
}

void FrameLane::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
}

void FrameLane::finish() {
  close();
  thread_ = {};
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

bool FrameLane::await_frame(std::unique_lock<std::mutex>& lock, std::optional<Clock::time_point> deadline) {
  const auto has_news = [&] { return is_closed_ || !waiting_.empty(); };
  if (deadline) {
    changed_.wait_until(lock, *deadline, has_news);
  } else {
    changed_.wait(lock, has_news);
  }
  return !waiting_.empty();
}

std::optional<double> FrameLane::next_time(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  return await_frame(lock, deadline) ? std::optional(waiting_.front().frame.time) : std::nullopt;
}

std::optional<Message> FrameLane::pop(std::optional<Clock::time_point> deadline) {
  std::unique_lock lock(mutex_);
  if (!await_frame(lock, deadline)) {
    return std::nullopt;
  }
  Message message = std::move(waiting_.front());
  waiting_.pop_front();
  changed_.notify_all();
  return message;
}

bool FrameLane::has_ended() const {
  const std::lock_guard lock(mutex_);
  return is_closed_ && waiting_.empty();
}

}  // namespace skysift::video
