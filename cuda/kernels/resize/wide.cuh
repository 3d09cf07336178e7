#pragma once

#include "cuda/runtime/stream.h"
#include "stages/resize/resize.h"

namespace skysift::cuda::resizing {

/// For wide filters. Goes through memory, one filter at a time, with the sums in the CPU's order.
void launch_wide(const Resize& op, int frames, cudaStream_t stream);

}  // namespace skysift::cuda::resizing
