#pragma once

#include "cuda/kernels/chained_launch.cuh"
#include "cuda/kernels/resize/columns.cuh"
#include "cuda/kernels/resize/rows.cuh"

namespace skysift::cuda::resizing {

/// Both filters, for tiles that are `tile_groups` wide. A block takes the same tile of several frames, so it
/// finds its places and weights once.
template <int kShapeIndex, bool kAligned>
__global__ void __launch_bounds__(kThreads, kShapes[kShapeIndex].at_once(kAligned))
    resize_kernel(OPERATION Resize op, int tile_groups, int frames) {
  constexpr Shape kShape = kShapes[kShapeIndex];
  // The next frame's rows travel during the horizontal filter, unless they need too many registers.
  constexpr bool kReadsAhead = kAligned || kShape.vertical_blocks < 3;
  using Columns = ColumnFilter<kShape, kAligned>;
  __shared__ Between<kShape> between;
  __shared__ typename Results<kShape>::Memory memory;

  const BandMatrix& across = op.horizontal.matrix;
  const int first_group = static_cast<int>(blockIdx.x) * tile_groups;
  const int left = first_group * kGroupColumns;
  const int top = static_cast<int>(blockIdx.y) * kShape.rows();
  const Size size{min(tile_groups * kGroupColumns, op.out.size.width - left), op.out.size.height - top};
  const int groups = static_cast<int>(divide_up<unsigned>(size.width, kGroupColumns));
  const int start = across.reaches[first_group].first & -kPiece;
  const BandMatrix::Reach last_group = across.reaches[first_group + groups - 1];

  const int patch_left = warp_in_block() % kShape.patches_across * kPatchWidth;
  const int patch_top = warp_in_block() / kShape.patches_across * kGroupRows;
  const int column = patch_left + Columns::column_in_strip();
  // Columns past the last have no weight, but those that are read must hold numbers.
  const bool has_patch =
      patch_top < size.height && start + patch_left < last_group.first + kShape.columns_of_a_group(across);
  Columns columns(op, min(start + column, last_group.last & -kPiece),
                  min(top + patch_top, op.out.size.height - 1) / unsigned{kGroupRows});
  const RowFilter<kShape> rows(across, between, first_group, groups, start);
  const Results<kShape> results(memory, op.out, left, top, size);

  await_previous_kernel();
  int frame = static_cast<int>(blockIdx.z);
  if (kReadsAhead && has_patch) {
    columns.begin(frame);
  }
#pragma unroll 1
  while (frame < frames) {
    const int next_frame = frame + static_cast<int>(gridDim.z);
    if (has_patch) {
      if (!kReadsAhead) {
        columns.begin(frame);
      }
      columns.finish(frame, &between.squares[(patch_top + Columns::row_in_block()) / 2][column / 2]);
      if (kReadsAhead && next_frame < frames) {
        columns.begin(next_frame);
      }
    }
    __syncthreads();
    rows.filter(results);
    __syncthreads();
    results.store(frame);
    frame = next_frame;
  }
}

}  // namespace skysift::cuda::resizing
