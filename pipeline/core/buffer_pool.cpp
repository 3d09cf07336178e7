#include "pipeline/core/buffer_pool.h"

#include <algorithm>
#include <iterator>
#include <vector>

namespace skysift {

Buffer BufferPool::take(std::size_t bytes) {
  Buffer buffer = reuse_or_allocate(bytes);
  auto give_back = [this, bytes, free = buffer.get_deleter()](std::byte* memory) {
    const std::lock_guard lock(mutex_);
    idle_.push_back({Buffer(memory, free), bytes});
  };
  return {buffer.release(), std::move(give_back)};
}

Buffer BufferPool::reuse_or_allocate(std::size_t bytes) {
  std::vector<Buffer> evicted;  // Freeing can be slow, so it happens outside the lock.
  {
    const std::lock_guard lock(mutex_);
    const auto match = std::find_if(idle_.rbegin(), idle_.rend(), [&](auto& idle) { return idle.bytes == bytes; });
    if (match != idle_.rend()) {
      Buffer buffer = std::move(match->buffer);
      idle_.erase(std::next(match).base());
      return buffer;
    }
    for (std::size_t freed = 0; freed < bytes && !idle_.empty(); idle_.pop_front()) {
      freed += idle_.front().bytes;
      evicted.push_back(std::move(idle_.front().buffer));
    }
  }
  evicted.clear();
  return device_.allocate(bytes);
}

}  // namespace skysift
