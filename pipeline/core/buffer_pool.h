#pragma once

#include <cstddef>
#include <deque>
#include <mutex>

#include "pipeline/core/device.h"

namespace skysift {

/// Recycles device buffers, so that a steady stream of frames allocates nothing. Thread-safe.
///
/// When a new size is asked for, idle buffers of other sizes are freed to make up for it.
/// The pool must outlive its buffers.
class BufferPool {
 public:
  explicit BufferPool(Device& device) : device_(device) {}

  Buffer take(std::size_t bytes);

 private:
  struct Idle {
    Buffer buffer;
    std::size_t bytes = 0;
  };

  Buffer reuse_or_allocate(std::size_t bytes);

  Device& device_;
  std::mutex mutex_;
  std::deque<Idle> idle_;  ///< Longest idle first.
};

}  // namespace skysift
