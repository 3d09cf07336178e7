#include "stages/retarget/coherent/rows_cpu.h"

#include <algorithm>
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/retarget/coherent/rows_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::retarget::HWY_NAMESPACE {

#include "stages/cpu/vectors.inl"

// The compiler vectorises the loops of the first two.

/// Adds to `sums`, which has a row of `width` for each Measure.
void measure_line(const Pixel* line, const Pixel* below, int width, int step, int* sums) {
  const auto add = [&](int x, Pixel right) {
    const PixelSums pixel = measure_pixel(line[x], right, below[x]);
    UNROLL
    for (int i = 0; i < kMeasures; ++i) {
      sums[i * width + x] += pixel[i];
    }
  };
  const int inner = std::max(width - step, 0);
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int x = 0; x < inner; ++x) {
    add(x, line[x + step]);
  }
  for (int x = inner; x < width; ++x) {
    add(x, line[width - 1]);
  }
}

void extend_seams(const Workspace& work, int cell, int columns, const float* HWY_RESTRICT above,
                  float* HWY_RESTRICT totals, std::int8_t* HWY_RESTRICT steps) {
  const int padded = round_up(columns, kCellPadding);
  for (int x = 0; x < padded; ++x) {
    steps[x] = static_cast<std::int8_t>(extend_seam(above + x, work.costs.at(cell + x), totals[x]));
  }
}

/// Gives what `source_edge` does, but walks along the cells where that searches them for each pixel.
void follow_cells(const Grid& grid, const float* edges, int width, float* out) {
  const int columns = grid.columns;
  const Floats step = splat(edges[columns] / static_cast<float>(width));
  int column = 0;
  int left = 0;
  int right = grid.left(1);
  for (int x = 0; x <= width; x += kLanes) {
    const Floats positions = to_floats(hn::Iota(IntTag(), 0) + hn::Set(IntTag(), x)) * step;
    const auto within_cell = [&] {
      const float kept = Max(edges[column + 1] - edges[column], 1e-3F);
      const float scale = static_cast<float>(right - left) / kept;
      return splat(static_cast<float>(left)) +
             hn::Min(positions - splat(edges[column]), splat(kept)) * splat(scale);
    };
    Floats sources = within_cell();
    while (column + 1 < columns) {
      const auto is_further = positions >= splat(edges[column + 1]);
      if (hn::AllFalse(FloatTag(), is_further)) {
        break;
      }
      ++column;
      left = std::exchange(right, grid.left(column + 1));
      sources = hn::IfThenElse(is_further, within_cell(), sources);
    }
    store(sources, out + x);
  }
}

}  // namespace skysift::retarget::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift::retarget {

HWY_EXPORT(measure_line);
HWY_EXPORT(extend_seams);
HWY_EXPORT(follow_cells);

void measure_row(const CoherentSeams& op, int frame, int row) {
  const Grid grid(op.in.size);
  const auto [width, height] = op.in.size;
  const int step = grid.detail_step();
  std::vector<int> columns(kMeasures * width);
  for (int y = grid.top(row); y < grid.top(row + 1); ++y) {
    const Pixel* below = op.in.row(std::min(y + step, height - 1), frame);
    HWY_DYNAMIC_DISPATCH(measure_line)(op.in.row(y, frame), below, width, step, columns.data());
  }
  for (int column = 0, x = 0; column < grid.columns; ++column) {
    PixelSums sums{};
    for (const int end = grid.left(column + 1); x < end; ++x) {
      UNROLL
      for (int i = 0; i < kMeasures; ++i) {
        sums[i] += columns[i * width + x];
      }
    }
    store_cell(grid, column, row, sums, *op.work[frame]);
  }
}

void sweep_row(const Workspace& work, int cell, int columns, const float* above, float* totals,
               std::int8_t* steps) {
  HWY_DYNAMIC_DISPATCH(extend_seams)(work, cell, columns, above, totals, steps);
}

void map_row(const CoherentSeams& op, const Grid& grid, int frame, int row) {
  const float* edges = op.work[frame]->edges + row * (grid.columns + 1);
  HWY_DYNAMIC_DISPATCH(follow_cells)(grid, edges, op.width, op.map.edges.row(row, frame));
}

}  // namespace skysift::retarget
#endif
