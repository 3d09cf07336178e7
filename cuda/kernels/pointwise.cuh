#pragma once

#include <cstdint>
#include <type_traits>

#include "cuda/kernels/launch.cuh"
#include "stages/common/kernels.h"

namespace skysift::cuda {

// A thread computes a run of four pixels in each of four rows. It reads all before it writes any, which keeps
// many loads in flight, and it writes a run in one piece where the address allows.
inline constexpr int kRunLength = 4;
inline constexpr int kRunsPerThread = 4;
inline constexpr Size kPointwiseBlock{64, 4};

template <class Pixel>
struct alignas(kRunLength * alignof(Pixel)) Run {
  Pixel pixels[kRunLength];
};

template <Pointwise Op>
__global__ void pointwise_kernel(OPERATION Op op) {
  using Pixel = std::remove_reference_t<decltype(*op.out.row(0, 0))>;
  const Size size = op.out.size;
  const int frame = static_cast<int>(blockIdx.z);
  const int left = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x) * kRunLength;
  const int top = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y) * kRunsPerThread;

  if (left + kRunLength > size.width || top + kRunsPerThread > size.height) {
    for (int y = top; y < min(top + kRunsPerThread, size.height); ++y) {
      for (int x = left; x < min(left + kRunLength, size.width); ++x) {
        op.out.row(y, frame)[x] = op(x, y, frame);
      }
    }
    return;
  }

  Run<Pixel> runs[kRunsPerThread];
#pragma unroll
  for (int row = 0; row < kRunsPerThread; ++row) {
#pragma unroll
    for (int i = 0; i < kRunLength; ++i) {
      runs[row].pixels[i] = op(left + i, top + row, frame);
    }
  }
#pragma unroll
  for (int row = 0; row < kRunsPerThread; ++row) {
    Pixel* out = op.out.row(top + row, frame) + left;
    if (reinterpret_cast<std::uintptr_t>(out) % alignof(Run<Pixel>) == 0) {
      *reinterpret_cast<Run<Pixel>*>(out) = runs[row];
    } else {
#pragma unroll
      for (int i = 0; i < kRunLength; ++i) {
        out[i] = runs[row].pixels[i];
      }
    }
  }
}

template <Pointwise Op>
void run_on_gpu(const Op& op, int frames, cudaStream_t stream) {
  const Size tile{kPointwiseBlock.width * kRunLength, kPointwiseBlock.height * kRunsPerThread};
  const dim3 block(kPointwiseBlock.width, kPointwiseBlock.height);
  Launch{tiles(op.out.size, tile, frames), block, stream}(pointwise_kernel<Op>, op);
}

}  // namespace skysift::cuda
