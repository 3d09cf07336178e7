#include "pipeline/core/buffer_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "tests/unit/run/counting_device.h"

namespace skysift {
namespace {

TEST(BufferPool, ReusesOnlyIdleBuffersOfTheSameSize) {
  CountingDevice device;
  BufferPool pool(device, 1000);
  Buffer buffer = pool.take(100);
  const std::byte* first = buffer.get();
  buffer.reset();
  const Buffer smaller = pool.take(99);
  const Buffer again = pool.take(100);
  const Buffer another = pool.take(100);
  EXPECT_EQ(again.get(), first);
  EXPECT_NE(smaller.get(), first);
  EXPECT_NE(another.get(), first);
  EXPECT_EQ(device.allocations, 3);
}

TEST(BufferPool, ASteadyStreamAllocatesNothingEvenPastTheIdleLimit) {
  CountingDevice device;
  BufferPool pool(device, 0);
  for (int frame = 0; frame < 10; ++frame) {
    const Buffer one = pool.take(100);
    const Buffer two = pool.take(100);
  }
  EXPECT_EQ(device.allocations, 2);
}

TEST(BufferPool, FreesTheLongestIdleBuffersBeforeItAllocates) {
  CountingDevice device;
  BufferPool pool(device, 250);
  for (const std::size_t bytes : {100, 110, 120, 130}) {
    pool.take(bytes);
  }
  EXPECT_EQ(device.live_bytes, 110 + 120 + 130);
  pool.take(110);
  EXPECT_EQ(device.allocations, 4);
}

TEST(BufferPool, ABufferMayOutliveItAndIsThenFreed) {
  CountingDevice device;
  {
    const Buffer survivor = BufferPool(device, 1000).take(100);
    EXPECT_EQ(device.live_bytes, 100);
  }
  EXPECT_EQ(device.live_bytes, 0);
}

TEST(BufferPool, NoTwoThreadsHoldTheSameBuffer) {
  constexpr int kThreads = 4;
  CountingDevice device;
  BufferPool pool(device, 1000);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&pool, mark = static_cast<std::byte>(thread)] {
      for (int round = 0; round < 200; ++round) {
        const Buffer buffer = pool.take(64);
        std::fill_n(buffer.get(), 64, mark);
        std::this_thread::yield();
        ASSERT_EQ(std::count(buffer.get(), buffer.get() + 64, mark), 64);
      }
    });
  }
  threads.clear();
  EXPECT_LE(device.allocations, kThreads);
}

}  // namespace
}  // namespace skysift
