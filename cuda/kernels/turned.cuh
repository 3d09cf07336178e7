#pragma once

#include "cuda/kernels/pointwise.cuh"
#include "stages/frame/pictures.h"

// Pointwise operations that read a decoded picture, which may be turned.

namespace skysift::cuda {

inline constexpr int kTurnedThreads = 256;
inline constexpr int kTurnedRows = 64;
/// Of each row of a tile. Bytes need more, to keep enough reads in flight.
template <class Pixel>
inline constexpr int kTurnedRuns = sizeof(Pixel) == 1 ? 32 : 16;

/// A warp's lanes go down the output's columns to compute, since the picture's rows run that way, and along
/// its rows to store. The runs change hands in shared memory. The output must be as wide as a run.
template <Pointwise Op>
__global__ void __launch_bounds__(kTurnedThreads) transposed_kernel(OPERATION Op op) {
  constexpr int kRuns = kTurnedRuns<PixelOf<Op>>;
  constexpr int kLanesDown = kTurnedRows / kRunsPerThread;
  __shared__ Run<PixelOf<Op>> runs[kTurnedRows][kRuns + 1];
  const Size size = op.out.size;
  const int thread = static_cast<int>(threadIdx.x);
  const int frame = static_cast<int>(blockIdx.z);
  const int top = static_cast<int>(blockIdx.y) * kTurnedRows;
  const auto start_of = [&](int run, int y) {
    return (static_cast<int>(blockIdx.x) * kRuns + run) * kRunLength - lead_of(op.out.row(y, frame));
  };
  const auto inside = [&](int start) { return clamp_to(start, 0, size.width - kRunLength); };

#pragma unroll
  for (int first = 0; first < kRuns; first += kTurnedThreads / kLanesDown) {
#pragma unroll
    for (int i = 0; i < kRunsPerThread; ++i) {
      const int run = first + thread / kLanesDown;
      const int row = thread % kLanesDown * kRunsPerThread + i;
      const int y = min(top + row, size.height - 1);
      runs[row][run] = compute_run(op, inside(start_of(run, y)), y, frame);
    }
  }
  __syncthreads();

#pragma unroll
  for (int first = 0; first < kTurnedRows; first += kTurnedThreads / kRuns) {
    const int row = first + thread / kRuns;
    const int y = top + row;
    if (const int start = start_of(thread % kRuns, y); y < size.height && start < size.width) {
      store_run(runs[row][thread % kRuns], op.out.row(y, frame) + inside(start));
    }
  }
}

/// Launches an operation whose pixels follow those of `plane`.
template <Pointwise Op>
void launch_over_plane(const Op& op, const UprightPlane& plane, int frames, cudaStream_t stream) {
  if (plane.is_transposed && op.out.size.width >= kRunLength) {
    const Size tile{kTurnedRuns<PixelOf<Op>> * kRunLength, kTurnedRows};
    Launch{tiles_of_runs(op.out, tile, frames), kTurnedThreads, stream}(transposed_kernel<Op>, op);
  } else {
    launch_in_runs</*kIsStaggered=*/true>(op, frames, stream);
  }
}

}  // namespace skysift::cuda
