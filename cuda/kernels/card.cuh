#pragma once

#include <cstddef>

#include "cuda/runtime/stream.h"

// What launches need to know of the card.

namespace skysift::cuda {

/// The shared memory that a block can have on every card that is supported.
inline constexpr std::size_t kTuringSharedBytes = std::size_t{64} * 1024;

template <cudaDeviceAttr kAttribute>
int attribute_of_card() {
  static const int value = [] {
    int read = 0;
    check(cudaDeviceGetAttribute(&read, kAttribute, 0), "reading its properties");
    return read;
  }();
  return value;
}

inline int multiprocessors() {
  return attribute_of_card<cudaDevAttrMultiProcessorCount>();
}

/// For a block whose kernel has asked for it.
inline int most_shared_bytes() {
  return attribute_of_card<cudaDevAttrMaxSharedMemoryPerBlockOptin>();
}

}  // namespace skysift::cuda
