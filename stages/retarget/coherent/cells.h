#pragma once

#include <algorithm>
#include <array>

#include "stages/retarget/retarget.h"

// Coherent seams run through a grid of small cells. A seam takes a pixel or two from each cell on its way, or
// adds them, and so makes that cell dearer for the next. What a cell has lost or gained is its "strain".
//
// For each frame:
//   1. The cells are measured (this file), and get their energy (energy.inl).
//   2. The camera's motion since the frame before is found, or a cut (camera.inl).
//   3. Seams are laid, for less where that frame had them (seams.inl), and smoothed (smooth.inl).
//   4. That frame's strain moves towards theirs, as fast as it is worth (settle.inl).
//   5. The strain becomes a SourceMap (this file).

namespace skysift::retarget {

inline constexpr int kMaxGridSide = 256;
inline constexpr int kMaxCells = 40960;
/// The coarse grid, on which the search for motion starts, has a cell for so many in each direction.
inline constexpr int kCoarseStep = 4;
inline constexpr int kMaxCoarseCells = kMaxCells / 8;
/// The CPU works on rows of cells in multiples of this.
inline constexpr int kCellPadding = 64;

struct Grid {
  Size image;
  int side;  ///< Of a cell, in pixels. Some are larger, so that they cover the image.
  int columns;
  int rows;

  HOST_DEVICE explicit Grid(Size size) : image(size) {
    constexpr int kLeastSide = 4;
    side = std::max(divide_up(std::max(size.width, size.height), kMaxGridSide), int{kLeastSide});
    while ((size.width / side) * (size.height / side) > kMaxCells) {
      ++side;
    }
    columns = std::max(size.width / side, 1);
    rows = std::max(size.height / side, 1);
  }

  [[nodiscard]] HOST_DEVICE Size size() const { return {columns, rows}; }
  [[nodiscard]] HOST_DEVICE Size coarse() const {
    return {divide_up(columns, kCoarseStep), divide_up(rows, kCoarseStep)};
  }
  [[nodiscard]] HOST_DEVICE int left(int column) const { return column * image.width / columns; }
  [[nodiscard]] HOST_DEVICE int top(int row) const { return row * image.height / rows; }
  /// Detail is the difference between pixels this far apart, so that it does not fade as resolution grows.
  [[nodiscard]] HOST_DEVICE int detail_step() const { return (side / 4) | 1; }
};

/// One value for each cell. Beyond its edges, the edges repeat.
struct Plane {
  const float* values;
  Size size;

  [[nodiscard]] HOST_DEVICE float at(int x, int y) const {
    return values[clamp_to(y, 0, size.height - 1) * size.width + clamp_to(x, 0, size.width - 1)];
  }

  [[nodiscard]] HOST_DEVICE float between(float x, float y) const {
    const Between across(x, size.width);
    const Between down(y, size.height);
    const float* above = values + down.low * size.width;
    const float* below = values + down.high * size.width;
    return down.mix(across.mix(above[across.low], above[across.high]),
                    across.mix(below[across.low], below[across.high]));
  }
};

/// What a frame leaves for the next.
struct Memory {
  float gray[kMaxCells];
  float coarse_gray[kMaxCoarseCells];
  float coarse_detail[kMaxCoarseCells];
  float strain[kMaxCells];  ///< In pixels. Each row has the same sum.
  float pace;               ///< The share of the way to the new seams that the strain went.
};

/// How the picture has moved since the frame before.
struct Camera {
  /// From a cell back to where it was then, in cells: x and then y, each as weights of 1, u and v. Those are
  /// the cell's position from the centre, in halves of the longer side.
  float affine[6];
  float speed;  ///< The most cells that any part has moved.
  bool is_cut;  ///< There is no frame before, or it shows another scene.
};

/// A seam's step from a cell to the row above.
enum Step : int { kUp, kUpLeft, kUpRight, kSteps };

struct alignas(16) CellCosts {
  float energy[kSteps];  ///< What a step costs before any strain.
  float price;           ///< What the next seam pays for each unit of energy.
};

/// The costs of all cells. The GPU wants a cell's in one load, and the CPU's vectors want a plane of each.
class CostTable {
 public:
#ifdef __CUDA_ARCH__
  [[nodiscard]] HOST_DEVICE CellCosts at(int cell) const {
    return cells_[cell];
  }
  HOST_DEVICE float& energy(int cell, Step step) {
    return cells_[cell].energy[step];
  }
  HOST_DEVICE float& price(int cell) {
    return cells_[cell].price;
  }
#else
  [[nodiscard]] HOST_DEVICE CellCosts at(int cell) const {
    return {{planes_[kUp][cell], planes_[kUpLeft][cell], planes_[kUpRight][cell]}, planes_[kSteps][cell]};
  }
  HOST_DEVICE float& energy(int cell, Step step) {
    return planes_[step][cell];
  }
  HOST_DEVICE float& price(int cell) {
    return planes_[kSteps][cell];
  }
#endif

 private:
  union {
    CellCosts cells_[kMaxCells];
    float planes_[kSteps + 1][kMaxCells + kCellPadding];
  };
};

/// One frame's scratch memory.
struct Workspace {
  Memory memory;
  Camera camera;
  float detail[kMaxCells];         ///< The mean difference between nearby pixels, in levels.
  float masked[kMaxCells];         ///< 1 if any of its pixels is protected, or else 0.
  std::uint16_t color[kMaxCells];  ///< See `color_bin`.
  float importance[kMaxCells];
  CostTable costs;
  float carried[kMaxCells];               ///< The strain of the frame before, moved with the picture.
  float taken[kMaxCells];                 ///< The strain of this frame's seams.
  float wanted[kMaxCells];                ///< The same, smoothed.
  float edges[kMaxCells + kMaxGridSide];  ///< (rows, columns + 1): where each cell begins in the output.
};

/// Colours are counted in bins of brightness, red minus green, and blue minus green.
inline constexpr int kBrightnessBins = 8;
inline constexpr int kHueBins = 16;
inline constexpr int kColorBins = kBrightnessBins * kHueBins * kHueBins;

HOST_DEVICE int color_bin(int brightness, int red, int blue) {
  return (brightness * kHueBins + red) * kHueBins + blue;
}

/// What is summed over the pixels of a cell.
enum Measure : int { kRed, kGreen, kBlue, kDetail, kMasked, kMeasures };
using PixelSums = std::array<int, kMeasures>;

HOST_DEVICE int color_distance(Pixel a, Pixel b) {
  const auto distance = [&](int index) {
    const int difference = byte_of(a, index) - byte_of(b, index);
    return difference < 0 ? -difference : difference;
  };
  return distance(0) + distance(1) + distance(2);
}

/// `right` and `below` are Grid::detail_step away, or at the image's edge.
HOST_DEVICE PixelSums measure_pixel(Pixel pixel, Pixel right, Pixel below) {
  return {byte_of(pixel, 0), byte_of(pixel, 1), byte_of(pixel, 2),
          color_distance(pixel, right) + color_distance(pixel, below),
          byte_of(pixel, kMaskByte) / kLeastProtected};
}

HOST_DEVICE void store_cell(const Grid& grid, int column, int row, PixelSums sums, Workspace& work) {
  const int cell = row * grid.columns + column;
  const int pixels = (grid.left(column + 1) - grid.left(column)) * (grid.top(row + 1) - grid.top(row));
  const auto mean = [&](int sum) { return static_cast<float>(sum) / static_cast<float>(pixels); };
  const auto hue = [&](int sum) {
    return clamp_to(static_cast<int>(mean(sum - sums[kGreen]) / 16 + 8.5F), 0, kHueBins - 1);
  };
  const float gray = mean(sums[kRed] + 2 * sums[kGreen] + sums[kBlue]) / 4;
  work.memory.gray[cell] = gray;
  work.detail[cell] = mean(sums[kDetail]) / 6;
  work.masked[cell] = sums[kMasked] > 0 ? 1 : 0;
  work.color[cell] =
      color_bin(static_cast<int>(gray) * kBrightnessBins / 256, hue(sums[kRed]), hue(sums[kBlue]));
}

/// Extends the cheapest of three seams to a cell, and returns how its column changes on the way up.
/// `above` points at the total of the cell above.
HOST_DEVICE int extend_seam(const float* above, const CellCosts& costs, float& total) {
  const float straight = above[0] + costs.price * costs.energy[kUp];
  const float left = above[-1] + costs.price * costs.energy[kUpLeft];
  const float right = above[1] + costs.price * costs.energy[kUpRight];
  const float aside = Min(left, right);
  const int side = left <= right ? -1 : 1;
  total = Min(straight, aside);
  return straight <= aside ? 0 : side;
}

/// An entry of the SourceMap: where in the input the output's pixel `x` begins.
HOST_DEVICE float source_edge(const Grid& grid, const Workspace& work, int width, int x, int row) {
  const float* edges = work.edges + row * (grid.columns + 1);
  const float position = static_cast<float>(x) * (edges[grid.columns] / static_cast<float>(width));
  int column = 0;
  for (int step = kMaxGridSide / 2; step > 0; step /= 2) {
    column += column + step < grid.columns && edges[column + step] <= position ? step : 0;
  }
  const int left = grid.left(column);
  const float kept = Max(edges[column + 1] - edges[column], 1e-3F);
  const float scale = static_cast<float>(grid.left(column + 1) - left) / kept;
  return static_cast<float>(left) + Min(position - edges[column], kept) * scale;
}

}  // namespace skysift::retarget
