#pragma once

#include <functional>

namespace skysift {

/// Calls `work(frame, index)` for `count` items of each frame, on all cores, `grain` or so at a time.
void for_each_item(int frames, int count, int grain, const std::function<void(int, int)>& work);

/// Rows are too short to hand out one by one.
inline constexpr int kRowGrain = 16;

/// Covers 0..`count` with calls of `work(first, end)` whose lengths are whole vectors, for loops that the
/// compiler vectorises: their scalar ends can cost as much as all the rest. The last call overlaps.
template <class Work>
void in_whole_vectors(int count, const Work& work) {
  constexpr int kMostLanes = 64;
  const int whole = count < kMostLanes ? count : count / kMostLanes * kMostLanes;
  work(0, whole);
  if (whole < count) {
    work(count - kMostLanes, count);
  }
}

}  // namespace skysift
