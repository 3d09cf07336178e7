#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "pipeline/run/work_item.h"

namespace skysift {

/// The frames that wait for a batch. Files wait for room in it; cameras never do, and lose their oldest
/// frames instead. Frames for a later pass are never lost, and get room first. Thread-safe.
class Inbox {
 public:
  Inbox(const DeviceLimits& limits, Monitor& monitor);

  /// Returns false once the inbox is closed.
  bool push(WorkItem item);
  /// Holds back new frames of files until one more of their items for a later pass has been pushed.
  void announce();
  /// Nothing if it is empty: at once, or with `wait` only once it is closed too.
  std::optional<WorkItem> pop(bool wait);
  void close();

  /// The most that the frames of files may take together.
  [[nodiscard]] std::size_t file_bytes() const { return file_limit_; }
  /// How many such items of files may wait. Each may become a message, which no slow sink can hold back.
  [[nodiscard]] std::size_t most_waiting(const WorkItem& item) const;

 private:
  struct Entry {
    WorkItem item;
    Monitor::Clock::time_point arrival;
    std::size_t* load;  ///< The total that its weight counts in.
    std::size_t weight;
  };

  WorkItem take(const std::deque<Entry>::iterator& entry);
  [[nodiscard]] bool can_be_dropped(const Entry& entry) const;

  Monitor& monitor_;
  const std::size_t file_limit_;
  const std::size_t batch_frames_;
  const std::size_t live_limit_;
  std::mutex mutex_;
  std::condition_variable has_item_;
  std::condition_variable has_room_;
  std::deque<Entry> entries_;
  std::size_t file_load_ = 0;
  std::size_t live_load_ = 0;
  std::size_t announced_ = 0;
  bool closed_ = false;
};

}  // namespace skysift
