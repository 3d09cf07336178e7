#pragma once

#include "cuda/kernels/occupancy.cuh"
#include "cuda/kernels/resize/tensor.cuh"
#include "stages/resize/axis.h"

namespace skysift::cuda::resizing {

inline constexpr int kGroupRows = BandMatrix::kVerticalSide;
inline constexpr int kGroupColumns = BandMatrix::kHorizontalSide;

inline constexpr int kWarps = 8;
inline constexpr int kThreads = kWarps * kWarp;

// For the vertical filter, each warp has a patch of its block's tile: one group of the output's rows, across
// some strips of the input.
inline constexpr int kPiece = 8;    ///< Bytes of an input row that a lane reads at once,
inline constexpr int kStrip = 128;  ///< and that its warp reads.
inline constexpr int kStrips = 2;
inline constexpr int kPatchWidth = kStrips * kStrip;

/// How a kernel is laid out.
struct Shape {
  int patches_across;
  int vertical_blocks;    ///< A run: so many of a group's blocks are read at once, with their inputs.
  int horizontal_blocks;  ///< The same, for the weights of the horizontal filter.
  int runs;               ///< The most for a group.
  int turns;              ///< A warp takes up to so many groups of the output's columns.
  int aligned_at_once;    ///< Thread blocks on a multiprocessor, if the input's rows start on pieces,
  int unaligned_at_once;  ///< and if not.

  [[nodiscard]] constexpr int input_columns() const { return patches_across * kPatchWidth; }
  [[nodiscard]] constexpr int rows() const { return kWarps / patches_across * kGroupRows; }
  [[nodiscard]] constexpr int most_groups() const { return turns * kWarps; }
  [[nodiscard]] constexpr bool keeps_weights() const { return runs == 1; }
  [[nodiscard]] constexpr int at_once(bool is_aligned) const {
    return blocks_at_once(is_aligned ? aligned_at_once : unaligned_at_once, kThreads);
  }
  /// How many columns the horizontal filter reads for a group, with weight or not.
  [[nodiscard]] constexpr int columns_of_a_group(const BandMatrix& horizontal) const {
    return kGroupColumns * (keeps_weights() ? horizontal_blocks : horizontal.length);
  }
};

/// The first that takes the filters is the fastest. The last takes all that are not wide.
inline constexpr Shape kShapes[] = {
    {1, 1, 1, 1, 6, 4, 4},   // Enlarging.
    {1, 2, 2, 1, 4, 4, 4},   // Down to about two thirds,
    {1, 2, 3, 1, 3, 4, 4},   // and in colour.
    {1, 3, 3, 1, 2, 3, 4},   // Down to about a half,
    {1, 3, 4, 1, 2, 4, 4},   // and in colour.
    {2, 2, 8, 5, 3, 3, 3},   // Down to an eighth.
    {2, 4, 8, 10, 3, 2, 2},  // Any smaller.
};

/// A tile between the filters, in squares of two rows and two columns: a word of the upper row, and one of
/// the lower. The padding keeps a warp's accesses in different banks.
template <Shape kShape>
struct alignas(16) Between {
  static constexpr int kPitch = kShape.input_columns() / 2 + 2;

  uint2 squares[kShape.rows() / 2][kPitch];
};

}  // namespace skysift::cuda::resizing
