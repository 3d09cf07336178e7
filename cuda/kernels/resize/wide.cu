#include "cuda/kernels/resize/wide.cuh"

#include "cuda/kernels/launch.cuh"

namespace skysift::cuda::resizing {
namespace {

#include "stages/resize/resize.inl"

constexpr int kWideThreads = 128;

/// The thread's column, row and frame.
__device__ int3 own_place() {
  return make_int3(blockIdx.x * kWideThreads + threadIdx.x, blockIdx.y, blockIdx.z);
}

__global__ void __launch_bounds__(kWideThreads) wide_columns_kernel(OPERATION Resize op) {
  const ResizeAxis& axis = op.vertical;
  const int3 at = own_place();
  if (at.x < op.in.size.width) {
    const std::uint8_t* first = op.in.row(axis.first[at.y], at.z) + at.x;
    const auto weight = [&](int tap) { return axis.weight(at.y, tap); };
    const auto sample = [&](std::ptrdiff_t tap) { return static_cast<float>(first[tap * op.in.pitch]); };
    op.between.row(at.y, at.z)[at.x] = rintf(weighted_sum(axis.taps, weight, sample));
  }
}

__global__ void __launch_bounds__(kWideThreads) wide_rows_kernel(OPERATION Resize op) {
  const ResizeAxis& axis = op.horizontal;
  const int3 at = own_place();
  if (at.x < op.out.size.width) {
    const float* first = op.between.row(at.y, at.z) + axis.first[at.x];
    const auto weight = [&](int tap) { return axis.weight(at.x, tap); };
    const auto sample = [&](int tap) { return first[tap * axis.step]; };
    op.out.row(at.y, at.z)[at.x] = __float2int_rn(weighted_sum(axis.taps, weight, sample));
  }
}

}  // namespace

void launch_wide(const Resize& op, int frames, cudaStream_t stream) {
  Launch{tiles(op.between.size, {kWideThreads, 1}, frames), kWideThreads, stream}(wide_columns_kernel, op);
  Launch{tiles(op.out.size, {kWideThreads, 1}, frames), kWideThreads, stream}(wide_rows_kernel, op);
}

}  // namespace skysift::cuda::resizing
