#pragma once

#include "cuda/kernels/launch.cuh"
#include "stages/stereo/job.h"

namespace skysift::stereo {

inline constexpr Size kVisitTile{256, 4};

template <class Visit>
__global__ void visit_pixels(Size size, OPERATION Visit visit) {
  const int x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int top = static_cast<int>(blockIdx.y) * kVisitTile.height;
  const int frame = static_cast<int>(blockIdx.z);
  if (x >= size.width) {
    return;
  }
  decltype(visit.load(x, top, frame)) loaded[kVisitTile.height];
#pragma unroll
  for (int row = 0; row < kVisitTile.height; ++row) {
    loaded[row] = visit.load(x, min(top + row, size.height - 1), frame);
  }
#pragma unroll
  for (int row = 0; row < kVisitTile.height; ++row) {
    if (top + row < size.height) {
      visit(loaded[row], x, top + row, frame);
    }
  }
}

/// Calls `visit(visit.load(x, y, frame), x, y, frame)` for each pixel. It suits work that is mostly done with
/// that one load, and now and then follows a chain of more.
template <class Visit>
void for_each_pixel(Size size, int frames, cudaStream_t stream, const Visit& visit) {
  cuda::Launch{cuda::tiles(size, kVisitTile, frames), kVisitTile.width, stream}(visit_pixels<Visit>, size,
                                                                                visit);
}

/// Sums the paths, and writes `winners` and `claims`.
void find_winners_on_gpu(const Job& job, int frames, cudaStream_t stream);

/// Makes the small regions of `filtered` invalid.
void remove_speckles_on_gpu(const Job& job, int frames, cudaStream_t stream);

}  // namespace skysift::stereo
