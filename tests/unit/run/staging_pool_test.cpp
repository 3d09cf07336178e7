#include "pipeline/run/staging_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "tests/unit/run/counting_device.h"

namespace skysift {
namespace {

class Spares : public testing::Test {
 protected:
  MemoryBlock block_of(std::size_t bytes) { return {device.allocate(bytes), bytes}; }

  /// As many loans as a new pool gives to a slot with a block of this size.
  std::size_t count_loans(std::size_t bytes) {
    StagingPool pool(device, kMostBytes);
    MemoryBlock block = block_of(bytes);
    std::vector<std::shared_ptr<const void>> loans;
    while (std::shared_ptr<const void> loan = pool.lend(block)) {
      loans.push_back(std::move(loan));
    }
    EXPECT_NE(block.memory, nullptr);
    return loans.size();
  }

  static constexpr std::size_t kMostBytes = 1000;
  CountingDevice device;
};

TEST_F(Spares, GoUpToTheirBytesOrEightBlocksButNoneThatWouldBeAlone) {
  EXPECT_EQ(count_loans(300), 3);
  EXPECT_EQ(count_loans(500), 2);
  EXPECT_EQ(count_loans(1), 8);
  EXPECT_EQ(count_loans(501), 0);
}

TEST_F(Spares, EndWhereNoMoreCanBePinned) {
  device.most_staging_allocations = 2;
  EXPECT_EQ(count_loans(1), 2);
}

TEST_F(Spares, OfMixedSizesSettleAndNeverTouchABlockOnLoan) {
  struct Loan {
    std::shared_ptr<const void> keeper;
    const std::byte* memory = nullptr;
    std::byte value{};
  };
  StagingPool pool(device, kMostBytes);
  MemoryBlock slot;
  std::vector<Loan> loans(3);
  for (std::size_t batch = 0; batch < 1000; ++batch) {
    if (const std::size_t needed = 200 + batch * 7 % 40; slot.bytes < needed) {
      slot = block_of(needed);
    }
    std::byte* memory = slot.memory.get();
    *memory = static_cast<std::byte>(batch);
    ASSERT_TRUE(std::ranges::all_of(
        loans, [](const Loan& loan) { return !loan.keeper || *loan.memory == loan.value; }));
    Loan& loan = loans[batch * batch % 7 % loans.size()];
    loan = {pool.lend(slot), memory, *memory};
    ASSERT_NE(loan.keeper, nullptr);
    ASSERT_LE(device.live_bytes, kMostBytes + slot.bytes);
  }
  EXPECT_LT(device.allocations, 50);
}

TEST_F(Spares, LeaveALoanWhenThePoolEnds) {
  std::optional<StagingPool> pool(std::in_place, device, kMostBytes);
  MemoryBlock block = block_of(300);
  std::shared_ptr<const void> loan = pool->lend(block);
  pool.reset();
  block = {};
  EXPECT_EQ(device.live_bytes, 300);
  loan.reset();
  EXPECT_EQ(device.live_bytes, 0);
}

TEST_F(Spares, AreNoneWhereAProgramGetsTheStorage) {
  SinkType type;
  Graph graph;
  graph.sinks.emplace_back().type = &type;
  EXPECT_GT(lendable_bytes(graph), 0);
  type.hands_out_storage = true;
  EXPECT_EQ(lendable_bytes(graph), 0);
}

}  // namespace
}  // namespace skysift
