#include "cuda/kernels/launch.cuh"
#include "stages/scale_space/octaves.h"

namespace skysift::cuda {
namespace {

#include "stages/scale_space/sliding_blur.inl"

constexpr int kThreads = 256;
constexpr int kRows = 16;

HOST_DEVICE int tile_width_for(int radius) {
  return (kThreads - 2 * radius) / kRows * kRows;
}

/// A block blurs kThreads columns down, and then along the rows those that have their whole radius among
/// them. In both passes a thread makes kRows neighbours.
__global__ void __launch_bounds__(kThreads) blur_kernel(OPERATION Octaves op) {
  __shared__ float rows[kRows][kThreads + 1];  // With an odd pitch, lanes may go across rows too.
  const Size size = op.base.size;
  const int frame = static_cast<int>(blockIdx.z);
  const int thread = static_cast<int>(threadIdx.x);
  const int tile_width = tile_width_for(op.radius);
  const int left = static_cast<int>(blockIdx.x) * tile_width;
  const int top = static_cast<int>(blockIdx.y) * kRows;
  const int width = min(tile_width, size.width - left);
  float sums[kRows];

  if (thread < round_up(width, kRows) + 2 * op.radius) {
    const float* column = op.base.pixels[frame] + clamp_to(left + thread - op.radius, 0, size.width - 1);
    blur_neighbours(sums, op,
                    [&](int k) { return column[clamp_to(top + k, 0, size.height - 1) * op.base.pitch]; });
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      rows[row][thread] = sums[row];
    }
  }
  __syncthreads();

  const int first = thread / kRows * kRows;
  float* stretch = rows[thread % kRows] + first;
  if (first < width) {
    blur_neighbours(sums, op, [&](int k) { return stretch[op.radius + k]; });
  }
  __syncthreads();

  // The results change hands once more, so that a warp writes along a row.
  if (first < width) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      stretch[i] = sums[i];
    }
  }
  __syncthreads();
  if (thread < width) {
    float* out = op.layer.row(top, frame) + left + thread;
#pragma unroll
    for (int row = 0; row < kRows; ++row, out += op.layer.pitch) {
      if (top + row < size.height) {
        *out = rows[row][thread];
      }
    }
  }
}

}  // namespace

void run_on_gpu(const Octaves& op, int frames, cudaStream_t stream) {
  static_assert(kThreads > 3 * kMaxBlurRadius);
  Launch{tiles(op.base.size, {tile_width_for(op.radius), kRows}, frames), kThreads, stream}(blur_kernel, op);
}

}  // namespace skysift::cuda
