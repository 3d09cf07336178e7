#pragma once

#include <algorithm>

#include "cuda/kernels/chained_launch.cuh"
#include "cuda/kernels/flow/site.cuh"

// Relax on the GPU. A block keeps a tile and its apron in registers through all sweeps. A warp spans the
// tile's width, and each thread has two columns of a few rows, so only a warp's outer rows are shared.

namespace skysift::optical_flow::gpu {

inline constexpr int kThreadRows = 4;
inline constexpr int kRelaxWarps = 16;
inline constexpr Size kRelaxTile{2 * cuda::kWarp - 2 * kHalfSweeps,
                                 kRelaxWarps* kThreadRows - 2 * kHalfSweeps};
static_assert(kThreadRows % 2 == 0 && kHalfSweeps % 2 == 0,
              "A pixel's colour follows from its place in a thread");

/// A thread's pixels, by row and column.
struct Patch {
  Tensor inverse[kThreadRows][2];
  Offset alone[kThreadRows][2];
  float across[kThreadRows][3];    ///< The links left of, between and right of the columns.
  float down[kThreadRows + 1][2];  ///< The links above each row, and below the last.
  Offset change[kThreadRows][2];
};

/// Pixels outside the level get zeros, and so never change. `x` is even.
__device__ __forceinline__ void load_patch(const Relax& step, const float* scratch, int x, int top,
                                           Patch& patch) {
  const Size size = step.grid.size;
  const auto load = [&](Plane plane, int y) {
    float2 pair{0, 0};
    if (x >= 0 && x < size.width && y >= 0 && y < size.height) {
      pair =
          *reinterpret_cast<const float2*>(cuda::opaque(scratch + plane.origin) + (y * step.grid.pitch + x));
    }
    return Pair{pair.x, x + 1 < size.width ? pair.y : 0};
  };
  const Equations& equations = step.equations;
#pragma unroll
  for (int row = 0; row <= kThreadRows; ++row) {
    const Pair links = load(equations.down_link, top + row - 1);
    patch.down[row][0] = links.even;
    patch.down[row][1] = links.odd;
  }
#pragma unroll
  for (int row = 0; row < kThreadRows; ++row) {
    const Pair uu = load(equations.uu, top + row);
    const Pair uv = load(equations.uv, top + row);
    const Pair vv = load(equations.vv, top + row);
    const Pair u = load(equations.alone.u, top + row);
    const Pair v = load(equations.alone.v, top + row);
    const Pair links = load(equations.right_link, top + row);
    patch.inverse[row][0] = {uu.even, uv.even, vv.even};
    patch.inverse[row][1] = {uu.odd, uv.odd, vv.odd};
    patch.alone[row][0] = {u.even, v.even};
    patch.alone[row][1] = {u.odd, v.odd};
    patch.across[row][1] = links.even;
    patch.across[row][2] = links.odd;
    patch.change[row][0] = patch.change[row][1] = no_offset();
  }
#pragma unroll
  for (auto& links : patch.across) {
    links[0] = __shfl_up_sync(cuda::kAllLanes, links[2], 1);
  }
}

/// Updates the pixels of one colour. `above` and `below` are the neighbours of those in the outer rows.
/// The outermost lanes get rubbish from their shuffles, which does not cross the apron in time.
template <int kColour>
__device__ __forceinline__ void sweep_patch(Patch& patch, Offset above, Offset below) {
#pragma unroll
  for (int row = 0; row < kThreadRows; ++row) {
    const int column = (row + kColour) % 2;
    const Offset beside = patch.change[row][1 - column];
    const int lane = static_cast<int>(threadIdx.x) + 2 * column - 1;
    const Offset outside{__shfl_sync(cuda::kAllLanes, beside.u, lane),
                         __shfl_sync(cuda::kAllLanes, beside.v, lane)};
    patch.change[row][column] =
        relaxed(patch.change[row][column], patch.inverse[row][column], patch.alone[row][column],
                {patch.across[row][column], patch.across[row][column + 1], patch.down[row][column],
                 patch.down[row + 1][column]},
                {column == 0 ? outside : beside, column == 0 ? beside : outside,
                 row == 0 ? above : patch.change[std::max(row - 1, 0)][column],
                 row == kThreadRows - 1 ? below : patch.change[std::min(row + 1, kThreadRows - 1)][column]});
  }
}

/// What each warp last wrote of each colour in its outer rows. The first and last entries stay 0.
struct Seams {
  Offset top[2][kRelaxWarps + 2][cuda::kWarp];
  Offset bottom[2][kRelaxWarps + 2][cuda::kWarp];
};

template <int kColour>
__device__ __forceinline__ void half_sweep(Patch& patch, Seams& seams) {
  const unsigned lane = threadIdx.x;
  const unsigned warp = threadIdx.y + 1;
  __syncthreads();
  sweep_patch<kColour>(patch, seams.bottom[1 - kColour][warp - 1][lane],
                       seams.top[1 - kColour][warp + 1][lane]);
  seams.top[kColour][warp][lane] = patch.change[0][kColour];
  seams.bottom[kColour][warp][lane] = patch.change[kThreadRows - 1][1 - kColour];
}

__global__ void __launch_bounds__(cuda::kWarp* kRelaxWarps)
    relax_kernel(OPERATION Relax step, Strided<float> all) {
  __shared__ Seams seams;
  float* scratch = all[static_cast<int>(blockIdx.z)];
  const int column = 2 * static_cast<int>(threadIdx.x) - kHalfSweeps;  // In the tile.
  const int first_row = kThreadRows * static_cast<int>(threadIdx.y) - kHalfSweeps;
  const int x = static_cast<int>(blockIdx.x) * kRelaxTile.width + column;
  const int top = static_cast<int>(blockIdx.y) * kRelaxTile.height + first_row;

  cuda::await_previous_kernel();
  Patch patch;
  load_patch(step, scratch, x, top, patch);
  for (unsigned warp = threadIdx.y; warp < kRelaxWarps + 2; warp += kRelaxWarps) {
    for (int colour = 0; colour < 2; ++colour) {
      seams.top[colour][warp][threadIdx.x] = seams.bottom[colour][warp][threadIdx.x] = no_offset();
    }
  }
  for (int sweep = 0; sweep < kHalfSweeps; sweep += 2) {
    half_sweep<0>(patch, seams);
    half_sweep<1>(patch, seams);
  }

  static_assert(kHalfSweeps % kThreadRows == 0, "A thread is all in the tile, or all in the apron");
  if (column < 0 || column >= kRelaxTile.width || first_row < 0 || first_row >= kRelaxTile.height ||
      x >= step.grid.size.width) {
    return;
  }
  // All loads come before the stores, which they could not pass. The odd pixel may be in the margin.
  const auto pair_at = [&](Plane plane, int row) {
    return reinterpret_cast<float2*>(cuda::opaque(scratch + plane.origin) +
                                     ((top + row) * step.grid.pitch + x));
  };
  float2 u[kThreadRows];
  float2 v[kThreadRows];
#pragma unroll
  for (int row = 0; row < kThreadRows; ++row) {
    if (top + row < step.grid.size.height) {
      u[row] = *pair_at(step.field.u, row);
      v[row] = *pair_at(step.field.v, row);
    }
  }
#pragma unroll
  for (int row = 0; row < kThreadRows; ++row) {
    if (top + row < step.grid.size.height) {
      const Offset(&change)[2] = patch.change[row];
      *pair_at(step.field.u, row) = {changed(u[row].x, change[0].u), changed(u[row].y, change[1].u)};
      *pair_at(step.field.v, row) = {changed(v[row].x, change[0].v), changed(v[row].y, change[1].v)};
    }
  }
}

}  // namespace skysift::optical_flow::gpu
