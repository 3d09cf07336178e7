#pragma once

#include <cuda_fp16.h>

#include <bit>

#include "cuda/kernels/launch.cuh"

// Both filters are products on the tensor cores. A whole number up to 2,048 is, as it stands, the
// half-precision float of 2^-24 times its value. So samples need no conversion, and making a half of a sum
// rounds it to a whole number. The sums are exact (see ResizeAxis), and thus those of the CPU.

namespace skysift::cuda::resizing {

inline constexpr int kQuad = 4;

__device__ inline int warp_in_block() {
  return static_cast<int>(threadIdx.x / kWarp);
}
__device__ inline unsigned quad_in_warp() {
  return threadIdx.x % kWarp / kQuad;
}
__device__ inline unsigned lane_in_quad() {
  return threadIdx.x % kQuad;
}

/// A warp takes 16 lines from 8 inputs to 8 outputs. Each quad has two of the lines, and its lane n has their
/// inputs and outputs 2n and 2n + 1.
struct Sums {
  float first_line[2] = {};
  float second_line[2] = {};

  /// `samples` has a word for each line. `weights` are those of the lane's inputs in the output that has its
  /// quad's number.
  __device__ void add(uint2 samples, unsigned weights) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(first_line[0]), "+f"(first_line[1]), "+f"(second_line[0]), "+f"(second_line[1])
        : "r"(samples.x), "r"(samples.y), "r"(weights));
  }
};

/// Two sums as whole numbers of 16 bits.
__device__ inline unsigned rounded(float low, float high) {
  const __half2_raw halves = __floats2half2_rn(low, high);
  return std::bit_cast<unsigned>(halves);
}

}  // namespace skysift::cuda::resizing
