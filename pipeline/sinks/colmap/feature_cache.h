#pragma once

#include <functional>
#include <future>
#include <list>
#include <mutex>

#include "pipeline/sinks/colmap/keyframe.h"

namespace skysift::mapping {

/// The features of the keyframes that were used last. Sorted pairs use few at a time. Thread-safe.
class FeatureCache {
 public:
  FeatureCache(std::size_t keyframes, std::function<Features(int keyframe)> load)
      : capacity_(keyframes), load_(std::move(load)) {}

  /// The first thread that asks the result for them loads them.
  std::shared_future<Features> find(int keyframe);

 private:
  using Entry = std::pair<int, std::shared_future<Features>>;

  const std::size_t capacity_;
  const std::function<Features(int)> load_;
  std::mutex mutex_;
  std::list<Entry> entries_;  ///< The latest used first.
};

}  // namespace skysift::mapping
