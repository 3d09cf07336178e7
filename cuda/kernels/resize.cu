#include <algorithm>

#include "cuda/kernels/bundle.cuh"
#include "cuda/kernels/pointwise.cuh"
#include "stages/resize/resize.h"

namespace skysift::cuda {
namespace {

#include "stages/resize/resize.inl"

constexpr int kThreads = 128;
constexpr int kWord = 4;
constexpr int kTileSpan = kThreads * kWord;  ///< Bytes of each input row that a block reads.
constexpr int kTileRows = 8;

/// Four neighbouring bytes of a row. With kAligned, every row starts on a word and is whole words long.
template <bool kAligned>
HOST_DEVICE Bundle<kWord> load_word(const std::uint8_t* bytes, int available) {
  const unsigned word = kAligned ? *reinterpret_cast<const unsigned*>(bytes) : 0;
  Bundle<kWord> floats;
  for (int i = 0; i < kWord; ++i) {
    floats.values[i] = small_to_float(kAligned ? word >> (8 * i) & 0xFF : bytes[i < available ? i : 0]);
  }
  return floats;
}

/// Both passes for `tile_width` bytes of kTileRows output rows, with what lies between them in shared memory.
template <bool kAligned>
__global__ void __launch_bounds__(kThreads) resize_kernel(OPERATION Resize op, int tile_width) {
  __shared__ Bundle<kWord> between[kTileRows][kThreads];
  const int frame = static_cast<int>(blockIdx.z);
  const int thread = static_cast<int>(threadIdx.x);
  const int left = static_cast<int>(blockIdx.x) * tile_width;
  const int top = static_cast<int>(blockIdx.y) * kTileRows;
  const int right = min(left + tile_width, op.out.size.width);
  const int span_start = op.horizontal.first[left] / kWord * kWord;
  const int span_end = op.horizontal.first[right - 1] + (op.horizontal.taps - 1) * op.horizontal.step + 1;

  if (const int x = span_start + thread * kWord; x < span_end) {
    const std::uint8_t* column = op.in.row(0, frame) + x;
    int first_rows[kTileRows];  // The tables are padded past the last row.
#pragma unroll
    for (int row = 0; row < kTileRows; ++row) {
      first_rows[row] = op.vertical.first[top + row];
    }
#pragma unroll
    for (int row = 0; row < kTileRows; ++row) {
      between[row][thread] = weighted_sum(
          op.vertical.taps, [&](int tap) { return op.vertical.weight(top + row, tap); },
          [&](int tap) {
            return load_word<kAligned>(column + (first_rows[row] + tap) * op.in.pitch, op.in.size.width - x);
          });
    }
  }
  __syncthreads();

  for (int x = left + thread; x < right; x += kThreads) {
    const float* first = reinterpret_cast<const float*>(between) + (op.horizontal.first[x] - span_start);
    const auto rows_at = [&](int tap) {
      Bundle<kTileRows> rows;
      for (int row = 0; row < kTileRows; ++row) {
        rows.values[row] = first[row * kTileSpan + tap * op.horizontal.step];
      }
      return rows;
    };
    const Bundle<kTileRows> sums = weighted_sum(
        op.horizontal.taps, [&](int tap) { return op.horizontal.weight(x, tap); }, rows_at);
#pragma unroll
    for (int row = 0; row < kTileRows; ++row) {
      if (top + row < op.out.size.height) {
        op.out.row(top + row, frame)[x] = to_byte(sums.values[row]);
      }
    }
  }
}

/// How many bytes of an output row, in whole pixels, draw on no more than kTileSpan bytes of the input.
int tile_width_for(const Resize& op) {
  const int channels = op.horizontal.step;
  const int input_pixels = (kTileSpan - kWord) / channels - op.horizontal.taps - 1;
  const std::int64_t pixels = std::int64_t{input_pixels} * op.out.size.width / op.in.size.width;
  return static_cast<int>(std::min<std::int64_t>(pixels, kTileSpan)) * channels;
}

// A filter too wide for a tile goes through memory, one pass at a time.

struct FilterColumns {
  View<const std::uint8_t> in;
  View<float> out;
  ResizeAxis axis;

  HOST_DEVICE float operator()(int x, int y, int frame) const {
    const std::uint8_t* top = in.row(axis.first[y], frame) + x;
    return weighted_sum(
        axis.taps, [&](int tap) { return axis.weight(y, tap); },
        [&](std::ptrdiff_t tap) { return static_cast<float>(top[tap * in.pitch]); });
  }
};

struct FilterRows {
  View<const float> in;
  View<std::uint8_t> out;
  ResizeAxis axis;

  HOST_DEVICE std::uint8_t operator()(int x, int y, int frame) const {
    const float* left = in.row(y, frame) + axis.first[x];
    return to_byte(weighted_sum(
        axis.taps, [&](int tap) { return axis.weight(x, tap); },
        [&](std::ptrdiff_t tap) { return left[tap * axis.step]; }));
  }
};

}  // namespace

void run_on_gpu(const Resize& op, int frames, cudaStream_t stream) {
  if (const int tile_width = tile_width_for(op); tile_width > 0) {
    const Launch launch{tiles(op.out.size, {tile_width, kTileRows}, frames), kThreads, stream};
    launch(op.in.pitch % kWord == 0 ? resize_kernel<true> : resize_kernel<false>, op, tile_width);
    return;
  }
  run_on_gpu(FilterColumns{op.in, op.between, op.vertical}, frames, stream);
  run_on_gpu(FilterRows{op.between.read_only(), op.out, op.horizontal}, frames, stream);
}

}  // namespace skysift::cuda
