#include "pipeline/run/staging_pool.h"

#include <gtest/gtest.h>

#include <optional>
#include <vector>

#include "tests/unit/run/counting_device.h"

namespace skysift {
namespace {

/// As many loans of blocks of this size as the pool gives.
std::vector<std::shared_ptr<const void>> borrow_all(StagingPool& pool, std::size_t bytes) {
  std::vector<std::shared_ptr<const void>> loans;
  while (std::shared_ptr<const void> loan = pool.lend(pool.take(bytes), bytes)) {
    loans.push_back(std::move(loan));
  }
  return loans;
}

TEST(StagingPool, LendsUpToItsBytesOrEightBlocksButNoneThatWouldBeAlone) {
  CountingDevice device;
  StagingPool pool(device, 1000);
  EXPECT_EQ(borrow_all(pool, 300).size(), 3);
  EXPECT_EQ(borrow_all(pool, 500).size(), 2);
  EXPECT_EQ(borrow_all(pool, 1).size(), 8);
  EXPECT_EQ(borrow_all(pool, 501).size(), 0);
}

TEST(StagingPool, UsesBlocksAgainThatHaveComeBack) {
  CountingDevice device;
  StagingPool pool(device, 1000);
  for (int round = 0; round < 5; ++round) {
    EXPECT_EQ(borrow_all(pool, 300).size(), 3);
  }
  EXPECT_EQ(device.staging_allocations, 4);
}

TEST(StagingPool, ALoanOutlastsThePool) {
  CountingDevice device;
  std::optional<StagingPool> pool(std::in_place, device, 1000);
  std::shared_ptr<const void> loan = pool->lend(pool->take(300), 300);
  pool.reset();
  EXPECT_EQ(device.live_bytes, 300);
  loan.reset();
  EXPECT_EQ(device.live_bytes, 0);
}

TEST(StagingPool, LendsNothingWhereAProgramGetsTheStorage) {
  SinkType type;
  Graph graph;
  graph.sinks.emplace_back().type = &type;
  EXPECT_GT(lendable_bytes(graph), 0);
  type.hands_out_storage = true;
  EXPECT_EQ(lendable_bytes(graph), 0);
}

}  // namespace
}  // namespace skysift
