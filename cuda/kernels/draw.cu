#include "cuda/kernels/pointwise.cuh"
#include "stages/draw/draw.h"

namespace skysift::cuda {
namespace {

constexpr int kTileWidth = 128;
constexpr int kTileHeight = 32;
constexpr int kThreads = 2 * kTileWidth;
constexpr int kColumnRows = 8;

using Depths = int[kTileHeight][kTileWidth];

/// The block shares out the pixels of a mark that was cut to the tile.
__device__ void trace(const KeypointMark& mark, Pen pen, int left, int top, Depths& depths) {
  constexpr int kAcross = 16;
  const int thread = static_cast<int>(threadIdx.x);
  for (int y = mark.top + thread / kAcross; y < mark.bottom; y += kThreads / kAcross) {
    for (int x = mark.left + thread % kAcross; x < mark.right; x += kAcross) {
      if (const int depth = pen.depth(mark.distance_to(x, y)); depth > 0) {
        atomicMax(&depths[y - top][x - left], depth);
      }
    }
  }
}

__global__ void __launch_bounds__(kThreads, blocks_at_once(5, kThreads)) draw_kernel(OPERATION Draw op) {
  __shared__ Depths depths;
  __shared__ KeypointMark marks[kThreads];
  __shared__ int mark_count;
  const int thread = static_cast<int>(threadIdx.x);
  const int frame = static_cast<int>(blockIdx.z);
  const int left = static_cast<int>(blockIdx.x) * kTileWidth;
  const int top = static_cast<int>(blockIdx.y) * kTileHeight;
  for (int row = thread / kTileWidth; row < kTileHeight; row += kThreads / kTileWidth) {
    depths[row][thread % kTileWidth] = 0;
  }

  const int count = op.count(frame);
  for (int first = 0; first < count; first += kThreads) {
    if (thread == 0) {
      mark_count = 0;
    }
    __syncthreads();
    if (first + thread < count) {
      if (KeypointMark mark = op.mark(first + thread, frame);
          mark.cut_to(left, top, {kTileWidth, kTileHeight})) {
        marks[atomicAdd(&mark_count, 1)] = mark;
      }
    }
    __syncthreads();
    for (int index = 0; index < mark_count; ++index) {
      trace(marks[index], op.pen, left, top, depths);
    }
    __syncthreads();
  }
  __syncthreads();

  const Size size = op.out.size;
  const int x = left + thread % kTileWidth;
#pragma unroll 1
  for (int first = thread / kTileWidth * kColumnRows; first < kTileHeight; first += 2 * kColumnRows) {
    Rgb pixels[kColumnRows];
#pragma unroll
    for (int row = 0; row < kColumnRows; ++row) {
      pixels[row] = op.ground_at(min(x, size.width - 1), min(top + first + row, size.height - 1), frame);
    }
#pragma unroll
    for (int row = 0; row < kColumnRows; ++row) {
      if (const int depth = depths[first + row][x - left]; depth > 0) {
        pixels[row] = op.pen.paint(pixels[row], depth);
      }
    }
    store_column(pixels, op.out, x, top + first, frame);
  }
}

}  // namespace

void run_on_gpu(const Draw& op, int frames, cudaStream_t stream) {
  Launch{tiles(op.out.size, {kTileWidth, kTileHeight}, frames), kThreads, stream}(draw_kernel, op);
}

}  // namespace skysift::cuda
