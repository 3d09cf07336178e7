#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <stop_token>

#include "pipeline/sources/rtsp/depacketizer.h"

namespace skysift::rtsp {

/// The pictures between the thread that reads the network and the one that decodes. The first never waits,
/// or the delay would grow unseen in the network's buffers. Thread-safe.
class Backlog {
 public:
  /// Past any of these, all that waits is dropped.
  static constexpr std::chrono::seconds kMaxAge{1};
  static constexpr std::size_t kMaxPictures = 1024;
  static constexpr std::size_t kMaxBytes = 2 * Depacketizer::kMaxPictureBytes;

  struct Entry {
    AccessUnit unit;
    std::size_t dropped_before = 0;
  };

  /// Until `settled`, pictures may wait for however long: a GPU's decoder can take seconds to start when many
  /// do, and then catches up in a moment.
  explicit Backlog(Clock::time_point settled = {}) : settled_(settled) {}

  void push(AccessUnit unit);
  /// Has `pop` throw `failure` once nothing is left.
  void close(std::exception_ptr failure);
  /// Nothing if the deadline or the stop comes first.
  std::optional<Entry> pop(Clock::time_point deadline, const std::stop_token& stop);

 private:
  const Clock::time_point settled_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<AccessUnit> units_;
  std::size_t bytes_ = 0;
  std::size_t dropped_ = 0;
  std::exception_ptr failure_;
};

}  // namespace skysift::rtsp
