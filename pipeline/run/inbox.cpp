#include "pipeline/run/inbox.h"

#include <algorithm>

#include "pipeline/graph/plan.h"

namespace skysift {
namespace {

/// A camera's frame that has waited this long gives way to a newer one. It is long enough to ride out a
/// burst.
constexpr std::chrono::milliseconds kMaxLiveWait{250};

}  // namespace

Inbox::Inbox(const DeviceLimits& limits, Monitor& monitor)
    : monitor_(monitor),
      file_limit_(limits.batch_bytes / 8),
      batch_frames_(limits.batch_frames),
      live_limit_(limits.decode_bytes / 2) {}

std::size_t Inbox::most_waiting(const WorkItem& item) const {
  const Size size = item.frame ? item.frame->picture.format.stored : Size{};
  return std::min(2 * useful_batch_frames(size), batch_frames_);
}

bool Inbox::push(WorkItem item) {
  const bool is_live = item.source->input().is_live;
  const std::size_t weight =
      is_live ? item.bytes() : std::max(item.bytes(), file_limit_ / most_waiting(item));
  std::unique_lock lock(mutex_);
  const auto has_room = [&] {
    return (item.pass > 0 || announced_ == 0) && (file_load_ == 0 || file_load_ + weight <= file_limit_);
  };
  has_room_.wait(lock, [&] { return is_live || closed_ || has_room(); });
  if (closed_) {
    return false;
  }
  if (!is_live && item.pass > 0 && --announced_ == 0) {
    has_room_.notify_all();
  }

  const Monitor::Clock::time_point now = Monitor::Clock::now();
  for (std::size_t i = 0; is_live && item.pass == 0 && i < entries_.size();) {
    const Entry& entry = entries_[i];
    const bool is_stale = entry.item.source == item.source && now - entry.arrival > kMaxLiveWait;
    if (can_be_dropped(entry) && (is_stale || live_load_ + weight > live_limit_)) {
      take(entries_.begin() + static_cast<std::ptrdiff_t>(i)).source->count_dropped_frame();
    } else {
      ++i;
    }
  }

  std::size_t& load = is_live ? live_load_ : file_load_;
  load += weight;
  entries_.push_back({std::move(item), now, &load, weight});
  ++monitor_.queued_frames;
  has_item_.notify_one();
  return true;
}

void Inbox::announce() {
  const std::lock_guard lock(mutex_);
  ++announced_;
}

std::optional<WorkItem> Inbox::pop(bool wait) {
  std::unique_lock lock(mutex_);
  has_item_.wait(lock, [&] { return !wait || closed_ || !entries_.empty(); });
  if (entries_.empty()) {
    return std::nullopt;
  }
  has_room_.notify_all();
  return take(entries_.begin());
}

void Inbox::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  has_item_.notify_all();
  has_room_.notify_all();
}

WorkItem Inbox::take(const std::deque<Entry>::iterator& entry) {
  WorkItem item = std::move(entry->item);
  *entry->load -= entry->weight;
  entries_.erase(entry);
  --monitor_.queued_frames;
  return item;
}

bool Inbox::can_be_dropped(const Entry& entry) const {
  return entry.load == &live_load_ && entry.item.frame && entry.item.pass == 0;
}

}  // namespace skysift
