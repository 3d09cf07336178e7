#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "pipeline/core/device.h"
#include "pipeline/graph/graph.h"

namespace skysift {

struct MemoryBlock {
  Buffer memory;
  std::size_t bytes = 0;
};

/// How much a StagingPool may pin for this graph's sinks, on this machine.
std::size_t lendable_bytes(const Graph& graph);

/// Spare blocks of the host's memory that a GPU downloads results to.
///
/// With a spare in its place, messages can borrow a slot's block, which saves copying them out. Such memory
/// is scarce and sinks may be slow, so there are only few. One thread lends, and any may end a loan.
class StagingPool {
 public:
  StagingPool(Device& device, std::size_t most_bytes) : device_(device), most_bytes_(most_bytes) {}

  /// Swaps the block for a spare that is no smaller, and keeps it as it is while the result lives. That may
  /// be longer than the pool does. Null, with the block unchanged, if there is no spare.
  std::shared_ptr<const void> lend(MemoryBlock& block);

 private:
  struct Shelf {
    std::mutex mutex;
    std::vector<MemoryBlock> blocks;
  };

  std::optional<MemoryBlock> take_returned();
  std::optional<MemoryBlock> pin(std::size_t bytes);

  Device& device_;
  std::size_t most_bytes_;
  const std::shared_ptr<Shelf> returned_ = std::make_shared<Shelf>();
  // These two count the blocks that are on loan or returned.
  int blocks_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace skysift
