#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "pipeline/core/message.h"

namespace skysift::video {

/// A thread for one camera, with a short queue of its frames, so that cameras are encoded side by side.
class FrameLane {
 public:
  using Clock = std::chrono::steady_clock;

  /// What becomes of frames that come faster than they are taken.
  struct Backlog {
    bool drops_oldest = false;  ///< Otherwise `push` waits for room.
    int burst = 0;              ///< Room for so many more than the usual few.
  };

  /// `work` runs on the thread, and takes frames until `has_ended`.
  FrameLane(Backlog backlog, std::function<void(FrameLane&)> work);
  ~FrameLane() { close(); }
  FrameLane(const FrameLane&) = delete;
  FrameLane& operator=(const FrameLane&) = delete;

  /// Returns whether a frame was dropped to make room. Throws what `work` threw.
  bool push(const Message& message);
  /// No more frames will come. It does not wait.
  void close();
  /// Closes the lane, waits for `work`, and throws what that threw.
  void finish();

  /// Nothing if no frame has come by the deadline, or none will.
  std::optional<Message> pop(std::optional<Clock::time_point> deadline = {});
  /// The `time` of the frame that `pop` would give, which stays in the lane.
  std::optional<double> next_time(Clock::time_point deadline);
  [[nodiscard]] bool has_ended() const;

 private:
  /// Whether a frame waits.
  bool await_frame(std::unique_lock<std::mutex>& lock, std::optional<Clock::time_point> deadline);

  Backlog backlog_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Message> waiting_;
  bool is_closed_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;  ///< Last, so that it ends before the other members do.
};

}  // namespace skysift::video
