#include "cuda/kernels/launch.cuh"
#include "stages/draw/trace_keypoints.h"

namespace skysift::cuda {
namespace {

constexpr int kBlockRows = 8;

/// A block sweeps over the pixels of one mark.
__global__ void trace_keypoints_kernel(OPERATION TraceKeypoints op) {
  const int index = static_cast<int>(blockIdx.x);
  const int frame = static_cast<int>(blockIdx.y);
  if (index >= op.count(frame)) {
    return;
  }
  const KeypointMark mark = op.mark(index, frame);
  for (int y = mark.top + static_cast<int>(threadIdx.y); y < mark.bottom; y += kBlockRows) {
    for (int x = mark.left + static_cast<int>(threadIdx.x); x < mark.right; x += kWarp) {
      const int depth = op.pen.depth(mark.distance_to(x, y));
      if (depth > 0) {
        atomicMax(op.depths.row(y, frame) + x, depth);
      }
    }
  }
}

}  // namespace

void run_on_gpu(const TraceKeypoints& op, int frames, cudaStream_t stream) {
  Launch{dim3(op.max_keypoints, frames), dim3(kWarp, kBlockRows), stream}(trace_keypoints_kernel, op);
}

}  // namespace skysift::cuda
