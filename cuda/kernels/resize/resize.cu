#include <algorithm>
#include <iterator>

#include "cuda/kernels/card.cuh"
#include "cuda/kernels/resize/tiles.cuh"
#include "cuda/kernels/resize/wide.cuh"

namespace skysift::cuda {
namespace resizing {
namespace {

bool takes_filters(const Shape& shape, const Resize& op) {
  return op.vertical.matrix.length <= shape.runs * shape.vertical_blocks &&
         op.horizontal.matrix.length <= shape.runs * shape.horizontal_blocks;
}

/// How many groups of the output's columns draw on no more of the input than a tile holds.
int tile_groups_for(const Shape& shape, const Resize& op) {
  // The last group begins no further on than the ratio says, but for the rounding to pixels at both ends.
  const int channels = op.horizontal.step;
  const int room = shape.input_columns() - (kPiece - 1) - shape.columns_of_a_group(op.horizontal.matrix) -
                   (2 * channels - 1);
  const int outputs = room * op.out.size.width / op.in.size.width - (channels - 1);
  const int groups = std::min(outputs / kGroupColumns + 1, shape.most_groups());
  return groups > kWarps ? groups / 2 * 2 : groups;  // Whole chunks are stored faster.
}

/// Takes the first shape, from kShapeIndex on, that suits.
template <bool kAligned, int kShapeIndex = 0>
void launch_tiles(const Resize& op, int frames, cudaStream_t stream) {
  constexpr Shape kShape = kShapes[kShapeIndex];
  if constexpr (kShapeIndex + 1 < std::size(kShapes)) {
    if (!takes_filters(kShape, op)) {
      launch_tiles<kAligned, kShapeIndex + 1>(op, frames, stream);
      return;
    }
  }
  const int groups = tile_groups_for(kShape, op);
  dim3 grid = tiles(op.out.size, {groups * kGroupColumns, kShape.rows()}, frames);
  // Blocks take several frames only while they still fill the card a few times, so that they end together.
  constexpr unsigned kMostFramesOfABlock = 4;
  const unsigned enough_blocks = 3 * multiprocessors() * kShape.at_once(kAligned);
  grid.z =
      divide_up(grid.z, std::min(divide_up(grid.x * grid.y * grid.z, enough_blocks), kMostFramesOfABlock));
  launch_chained<resize_kernel<kShapeIndex, kAligned>>(Launch{grid, kThreads, stream}, op, groups, frames);
}

}  // namespace
}  // namespace resizing

void run_on_gpu(const Resize& op, int frames, cudaStream_t stream) {
  if (op.is_wide()) {
    resizing::launch_wide(op, frames, stream);
  } else if (op.in.pitch % resizing::kPiece == 0) {
    resizing::launch_tiles<true>(op, frames, stream);
  } else {
    resizing::launch_tiles<false>(op, frames, stream);
  }
}

}  // namespace skysift::cuda
