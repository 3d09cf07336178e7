#pragma once

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include <functional>

namespace skysift {

/// Calls `work(frame, index)` for `count` items of each frame, on all cores, `grain` or so at a time.
inline void for_each_item(int frames, int count, int grain, const std::function<void(int, int)>& work) {
  tbb::parallel_for(tbb::blocked_range<int>(0, frames * count, grain),
                    [&](const tbb::blocked_range<int>& items) {
                      for (int item = items.begin(); item < items.end(); ++item) {
                        work(item / count, item % count);
                      }
                    });
}

/// Rows are too short to hand out one by one.
inline constexpr int kRowGrain = 16;

}  // namespace skysift
