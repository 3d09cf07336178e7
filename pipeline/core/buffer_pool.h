#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>

#include "pipeline/core/device.h"

namespace skysift {

/// Recycles buffers, so that a steady stream of frames allocates nothing. Thread-safe.
/// Its buffers may outlive it.
class BufferPool {
 public:
  /// Before it allocates, the pool frees the longest idle buffers of other sizes, down to `idle_bytes`.
  BufferPool(Device& device, std::size_t idle_bytes) : device_(device), idle_limit_(idle_bytes) {}

  Buffer take(std::size_t bytes);

 private:
  struct Idle {
    Buffer buffer;
    std::size_t bytes = 0;
  };

  struct Shelf {
    std::mutex mutex;
    std::deque<Idle> buffers;  ///< Longest idle first.
    std::size_t bytes = 0;
  };

  Buffer reuse_or_allocate(std::size_t bytes);

  Device& device_;
  const std::size_t idle_limit_;
  const std::shared_ptr<Shelf> shelf_ = std::make_shared<Shelf>();
};

}  // namespace skysift
