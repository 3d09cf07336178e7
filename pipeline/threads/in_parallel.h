#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace skysift {

/// Calls `work(item, thread)` for each of `count` items, on up to `threads` threads, this one among them.
/// Items are begun in order. Once a call throws, no more are begun, and the exception is passed on.
template <class Work>
void in_parallel(int count, int threads, const Work& work) {
  std::atomic<int> next = 0;
  const auto take_items = [&](int thread) {
    try {
      for (int item = next++; item < count; item = next++) {
        work(item, thread);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (int thread = 1; thread < std::min(count, threads); ++thread) {
    others.push_back(std::async(std::launch::async, take_items, thread));
  }
  take_items(0);
  for (std::future<void>& other : others) {
    other.get();
  }
}

}  // namespace skysift
