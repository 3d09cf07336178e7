#include "pipeline/threads/bounded_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <memory>
#include <thread>
#include <vector>

namespace skysift {
namespace {

TEST(BoundedQueue, GivesItemsInOrderAlsoAfterItIsClosed) {
  BoundedQueue<std::unique_ptr<int>> queue(3);
  for (const int item : {1, 2, 3}) {
    EXPECT_TRUE(queue.push(std::make_unique<int>(item)));
  }
  EXPECT_EQ(*queue.pop().value(), 1);
  queue.close();
  EXPECT_FALSE(queue.push(std::make_unique<int>(4)));
  EXPECT_EQ(*queue.pop().value(), 2);
  EXPECT_EQ(*queue.pop().value(), 3);
  EXPECT_EQ(queue.pop(), std::nullopt);
}

TEST(BoundedQueue, AProducerIsNeverFurtherAheadThanTheCapacity) {
  constexpr int kItems = 500;
  BoundedQueue<int> queue(3);
  std::atomic<int> pushed = 0;
  const std::jthread producer([&] {
    while (pushed < kItems && queue.push(pushed)) {
      ++pushed;
    }
  });
  int furthest = 0;
  for (int popped = 0; popped < kItems; ++popped) {
    while (pushed < std::min(popped + 3, kItems)) {
      std::this_thread::yield();
    }
    furthest = std::max(furthest, pushed - popped);
    EXPECT_EQ(queue.pop(), popped);
  }
  EXPECT_EQ(furthest, 3);
}

TEST(BoundedQueue, ClosingReleasesThoseWhoWait) {
  for (int round = 0; round < 50; ++round) {
    BoundedQueue<int> empty(1);
    BoundedQueue<int> full(1);
    full.push(1);
    auto consumer = std::async(std::launch::async, [&] { return empty.pop(); });
    auto producer = std::async(std::launch::async, [&] { return full.push(2); });
    std::this_thread::yield();
    empty.close();
    full.close();
    EXPECT_EQ(consumer.get(), std::nullopt);
    EXPECT_FALSE(producer.get());
  }
}

TEST(BoundedQueue, ManyThreadsPassEachItemOnce) {
  constexpr int kThreads = 3;
  constexpr int kItems = 3000;
  BoundedQueue<int> queue(4);
  std::vector<std::atomic<int>> counts(kItems);
  std::vector<std::jthread> consumers;
  std::vector<std::jthread> producers;
  for (int thread = 0; thread < kThreads; ++thread) {
    consumers.emplace_back([&] {
      while (const std::optional<int> item = queue.pop()) {
        ++counts[*item];
      }
    });
    producers.emplace_back([&, thread] {
      for (int item = thread; item < kItems; item += kThreads) {
        queue.push(item);
      }
    });
  }
  producers.clear();
  queue.close();
  consumers.clear();
  EXPECT_EQ(std::count(counts.begin(), counts.end(), 1), kItems);
}

}  // namespace
}  // namespace skysift
