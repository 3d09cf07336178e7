#include "cuda/kernels/chained_launch.cuh"
#include "stages/colorize/scale.h"

namespace skysift::cuda {
namespace {

/// A block finds the key at one end of one frame's scale, bit by bit. A thread holds one sample.
__global__ void __launch_bounds__(MeasureScale::kSamples) find_ends_kernel(OPERATION MeasureScale op) {
  await_previous_kernel();
  const int end = static_cast<int>(blockIdx.x);
  const int frame = static_cast<int>(blockIdx.y);
  const std::uint32_t own = op.key_of(static_cast<int>(threadIdx.x), frame);
  const int valid = __syncthreads_count(own < MeasureScale::kInvalidKey);
  const int outliers = MeasureScale::outliers_among(valid);
  const int rank = end == 0 ? outliers : max(valid - 1 - outliers, 0);
  std::uint32_t key = 0;
  for (std::uint32_t bit = 0x80000000; bit != 0; bit /= 2) {
    key |= __syncthreads_count(own < (key | bit)) <= rank ? bit : 0;
  }
  if (threadIdx.x == 0) {
    op.end_keys[frame][end] = key;
  }
}

/// A thread for each frame. They take turns, so the states wait in shared memory meanwhile.
__global__ void settle_scales_kernel(OPERATION MeasureScale op) {
  __shared__ MeasureScale::State states[kMaxBatchFrames];
  await_previous_kernel();
  const int frame = static_cast<int>(threadIdx.x);
  if (op.is_fixed()) {
    op.write(op.fixed, frame);
    return;
  }
  int first_of_source = 0;
  while (op.states[first_of_source].memory != op.states[frame].memory) {
    ++first_of_source;
  }
  const std::uint32_t low_key = op.end_keys[frame][0];
  const std::uint32_t high_key = op.end_keys[frame][1];
  states[frame] = op.state_of(frame);
  for (int turn = 0; turn < static_cast<int>(blockDim.x); ++turn) {
    if (turn == frame) {
      op.settle(states[first_of_source], low_key, high_key, frame);
    }
    __syncthreads();
  }
  if (frame == first_of_source) {
    op.state_of(frame) = states[frame];
  }
}

}  // namespace

void run_on_gpu(const MeasureScale& op, int frames, cudaStream_t stream) {
  if (!op.is_fixed()) {
    launch_chained<find_ends_kernel>({dim3(2, frames), MeasureScale::kSamples, stream}, op);
  }
  launch_chained<settle_scales_kernel>({1, dim3(frames), stream}, op);
}

}  // namespace skysift::cuda
