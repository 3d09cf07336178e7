#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <climits>

#include "cuda/kernels/launch.cuh"
#include "stages/common/lanes.h"
#include "stages/fields/invert.h"
#include "stages/fields/invert_scratch.h"

// Guesses which part of the input lands on a tile of the output. A whole warp makes each guess.

namespace skysift::cuda::inversion {

inline constexpr int kTileWidth = InvertScratch::kTile.width;
inline constexpr int kTileHeight = InvertScratch::kTile.height;
inline constexpr int kTilePixels = kTileWidth * kTileHeight;

/// The pixels from `left` and `top` up to, but not including, `right` and `bottom`.
struct alignas(16) Window {
  int left, top, right, bottom;

  [[nodiscard]] __device__ int width() const { return right - left; }
  [[nodiscard]] __device__ int height() const { return bottom - top; }
  [[nodiscard]] __device__ bool is_empty() const { return left >= right || top >= bottom; }

  [[nodiscard]] __device__ Window moved(PixelPoint step) const {
    return {left + step.x, top + step.y, right + step.x, bottom + step.y};
  }
  [[nodiscard]] __device__ Window grown(int across, int down) const {
    return {left - across, top - down, right + across, bottom + down};
  }
  [[nodiscard]] __device__ Window within(Window other) const {
    return {max(left, other.left), max(top, other.top), min(right, other.right), min(bottom, other.bottom)};
  }
  [[nodiscard]] __device__ Window joined(Window other) const {
    return {min(left, other.left), min(top, other.top), max(right, other.right), max(bottom, other.bottom)};
  }

  /// Joined with any window, it gives that window.
  __device__ static Window none() { return {INT_MAX / 2, INT_MAX / 2, INT_MIN / 2, INT_MIN / 2}; }
};

__device__ inline FieldVector vector_at(const InvertField& op, int frame, PixelPoint place) {
  return op.in.pixels[frame][static_cast<unsigned>(place.y * op.in.pitch + place.x)];
}

class WindowGuess {
 public:
  __device__ WindowGuess(const InvertField& op, int frame, PixelPoint corner)
      : op_(op), frame_(frame), corner_(corner), lane_(static_cast<int>(threadIdx.x)) {}

  /// Lies within the input, and is all zeros if the field gives no useful hint.
  [[nodiscard]] __device__ Window window() const {
    const Window found = sources_in(traced_back().grown(kReach, kReach).within(input())).within(input());
    if (found.is_empty()) {
      return {};
    }
    const Window wide = out_to_the_edges(found);
    return is_small(wide) ? wide : is_small(found) ? found : Window{};
  }

 private:
  /// Things that move up to so many pixels further than their surroundings are found.
  static constexpr int kReach = 16;
  static constexpr int kSamplesASide = 16;
  static constexpr int kMaxPixels = 4 * kTilePixels;

  [[nodiscard]] __device__ static bool is_small(Window window) {
    return window.width() * window.height() <= kMaxPixels;
  }

  [[nodiscard]] __device__ static Window joined_over_the_warp(Window own) {
    namespace cg = cooperative_groups;
    const auto warp = cg::tiled_partition<kWarp>(cg::this_thread_block());
    const auto least = [&](int value) { return cg::reduce(warp, value, cg::less<int>()); };
    const auto most = [&](int value) { return cg::reduce(warp, value, cg::greater<int>()); };
    return {least(own.left), least(own.top), most(own.right), most(own.bottom)};
  }

  [[nodiscard]] __device__ Window input() const { return {0, 0, op_.in.size.width, op_.in.size.height}; }

  /// With a pixel to spare for rounding.
  [[nodiscard]] __device__ Window tile() const {
    return Window{0, 0, kTileWidth, kTileHeight}.moved(corner_).grown(1, 1);
  }

  /// Sets `step` to lead from where `vector` lands back to its source. False for an invalid or huge one.
  __device__ bool find_step_back(FieldVector vector, PixelPoint& step) const {
    const bool is_usable = (Abs(vector.x) < 0x1p24F) & (Abs(vector.y) < 0x1p24F);
    if (is_usable) {
      step = op_.out_origin - op_.in_origin - PixelPoint{__float2int_rn(vector.x), __float2int_rn(vector.y)};
    }
    return is_usable;
  }

  /// A rough window: each lane follows one of a grid of the tile's pixels back, in two tries.
  [[nodiscard]] __device__ Window traced_back() const {
    PixelPoint step = op_.out_origin - op_.in_origin;
    const auto improve_step = [&](PixelPoint in_tile) {
      const PixelPoint source = corner_ + in_tile + step;
      const PixelPoint nearest{clamp_to(source.x, 0, op_.in.size.width - 1),
                               clamp_to(source.y, 0, op_.in.size.height - 1)};
      return find_step_back(vector_at(op_, frame_, nearest), step);
    };
    // The first try may be far off, so the lanes share the tile's corners and read little.
    improve_step({lane_ % 2 * kTileWidth, lane_ / 16 * kTileHeight});
    const bool is_found = improve_step({lane_ % 4 * (kTileWidth - 1) / 3, lane_ / 4 * (kTileHeight - 1) / 7});
    return joined_over_the_warp(is_found ? tile().moved(step) : Window::none());
  }

  /// What lands on the tile from around `search`, if a grid of its vectors stands for those between them.
  /// Unlike tracing back, this finds both of two things that land on one place.
  [[nodiscard]] __device__ Window sources_in(Window search) const {
    if (search.is_empty()) {
      return Window::none();
    }
    constexpr int kGaps = kSamplesASide - 1;
    constexpr int kRows = kSamplesASide * kSamplesASide / kWarp;
    const Size span{search.width() - 1, search.height() - 1};
    const auto sample = [&](int row) {
      return PixelPoint{search.left + lane_ % kSamplesASide * span.width / kGaps,
                        search.top + (lane_ / kSamplesASide * kRows + row) * span.height / kGaps};
    };
    FieldVector vectors[kRows];
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      vectors[row] = vector_at(op_, frame_, sample(row));
    }
    const Window cell = Window{0, 0, 1, 1}.grown(span.width / kGaps + 1, span.height / kGaps + 1);
    Window found = Window::none();
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      PixelPoint step;
      const bool is_usable = find_step_back(vectors[row], step);
      const Window part = cell.moved(sample(row)).within(tile().moved(step));
      if (is_usable && !part.is_empty()) {
        found = found.joined(part);
      }
    }
    return joined_over_the_warp(found);
  }

  /// A tile at an edge also takes the vectors that leave there. They cost more in the search for strays.
  [[nodiscard]] __device__ Window out_to_the_edges(Window window) const {
    return {corner_.x == 0 ? 0 : window.left, corner_.y == 0 ? 0 : window.top,
            corner_.x + kTileWidth >= op_.out.size.width ? op_.in.size.width : window.right,
            corner_.y + kTileHeight >= op_.out.size.height ? op_.in.size.height : window.bottom};
  }

  const InvertField& op_;
  int frame_;
  PixelPoint corner_;
  int lane_;
};

}  // namespace skysift::cuda::inversion
