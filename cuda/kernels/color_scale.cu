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

/// A thread for each frame. A source's state seldom changes, so in each round all of its frames try it. That
/// settles them up to the first one that does change it.
__global__ void settle_scales_kernel(OPERATION MeasureScale op) {
  __shared__ const void* sources[kMaxBatchFrames];
  // A source has its place in these at its first frame.
  __shared__ MeasureScale::State states[kMaxBatchFrames];
  __shared__ int first_changes[kMaxBatchFrames];
  const int frame = static_cast<int>(threadIdx.x);
  if (op.is_fixed()) {
    await_previous_kernel();
    op.write(op.fixed, frame);
    return;
  }
  sources[frame] = op.states[frame].memory;
  __syncthreads();
  int source = 0;
  while (sources[source] != sources[frame]) {
    ++source;
  }
  await_previous_kernel();

  states[frame] = op.state_of(frame);
  const MeasureScale::Sighting seen = op.sighting_of(op.end_keys[frame][0], op.end_keys[frame][1], frame);
  ColorScale scale{};
  bool is_settled = false;
  do {
    first_changes[frame] = kMaxBatchFrames;
    __syncthreads();
    MeasureScale::State state = states[source];
    if (!is_settled) {
      scale = MeasureScale::advance(state, seen);
      if (seen.is_fresh || state != states[source]) {
        atomicMin(first_changes + source, frame);
      }
    }
    __syncthreads();
    if (frame == first_changes[source]) {
      states[source] = state;
    }
    is_settled |= frame <= first_changes[source];
  } while (__syncthreads_and(is_settled) == 0);
  op.write(scale, frame);
  if (frame == source) {
    op.state_of(frame) = states[source];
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
