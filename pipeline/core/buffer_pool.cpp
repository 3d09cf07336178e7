#include "pipeline/core/buffer_pool.h"

#include <algorithm>
#include <iterator>
#include <vector>

namespace skysift {

Buffer BufferPool::take(std::size_t bytes) {
  Buffer buffer = reuse_or_allocate(bytes);
  auto give_back = [shelf = shelf_, bytes, free = buffer.get_deleter()](std::byte* memory) {
    const std::lock_guard lock(shelf->mutex);
    shelf->buffers.push_back({Buffer(memory, free), bytes});
    shelf->bytes += bytes;
  };
  return {buffer.release(), std::move(give_back)};
}

Buffer BufferPool::reuse_or_allocate(std::size_t bytes) {
  std::vector<Buffer> evicted;  // Freeing can be slow, so it happens outside the lock.
  {
    const std::lock_guard lock(shelf_->mutex);
    std::deque<Idle>& idle = shelf_->buffers;
    const auto match =
        std::find_if(idle.rbegin(), idle.rend(), [&](auto& entry) { return entry.bytes == bytes; });
    if (match != idle.rend()) {
      Buffer buffer = std::move(match->buffer);
      idle.erase(std::next(match).base());
      shelf_->bytes -= bytes;
      return buffer;
    }
    for (; shelf_->bytes > idle_limit_; idle.pop_front()) {
      shelf_->bytes -= idle.front().bytes;
      evicted.push_back(std::move(idle.front().buffer));
    }
  }
  evicted.clear();
  return device_.allocate(bytes);
}

}  // namespace skysift
