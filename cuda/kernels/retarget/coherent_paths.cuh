#pragma once

#include <array>
#include <cstdint>

#include "cuda/kernels/launch.cuh"
#include "stages/retarget/coherent/cells.h"

namespace skysift::retarget {

/// The GPU's `Paths` of team.inl.
///
/// A warp takes a band of columns through a strip of rows, with a lane for each. Bands overlap by the strip's
/// height on both sides, so they need nothing of each other within it. A seam's steps through the strip go
/// along with it from lane to lane, so it is traced a strip at a time. The first strip starts above the grid,
/// where steps cost nothing.
class StripPaths {
 public:
  static constexpr int kStripRows = 8;
  static constexpr int kOwnColumns = cuda::kWarp - 2 * kStripRows;
  static constexpr int kLeastThreads = divide_up(kMaxGridSide, kOwnColumns) * cuda::kWarp;

  __device__ void sweep(const Grid& grid, const Workspace& work, float* totals) {
    const int strips = divide_up(grid.rows, kStripRows);
    const int first_own = static_cast<int>(threadIdx.x / cuda::kWarp) * kOwnColumns;
    if (first_own >= grid.columns) {
      for (int strip = 0; strip < strips; ++strip) {
        meet();
      }
      return;
    }
    const int x = first_own + static_cast<int>(threadIdx.x % cuda::kWarp) - kStripRows;
    const int nearest = clamp_to(x, 0, grid.columns - 1);
    const float wall = x == nearest ? 0 : INFINITY;
    const bool is_own = x == nearest && x >= first_own && x < first_own + kOwnColumns;

    float total = wall;
    Strip coming = fetch_first(grid, work, nearest);
#pragma unroll 2  // Two sets of registers then take turns, and nothing is copied.
    for (int strip = 0; strip < strips; ++strip) {
      const Strip costs = coming;
      coming = fetch(grid, work, nearest, strip + 1);
      const int steps = descend(costs, wall, total);
      if (is_own) {
        steps_[strip * grid.columns + x] = static_cast<std::uint16_t>(steps);
        handed_on_[strip % 2][x] = total;
      }
      meet();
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
      x += shift_up_through(steps_[row + x], 0);
    }
    return x;
  }

  [[nodiscard]] __device__ int column_at(const Grid& grid, int end, int y) const {
    const int place = rows_above(grid) + y;
    const int row = place / kStripRows * grid.columns;
    const int x = bottoms_[row + end];
    return x + shift_up_through(steps_[row + x], place % kStripRows + 1);
  }

 private:
  using Strip = std::array<CellCosts, kStripRows>;

  /// A seam's steps through a strip have two bits each, the first row's lowest: 0 is left, 1 up and 2 right.
  static constexpr int kAllUp = 0x5555;

  /// How far to the right the steps lead, from the strip's last row through its row `first`.
  __device__ static int shift_up_through(unsigned steps, int first) {
    const unsigned taken = steps >> (2 * first);
    return __popc(taken) + __popc(taken & ~kAllUp) - (kStripRows - first);
  }

  /// Unlike __syncthreads, warps may come to it at different places in the code.
  __device__ static void meet() {
    __barrier_sync(0);
  }

  __device__ static int rows_above(const Grid& grid) {
    return round_up(grid.rows, kStripRows) - grid.rows;
  }

  __device__ static Strip fetch_first(const Grid& grid, const Workspace& work, int x) {
    Strip strip;
    UNROLL
    for (int i = 0; i < kStripRows; ++i) {
      const int y = i - rows_above(grid);
      // An energy of 0, at a wall's infinite price, would give no number.
      strip[i] = y < 0 ? CellCosts{{1, 1, 1}, 0} : work.costs.at(y * grid.columns + x);
    }
    return strip;
  }

  /// All are asked for at once, a strip ahead: a wait for one load is also a wait for those that followed it.
  /// Past the last strip, it gives the table's first rows, which any grid has room for and nobody uses.
  __device__ static Strip fetch(const Grid& grid, const Workspace& work, int x, int strip) {
    const int top = strip * kStripRows < grid.rows ? strip * kStripRows - rows_above(grid) : 0;
    Strip costs;
    UNROLL
    for (int i = 0; i < kStripRows; ++i) {
      costs[i] = work.costs.at((top + i) * grid.columns + x);
    }
    return costs;
  }

  /// Takes the lane's total through a strip, and returns its seam's steps. A source's frames wait for each
  /// other here, with a single warp to a scheduler, so every instruction counts.
  __device__ static int descend(const Strip& strip, float wall, float& total) {
    const int lane = static_cast<int>(threadIdx.x % cuda::kWarp);
    int steps = kAllUp;
    UNROLL
    for (int i = 0; i < kStripRows; ++i) {
      const float above[] = {__shfl_up_sync(cuda::kAllLanes, total, 1), total,
                             __shfl_down_sync(cuda::kAllLanes, total, 1)};
      CellCosts costs = strip[i];
      costs.price += wall;
      const int shift = extend_seam(above + 1, costs, total);
      steps = __shfl_sync(cuda::kAllLanes, steps, lane + shift) + shift * (1 << (2 * i));
    }
    return steps;
  }

  static constexpr int kMostEntries = kMaxCells / kStripRows + kMaxGridSide;

  // These two have a row for each strip.
  std::uint16_t steps_[kMostEntries];   ///< Of the cheapest seam to each cell of its last row.
  std::uint8_t bottoms_[kMostEntries];  ///< Where in that row the seam to each end runs, once it is traced.
  float handed_on_[2][kMaxGridSide];
};

}  // namespace skysift::retarget
