#include <cuda_pipeline.h>

#include <algorithm>
#include <cstdint>

#include "cuda/kernels/bundle.cuh"
#include "cuda/kernels/chained_launch.cuh"
#include "cuda/kernels/read_ahead.cuh"
#include "stages/convolve/convolve.h"

// A block copies a tile of the input, with its borders and as floats, to shared memory. Each thread then
// computes a column of outputs. A warp's lanes are neighbours in a row, so no bank is asked twice.

namespace skysift::cuda {
namespace {

#include "stages/convolve/convolve.inl"

constexpr int kChunk = 4;  ///< Elements that are read in one piece.
constexpr int kThreads = 128;
/// With the 6 more that a filter of 7 reads, this is a row for each lane of a warp.
constexpr int kTileHeight = 26;
/// Wide filters in colour need more than a warp's width for their borders, and get narrower tiles.
constexpr int kTilePitch = kThreads + kWarp;
/// About half of the blocks that run at once. Their reads keep the memory busy while a block computes.
constexpr std::size_t kTilesAhead = 400;

/// The elements on either side of a tile that the filter reads, in whole chunks.
HOST_DEVICE int border_of(const Convolve& op) {
  return round_up(op.filter.size.width / 2 * op.channels, kChunk);
}

__device__ void read_chunk(const float* from, float* to, bool is_needed) {
  if (is_needed) {
    __pipeline_memcpy_async(to, from, kChunk * sizeof(float));
  }
}

__device__ void read_element(const float* from, float* to) {
  __pipeline_memcpy_async(to, from, sizeof(float));
}

/// These go through registers. A branch would keep one from starting before the last has arrived.
__device__ void read_chunk(const std::uint8_t* from, float* to, bool /*is_needed*/) {
  const unsigned word = __ldg(reinterpret_cast<const unsigned*>(from));
  Bundle<kChunk> levels;
  for (int i = 0; i < kChunk; ++i) {
    levels.values[i] = small_to_float(word >> (8 * i) & 0xFF);
  }
  *reinterpret_cast<Bundle<kChunk>*>(to) = Convolve::kWhiteToOne * levels;
}

__device__ void read_element(const std::uint8_t* from, float* to) {
  *to = small_to_float(__ldg(from)) * Convolve::kWhiteToOne;
}

/// Copies a block's part of the input to its tile, whose height is rounded up to whole warps.
template <class Element>
class TileReader {
 public:
  __device__ TileReader(const Convolve& op, const View<const Element>& in, float* tile)
      : op_(op),
        in_(in),
        elements_(in.pixels[static_cast<int>(blockIdx.z)]),
        tile_(tile),
        left_(static_cast<int>(blockIdx.x * blockDim.x) - border_of(op)),
        top_(static_cast<int>(blockIdx.y) * kTileHeight - op.filter.top()),
        height_(kTileHeight + op.filter.size.height - 1) {}

  __device__ void read() const {
    const int thread = static_cast<int>(threadIdx.x);
    const int threads = static_cast<int>(blockDim.x);
    const int border = border_of(op_);
    const auto beside = [&](int column) { return column < border ? column : column + threads; };
    const bool is_aligned = in_.pitch % kChunk == 0;
    if (is_aligned) {
      // A warp takes four rows of its own columns at a time.
      read_chunks<kChunk>(border + thread / kWarp * kWarp + thread % 8 * kChunk, thread % kWarp / 8);
    } else {
      read_elements(border + thread, 0, 1);
    }
    // The borders are narrow, so there each lane takes a row.
    for (int column = thread / kWarp * kChunk; column < 2 * border; column += threads / kWarp * kChunk) {
      if (is_aligned) {
        read_chunks<kWarp>(beside(column), thread % kWarp);
      } else {
        read_elements(beside(column) + thread % kChunk, thread % kWarp / kChunk, kWarp / kChunk);
      }
    }
  }

 private:
  [[nodiscard]] __device__ const Element* source(int row, int x) const {
    return elements_ + static_cast<unsigned>(clamp_to(top_ + row, 0, in_.size.height - 1) * in_.pitch + x);
  }

  __device__ void read_elements(int column, int first_row, int row_step) const {
    const int x = op_.replicated(left_ + column);
#pragma unroll 4
    for (int row = first_row; row < height_; row += row_step) {
      read_element(source(row, x), tile_ + row * kTilePitch + column);
    }
  }

  template <int kRowStep>
  __device__ void read_chunks(int column, int first_row) const {
    const int x = left_ + column;
    if (x >= in_.size.width + border_of(op_)) {
      return;  // No output that is written depends on these.
    }
    if (x < 0 || x >= in_.size.width) {
#pragma unroll 1
      for (int i = 0; i < kChunk; ++i) {
        read_elements(column + i, first_row, kRowStep);
      }
      return;
    }
#pragma unroll 1
    for (int group = first_row; group < height_; group += kWarp) {
#pragma unroll
      for (int step = 0; step < kWarp; step += kRowStep) {
        const int row = group + step;
        read_chunk(source(row, x), tile_ + row * kTilePitch + column, row < height_);
      }
    }
  }

  const Convolve& op_;
  const View<const Element>& in_;
  const Element* elements_;
  float* tile_;
  int left_;
  int top_;
  int height_;
};

__global__ void __launch_bounds__(kThreads, 7)
    convolve_kernel(OPERATION Convolve op, OPERATION ReadAhead ahead) {
  extern __shared__ Bundle<kChunk> shared_tile[];
  float* tile = shared_tile->values;
  await_previous_kernel();
  if (op.reads_bytes()) {
    TileReader(op, op.bytes, tile).read();
  } else {
    TileReader(op, op.floats, tile).read();
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  ahead.ask(static_cast<int>(blockIdx.z), blockIdx.y * gridDim.x + blockIdx.x);
  __syncthreads();

  const int x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  // Only whole warps leave early, so that the weights can stay in the registers that a warp shares.
  if (__all_sync(kAllLanes, x >= op.out.size.width)) {
    return;
  }
  const int top = static_cast<int>(blockIdx.y) * kTileHeight;
  const float* corner = tile + threadIdx.x + border_of(op) - op.filter.left() * op.channels;
  float* out = op.out.row(top, static_cast<int>(blockIdx.z)) + x;
  const int rows = x < op.out.size.width ? op.out.size.height - top : 0;
  filter_block<kTileHeight>(
      op.filter, 0.0F, [&](int tap, int row) { return corner[tap * op.channels + row * kTilePitch]; },
      [&](int row, float result) {
        if (row < rows) {
          *out = result;
        }
        out += op.out.pitch;
      });
}

}  // namespace

void run_on_gpu(const Convolve& op, int frames, cudaStream_t stream) {
  const Size tile{std::min(kThreads, (kTilePitch - 2 * border_of(op)) / kWarp * kWarp), kTileHeight};
  const int rows = round_up(kTileHeight + op.filter.size.height - 1, kWarp);
  const Launch launch{tiles(op.out.size, tile, frames), dim3(tile.width), stream,
                      rows * kTilePitch * sizeof(float)};
  const auto ahead_in = [&]<class Element>(const View<const Element>& in) {
    return ReadAhead(in, frames, static_cast<int>(launch.grid.x * launch.grid.y),
                     kTilesAhead * tile.area() * sizeof(Element));
  };
  launch_chained<convolve_kernel>(launch, op, op.reads_bytes() ? ahead_in(op.bytes) : ahead_in(op.floats));
}

}  // namespace skysift::cuda
