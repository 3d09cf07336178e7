#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cmath>
#include <cstdlib>

#include "stages/cpu/parallel.h"
#include "stages/retarget/coherent/rows_cpu.h"

namespace skysift {
namespace retarget {
namespace {

#define TEAM inline

template <class Work>
void together(int count, const Work& work) {
  for (int index = 0; index < count; ++index) {
    work(index);
  }
}

template <class Work>
void each_cell(Size size, const Work& work) {
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      work(x, y, y * size.width + x);
    }
  }
}

int increment(int& counter) {
  return counter++;
}

void lower(int& least, int value) {
  least = std::min(least, value);
}

class Paths {
 public:
  void sweep(const Grid& grid, const Workspace& work, float* totals) {
    constexpr int kMargin = 16;
    alignas(64) float rows[2][kMaxGridSide + 2 * kMargin] = {};
    float* above = rows[0] + kMargin;
    float* below = rows[1] + kMargin;
    for (int cell = 0; cell < grid.columns * grid.rows; cell += grid.columns) {
      above[-1] = INFINITY;
      above[grid.columns] = INFINITY;
      sweep_row(work, cell, grid.columns, above, below, steps_ + cell);
      std::swap(above, below);
    }
    std::copy_n(above, grid.columns, totals);
  }

  int trace(const Grid& grid, int end) {
    int x = end;
    for (int row = (grid.rows - 1) * grid.columns; row >= 0; row -= grid.columns) {
      columns_[row + end] = static_cast<std::uint8_t>(x);
      x += steps_[row + x];
    }
    return x;
  }

  [[nodiscard]] int column_at(const Grid& grid, int end, int y) const {
    return columns_[y * grid.columns + end];
  }

 private:
  std::int8_t steps_[kMaxCells + kCellPadding];  ///< Of the cheapest seam that ends at each cell.
  std::uint8_t columns_[kMaxCells];              ///< Where in each row the seam to each end runs.
};

#include "stages/retarget/coherent/team.inl"

void find_seams(const CoherentSeams& op, int frames) {
  const Grid grid(op.in.size);
  for_each_item(frames, grid.rows, 1, [&](int frame, int row) { measure_row(op, frame, row); });
  for_each_item(frames, 1, 1, [&](int frame, int /*item*/) { fill_coarse_grid(grid, *op.work[frame]); });
  for_each_item(frames, 2, 1, [&](int frame, int item) {
    if (item == 0) {
      CameraShared shared;
      find_camera(grid, op.before[frame], *op.work[frame], shared);
    } else {
      EnergyShared shared;
      compute_energy(grid, *op.work[frame], shared);
    }
  });
  for_each_item(frames, 1, 1, [&](int leader, int /*item*/) {
    SettleShared shared;
    settle_frames(op, leader, frames, shared);
  });
  for_each_item(frames, grid.rows, 1, [&](int frame, int row) {
    place_cells(grid, op.width, row, *op.work[frame]);
    map_row(op, grid, frame, row);
  });
}

}  // namespace
}  // namespace retarget

void run_on_cpu(const retarget::CoherentSeams& op, int frames) {
  retarget::find_seams(op, frames);
}

}  // namespace skysift
