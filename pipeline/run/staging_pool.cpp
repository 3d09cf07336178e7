#include "pipeline/run/staging_pool.h"

#include <algorithm>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/core/host_memory.h"

namespace skysift {
namespace {

constexpr std::size_t kMostLentBytes = std::size_t{128} << 20;
constexpr int kMostSpares = 8;

}  // namespace

std::size_t lendable_bytes(const Graph& graph) {
  const auto keeps_results = [](const Graph::Sink& sink) { return sink.type->hands_out_storage; };
  return std::ranges::any_of(graph.sinks, keeps_results) ? 0
                                                         : std::min(kMostLentBytes, available_memory() / 32);
}

std::shared_ptr<const void> StagingPool::lend(MemoryBlock& block) {
  // A block that would always be the only one on loan saves less than pinning its spare costs.
  if (block.bytes > most_bytes_ / 2) {
    return nullptr;
  }
  std::optional<MemoryBlock> spare = take_returned();
  if (!spare || spare->bytes < block.bytes) {
    spare.reset();  // Blocks thus only grow, and with mixed sizes too, pinning soon ends.
    spare = pin(block.bytes);
  }
  if (!spare) {
    return nullptr;
  }
  ++blocks_;
  bytes_ += block.bytes;
  const auto give_back = [shelf = returned_](MemoryBlock* lent) {
    const std::unique_ptr<MemoryBlock> owned(lent);
    const std::lock_guard lock(shelf->mutex);
    shelf->blocks.push_back(std::move(*owned));
  };
  return {new MemoryBlock(std::exchange(block, std::move(*spare))), give_back};
}

std::optional<MemoryBlock> StagingPool::take_returned() {
  const std::lock_guard lock(returned_->mutex);
  if (returned_->blocks.empty()) {
    return std::nullopt;
  }
  MemoryBlock block = std::move(returned_->blocks.back());
  returned_->blocks.pop_back();
  --blocks_;
  bytes_ -= block.bytes;
  return block;
}

std::optional<MemoryBlock> StagingPool::pin(std::size_t bytes) {
  if (blocks_ == kMostSpares || bytes_ + bytes > most_bytes_) {
    return std::nullopt;
  }
  try {
    return MemoryBlock{device_.allocate_staging(bytes), bytes};
  } catch (const Error&) {
    most_bytes_ = bytes_;  // Copying needs no more.
    return std::nullopt;
  }
}

}  // namespace skysift
