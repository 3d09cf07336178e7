#include "pipeline/run/staging_pool.h"

#include <algorithm>
#include <utility>

#include "pipeline/core/host_memory.h"

namespace skysift {
namespace {

constexpr std::size_t kMostLentBytes = std::size_t{128} << 20;
constexpr std::size_t kMostLoans = 8;

}  // namespace

std::size_t lendable_bytes(const Graph& graph) {
  const auto keeps_results = [](const Graph::Sink& sink) { return sink.type->hands_out_storage; };
  return std::ranges::any_of(graph.sinks, keeps_results) ? 0
                                                         : std::min(kMostLentBytes, available_memory() / 32);
}

StagingPool::StagingPool(Device& device, std::size_t most_lent_bytes)
    : most_lent_bytes_(most_lent_bytes), blocks_(device, most_lent_bytes, &Device::allocate_staging) {}

std::shared_ptr<const void> StagingPool::lend(std::shared_ptr<std::byte> block, std::size_t bytes) {
  const std::size_t weight = std::max(bytes, most_lent_bytes_ / kMostLoans);
  // A block that would always be the only one on loan saves less than pinning its stand-in costs.
  if (weight > most_lent_bytes_ / 2 || *lent_bytes_ + weight > most_lent_bytes_) {
    return nullptr;
  }
  *lent_bytes_ += weight;
  const std::byte* memory = block.get();
  return {memory, [block = std::move(block), weight, lent = lent_bytes_](const void* /*memory*/) mutable {
            block.reset();  // First, so that the next slot finds it and pins no other.
            *lent -= weight;
          }};
}

}  // namespace skysift
