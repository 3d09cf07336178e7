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

/// A thread for each frame. That of a source's first takes the state through all of the source's frames.
__global__ void settle_scales_kernel(OPERATION MeasureScale op) {
  __shared__ const void* sources[kMaxBatchFrames];
  __shared__ MeasureScale::Sighting sightings[kMaxBatchFrames];
  __shared__ ColorScale scales[kMaxBatchFrames];
  const int frame = static_cast<int>(threadIdx.x);
  const int frames = static_cast<int>(blockDim.x);
  if (op.is_fixed()) {
    await_previous_kernel();
    op.write(op.fixed, frame);
    return;
  }
  const void* source = op.states[frame].memory;
  sources[frame] = source;
  __syncthreads();
  int first = 0;
  while (sources[first] != source) {
    ++first;
  }
  await_previous_kernel();

  MeasureScale::State state = op.state_of(frame);
  sightings[frame] = op.sighting_of(op.end_keys[frame][0], op.end_keys[frame][1], frame);
  __syncthreads();
  if (frame == first) {
    for (int turn = first; turn < frames; ++turn) {
      if (sources[turn] == source) {
        scales[turn] = MeasureScale::advance(state, sightings[turn]);
      }
    }
    op.state_of(frame) = state;
  }
  __syncthreads();
  op.write(scales[frame], frame);
}

}  // namespace

void run_on_gpu(const MeasureScale& op, int frames, cudaStream_t stream) {
  if (!op.is_fixed()) {
    launch_chained<find_ends_kernel>({dim3(2, frames), MeasureScale::kSamples, stream}, op);
  }
  launch_chained<settle_scales_kernel>({1, dim3(frames), stream}, op);
}

}  // namespace skysift::cuda
