#include "pipeline/threads/work_limit.h"

#include <algorithm>

#include "pipeline/core/host_device.h"
#include "pipeline/core/host_memory.h"

namespace skysift {
namespace {

constexpr std::size_t kBytesPerCore = std::size_t{64} << 20;
/// Small images mostly wait for the disk, which syncs many files in the time of one.
constexpr int kMostSmallJobs = 32;
constexpr std::size_t kSmallJobsBytes = std::size_t{8} << 20;

}  // namespace

/// An encoder takes about three times its image's memory.
WorkLimit::WorkLimit()
    : cores_(available_cores()),
      max_bytes_(std::min((cores_ + 2) * kBytesPerCore, available_memory() / 16)) {}

std::shared_ptr<void> WorkLimit::enter(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [&] { return has_room_for(bytes); });
  ++jobs_;
  bytes_ += bytes;
  lock.unlock();
  return {nullptr, [this, bytes](void* /*nothing*/) { leave(bytes); }};
}

/// There are more jobs than cores, since each also waits for the disk.
bool WorkLimit::has_room_for(std::size_t bytes) const {
  return jobs_ == 0 || (jobs_ <= cores_ && bytes_ + bytes <= max_bytes_) ||
         (jobs_ < kMostSmallJobs && bytes_ + bytes <= kSmallJobsBytes);
}

void WorkLimit::leave(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  --jobs_;
  bytes_ -= bytes;
  // With more jobs than cores there is no hurry, and a thread that is woken once can start several.
  if (jobs_ <= std::max(cores_, kMostSmallJobs * 3 / 4)) {
    has_room_.notify_all();
  }
}

}  // namespace skysift
