#include "stages/cpu/parallel.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include <thread>

namespace skysift {

void for_each_item(int frames, int count, [[maybe_unused]] int grain,
                   const std::function<void(int, int)>& work) {
  const auto run = [&](int first, int last) {
    for (int item = first; item < last; ++item) {
      work(item / count, item % count);
    }
  };
  const int items = frames * count;
#ifdef __SANITIZE_THREAD__
  // The sanitizer cannot see how the system's oneTBB orders its tasks. With plain threads it can check
  // kernels.
  const std::jthread other(run, 0, items / 2);
  run(items / 2, items);
#else
  using Range = tbb::blocked_range<int>;
  tbb::parallel_for(Range(0, items, grain), [&](const Range& range) { run(range.begin(), range.end()); });
#endif
}

}  // namespace skysift
