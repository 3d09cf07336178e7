#include "pipeline/threads/work_limit.h"

#include <algorithm>

#include "pipeline/core/host_device.h"
#include "pipeline/core/host_memory.h"

namespace skysift {
namespace {

constexpr std::size_t kBytesPerCore = std::size_t{64} << 20;
/// A core ends several small images before a sleeping thread has started the next.
constexpr int kSmallJobsPerCore = 6;
/// They also wait for the disk, which syncs many files in the time of one.
constexpr int kFewestSmallJobs = 32;
constexpr int kMostSmallJobs = 128;  ///< Each may hold a file descriptor.
constexpr std::size_t kSmallJobBytes = std::size_t{256} << 10;

}  // namespace

/// An encoder takes about three times its image's memory.
WorkLimit::WorkLimit()
    : cores_(available_cores()),
      small_jobs_(std::clamp(kSmallJobsPerCore * cores_, kFewestSmallJobs, kMostSmallJobs)),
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
         (jobs_ < small_jobs_ && bytes_ + bytes <= small_jobs_ * kSmallJobBytes);
}

void WorkLimit::leave(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  --jobs_;
  bytes_ -= bytes;
  // With so many jobs left there is no hurry, and a thread that is woken once can start several.
  if (jobs_ <= std::max(cores_, small_jobs_ * 3 / 4)) {
    has_room_.notify_all();
  }
}

}  // namespace skysift
