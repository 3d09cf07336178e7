#pragma once

#include <functional>

namespace skysift {

/// Calls `work(frame, index)` for `count` items of each frame, on all cores, `grain` or so at a time.
void for_each_item(int frames, int count, int grain, const std::function<void(int, int)>& work);

/// Rows are too short to hand out one by one.
inline constexpr int kRowGrain = 16;

}  // namespace skysift
