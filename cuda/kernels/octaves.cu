#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/opaque.cuh"
#include "stages/scale_space/octaves.h"

namespace skysift::cuda {
namespace {

#include "stages/scale_space/sliding_blur.inl"

constexpr int kThreads = 256;
constexpr int kRows = 16;

/// With an odd pitch, a warp's lanes may go across the rows as well as along them.
using Rows = float[kRows][kThreads + 1];

HOST_DEVICE int tile_width_for(const Octaves& op) {
  return (kThreads - 2 * reach_of(op.blurs[op.layer_count - 1])) / kRows * kRows;
}

/// Blurs a column from `top` on, and leaves that in the thread's column of `rows`.
__device__ void blur_down(const View<const float>& base, const LayerBlur& layer, int frame, int x, int top,
                          Rows& rows) {
  const auto* column =
      opaque(reinterpret_cast<const std::byte*>(base.pixels[frame] + clamp_to(x, 0, base.size.width - 1)));
  const unsigned row_bytes = base.pitch * sizeof(float);
  float sums[kRows];
  blur_neighbours(sums, layer, [&](int k) {
    const unsigned y = max(min(top + k, base.size.height - 1), 0);
    return __ldg(reinterpret_cast<const float*>(column + std::size_t{y} * row_bytes));
  });
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    rows[row][threadIdx.x] = sums[row];
  }
}

/// For each layer, a block blurs up to kThreads columns down, and then along the rows those that have their
/// whole reach among them. In both passes a thread makes kRows neighbours.
__global__ void __launch_bounds__(kThreads, 3) blur_kernel(OPERATION Octaves op) {
  __shared__ Rows between;
  __shared__ Rows results;  // They change hands once more, so that a warp writes along a row.
  const Size size = op.base.size;
  const int frame = static_cast<int>(blockIdx.z);
  const int thread = static_cast<int>(threadIdx.x);
  const int left = static_cast<int>(blockIdx.x) * tile_width_for(op);
  const int top = static_cast<int>(blockIdx.y) * kRows;
  const int width = min(tile_width_for(op), size.width - left);

#pragma unroll 1
  for (int index = 0; index < op.layer_count; ++index) {
    const LayerBlur& layer = op.blurs[index];
    const int reach = reach_of(layer);
    if (thread < round_up(width, kRows) + 2 * reach) {
      blur_down(op.base, layer, frame, left + thread - reach, top, between);
    }
    __syncthreads();

    if (const int first = thread / kRows * kRows; first < width) {
      const float* stretch = between[thread % kRows] + first + reach;
      float sums[kRows];
      blur_neighbours(sums, layer, [&](int k) { return stretch[k]; });
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        results[thread % kRows][first + i] = sums[i];
      }
    }
    __syncthreads();

    const int rows = thread < width ? size.height - top : 0;
    float* out = opaque(op.layers.row(index * size.height + top, frame) + left + thread);
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      if (row < rows) {
        __stwb(out + static_cast<unsigned>(row * op.layers.pitch), results[row][thread]);
      }
    }
  }
}

}  // namespace

void run_on_gpu(const Octaves& op, int frames, cudaStream_t stream) {
  static_assert(kThreads > 3 * kMaxBlurRadius);
  Launch{tiles(op.base.size, {tile_width_for(op), kRows}, frames), kThreads, stream}(blur_kernel, op);
}

}  // namespace skysift::cuda
