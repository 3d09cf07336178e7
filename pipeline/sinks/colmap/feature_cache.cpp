#include "pipeline/sinks/colmap/feature_cache.h"

#include <algorithm>

namespace skysift::mapping {

std::shared_future<Features> FeatureCache::find(int keyframe) {
  const std::lock_guard lock(mutex_);
  if (const auto found = std::ranges::find(entries_, keyframe, &Entry::first); found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    entries_.emplace_front(keyframe, std::async(std::launch::deferred, load_, keyframe));
    entries_.resize(std::min(entries_.size(), capacity_));
  }
  return entries_.front().second;
}

}  // namespace skysift::mapping
