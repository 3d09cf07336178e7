#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "pipeline/core/buffer_pool.h"
#include "pipeline/graph/graph.h"

namespace skysift {

/// How much a StagingPool may lend to this graph's sinks, on this machine.
std::size_t lendable_bytes(const Graph& graph);

/// The host's memory that a GPU downloads results to. One thread may take while another lends.
///
/// Messages may borrow a slot's block, which saves copying them out. The slot then takes another. Such memory
/// is scarce and sinks may be slow, so only so much is on loan at a time.
class StagingPool {
 public:
  StagingPool(Device& device, std::size_t most_lent_bytes);

  /// Throws Error if memory runs out.
  std::shared_ptr<std::byte> take(std::size_t bytes) { return blocks_.take(bytes); }

  /// Keeps the block, and counts it as lent, while the result lives. That may be longer than the pool does.
  /// Null if too much is on loan.
  std::shared_ptr<const void> lend(std::shared_ptr<std::byte> block, std::size_t bytes);

 private:
  const std::size_t most_lent_bytes_;
  const std::shared_ptr<std::atomic<std::size_t>> lent_bytes_ = std::make_shared<std::atomic<std::size_t>>(0);
  BufferPool blocks_;
};

}  // namespace skysift
