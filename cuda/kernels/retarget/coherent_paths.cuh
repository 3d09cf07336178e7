#pragma once

#include <cstdint>

#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/retarget/shift_of.cuh"
#include "stages/retarget/coherent/cells.h"

namespace skysift::retarget {

/// The GPU's `Paths` of team.inl.
///
/// A warp takes a band of columns through a strip of rows, with a lane for each. Bands overlap by the strip's
/// height on both sides, so they need nothing of each other within it. A seam's steps through the strip go
/// along with it from lane to lane, so it is traced a strip at a time.
class StripPaths {
 public:
  static constexpr int kStripRows = 8;
  static constexpr int kOwnColumns = cuda::kWarp - 2 * kStripRows;
  static constexpr int kLeastThreads = divide_up(kMaxGridSide, kOwnColumns) * cuda::kWarp;

  __device__ void sweep(const Grid& grid, const Workspace& work, float* totals) {
    const int first_own = static_cast<int>(threadIdx.x / cuda::kWarp) * kOwnColumns;
    const int x = first_own + static_cast<int>(threadIdx.x % cuda::kWarp) - kStripRows;
    const int nearest = clamp_to(x, 0, grid.columns - 1);
    const float wall = x == nearest ? 0 : INFINITY;
    const bool has_band = first_own < grid.columns;
    const bool is_own = x == nearest && x >= first_own && x < first_own + kOwnColumns;

    float total = wall;
    Strip coming = has_band ? fetch(grid, work, nearest, 0) : Strip{};
    for (int strip = 0; strip * kStripRows < grid.rows; ++strip) {
      if (has_band) {
        const Strip costs = coming;
        coming = fetch(grid, work, nearest, strip + 1);
        const unsigned steps = descend(costs, wall, grid.rows - strip * kStripRows, total);
        if (is_own) {
          steps_[strip * grid.columns + x] = static_cast<std::uint16_t>(steps);
          handed_on_[strip % 2][x] = total;
        }
      }
      __syncthreads();
      total = handed_on_[strip % 2][nearest] + wall;
    }
    if (is_own) {
      totals[x] = total;
    }
  }

  __device__ int trace(const Grid& grid, int end) {
    int x = end;
    for (int row = (grid.rows - 1) / kStripRows * grid.columns; row >= 0; row -= grid.columns) {
      bottoms_[row + end] = static_cast<std::uint8_t>(x);
      x += shift_of<unsigned>(steps_[row + x]);
    }
    return x;
  }

  [[nodiscard]] __device__ int column_at(const Grid& grid, int end, int y) const {
    const int row = y / kStripRows * grid.columns;
    const int x = bottoms_[row + end];
    return x + shift_of<unsigned>(steps_[row + x] >> (2 * (y % kStripRows + 1)));
  }

 private:
  struct Strip {
    CellCosts rows[kStripRows];
  };

  /// All are asked for at once, a strip ahead: a wait for one load is also a wait for those that followed it.
  __device__ static Strip fetch(const Grid& grid, const Workspace& work, int x, int strip) {
    const int last = (grid.rows - 1) * grid.columns + x;
    Strip costs;
    UNROLL
    for (int i = 0; i < kStripRows; ++i) {
      costs.rows[i] = work.costs.at(min((strip * kStripRows + i) * grid.columns + x, last));
    }
    return costs;
  }

  /// Takes the lane's total through a strip, or its first `rows`. Returns its seam's steps, the first row's
  /// lowest.
  __device__ static unsigned descend(const Strip& strip, float wall, int rows, float& total) {
    const int lane = static_cast<int>(threadIdx.x % cuda::kWarp);
    unsigned steps = 0;
    UNROLL
    for (int i = 0; i < kStripRows; ++i) {
      const float above[] = {__shfl_up_sync(cuda::kAllLanes, total, 1), total,
                             __shfl_down_sync(cuda::kAllLanes, total, 1)};
      CellCosts costs = strip.rows[i];
      costs.price += wall;
      // A branch would keep the rows from overlapping.
      float extended = 0;
      const int shift = extend_seam(above + 1, costs, extended) * (i < rows ? 1 : 0);
      total = i < rows ? extended : total;
      const unsigned step = shift < 0 ? kUpLeft : (shift > 0 ? kUpRight : kUp);
      steps = __shfl_sync(cuda::kAllLanes, steps, lane + shift) | step << (2 * i);
    }
    return steps;
  }

  static_assert(kUp == 0 && kUpLeft == 1 && kUpRight == 2, "as `shift_of` reads them");

  static constexpr int kMostEntries = kMaxCells / kStripRows + kMaxGridSide;

  // These two have a row for each strip.
  std::uint16_t steps_[kMostEntries];   ///< Of the cheapest seam to each cell of its last row.
  std::uint8_t bottoms_[kMostEntries];  ///< Where in that row the seam to each end runs, once it is traced.
  float handed_on_[2][kMaxGridSide];
};

}  // namespace skysift::retarget
