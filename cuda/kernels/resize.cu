#include <algorithm>
#include <array>
#include <bit>

#include "cuda/kernels/pointwise.cuh"
#include "cuda/kernels/read_ahead.cuh"
#include "stages/resize/resize.h"

// The sums are those of stages/resize/resize.inl, in its order, for a patch of outputs at a time.
//
// As it stands, a byte is the float of 2^-149 times its value, and a GPU takes those at full speed. With
// weights that are 2^126 times too large, the sums count in units of 2^-23, and round as the true ones do.

namespace skysift::cuda {
namespace {

#include "stages/resize/resize.inl"

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;
constexpr int kWord = 4;
constexpr int kPatchRows = 4;
constexpr int kPatchBytes = 2 * kWord;          ///< Of the input's rows.
constexpr int kTileSpan = kWarp * kPatchBytes;  ///< Bytes of each input row that a block reads.
constexpr int kTileRows = kWarps * kPatchRows;

/// Four floats, which move as one.
struct alignas(16) Quad {
  float values[4];
};

template <class Packed, class T>
__device__ Packed read_table(const T* entry) {
  return std::bit_cast<Packed>(__ldg(reinterpret_cast<const uint4*>(entry)));
}

/// The low byte is `to_byte` of a sum, which cannot leave its range: no weight is negative.
__device__ unsigned level_of(float sum) {
  return __float_as_uint(__fadd_rz(fmaf(sum, 0x1p23F, 0.5F), 0x1p23F));
}

/// The bytes at `from`, of which only the first `count` matter. With kAligned, that is all, and they start on
/// a multiple of it.
template <bool kAligned>
__device__ uint2 read_bytes(const std::uint8_t* from, unsigned count) {
  if constexpr (kAligned) {
    return __ldg(reinterpret_cast<const uint2*>(from));
  } else {
    const unsigned skipped = reinterpret_cast<std::uintptr_t>(from) % kWord;
    const auto* words = reinterpret_cast<const unsigned*>(from - skipped);
    const unsigned first = __ldg(words);
    const unsigned second = skipped + count > kWord ? __ldg(words + 1) : 0;
    const unsigned third = skipped + count > 2 * kWord ? __ldg(words + 2) : 0;
    return {__funnelshift_r(first, second, 8 * skipped), __funnelshift_r(second, third, 8 * skipped)};
  }
}

/// One tap of the vertical filter for a patch.
struct PatchTap {
  uint2 rows[kPatchRows];
  Quad weights;

  __device__ void add_to(Quad (&columns)[kPatchBytes]) const {
#pragma unroll
    for (int row = 0; row < kPatchRows; ++row) {
      const float weight = weights.values[row] * 0x1p126F;
#pragma unroll
      for (int column = 0; column < kPatchBytes; ++column) {
        const unsigned word = column < kWord ? rows[row].x : rows[row].y;
        float& sum = columns[column].values[row];
        sum = fmaf(weight, __uint_as_float(__byte_perm(word, 0, 0x4440 + column % kWord)), sum);
      }
    }
  }
};

/// Filters kPatchBytes columns from `x` on, for the kPatchRows rows of the output from `top` on.
template <bool kAligned, int kTapsInFlight>
__device__ void filter_columns(const Resize& op, int frame, int x, int top, Quad (&columns)[kPatchBytes]) {
  const ResizeAxis& axis = op.vertical;
  const unsigned count = min(op.in.size.width - x, kPatchBytes);
  const auto first_rows = read_table<std::array<unsigned, kPatchRows>>(axis.first + top);
  const std::uint8_t* bytes = op.in.pixels[frame] + x;
  const float* weights = axis.weights + top;
  const auto read_next = [&] {
    PatchTap tap{.rows = {}, .weights = read_table<Quad>(weights)};
#pragma unroll
    for (int row = 0; row < kPatchRows; ++row) {
      tap.rows[row] = read_bytes<kAligned>(
          bytes + std::size_t{first_rows[row]} * static_cast<unsigned>(op.in.pitch), count);
    }
    bytes += op.in.pitch;
    weights += axis.pitch;
    return tap;
  };
  int left = axis.taps;
#pragma unroll 1
  for (; left >= kTapsInFlight; left -= kTapsInFlight) {
    PatchTap taps[kTapsInFlight];
#pragma unroll
    for (PatchTap& tap : taps) {
      tap = read_next();
    }
#pragma unroll
    for (const PatchTap& tap : taps) {
      tap.add_to(columns);
    }
  }
#pragma unroll 1
  for (; left > 0; --left) {
    read_next().add_to(columns);
  }
}

/// Where a tile keeps a column's values for the rows of one patch. Eight lanes that take the same column, or
/// the same rows of neighbouring patches, find them in different banks.
__device__ unsigned slot_of(unsigned column, unsigned patch_row) {
  return column * kWarps + column / kPatchBytes + patch_row;
}

/// Filters along the rows of a patch, for the word of the output at `x`, and gives that word for each row.
__device__ uint4 filter_rows(const ResizeAxis& axis, const Quad* between, int span_start, int x,
                             int patch_row) {
  const auto first = read_table<std::array<int, kWord>>(axis.first + x);
  Quad sums[kWord] = {};
  const float* next = axis.weights + x;
  int offset = -span_start;
  const auto add_tap = [&](const Quad& weights) {
#pragma unroll
    for (int i = 0; i < kWord; ++i) {
      const Quad rows = between[slot_of(first[i] + offset, patch_row)];
#pragma unroll
      for (int row = 0; row < kPatchRows; ++row) {
        sums[i].values[row] = fmaf(weights.values[i], rows.values[row], sums[i].values[row]);
      }
    }
    offset += axis.step;
  };
  // The weights of four taps are read at once.
#pragma unroll 1
  for (int left = axis.taps; left > 0; left -= 4) {
    Quad weights[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      weights[i] = read_table<Quad>(next);
      next += i + 1 < left ? axis.pitch : 0;
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i < left) {
        add_tap(weights[i]);
      }
    }
  }
  const auto word_of = [&](int row) {
    const auto pair = [&](int i) {
      return __byte_perm(level_of(sums[i].values[row]), level_of(sums[i + 1].values[row]), 0x40);
    };
    return __byte_perm(pair(0), pair(2), 0x5410);
  };
  return {word_of(0), word_of(1), word_of(2), word_of(3)};
}

using Results = unsigned[kTileRows][kTileSpan / kWord + 1];

/// Stores a tile whose rows are whole words. A warp takes one row at a time.
__device__ void store_words(const Results& results, std::uint8_t* to, int pitch, Size size) {
  const unsigned lane = threadIdx.x % kWarp;
  to += lane * kWord;
#pragma unroll
  for (int first = 0; first < kTileRows; first += kWarps) {
    const int row = first + static_cast<int>(threadIdx.x / kWarp);
#pragma unroll
    for (int word = 0; word < kTileSpan / kWord; word += kWarp) {
      if (row < size.height && (word + lane) * kWord < size.width) {
        reinterpret_cast<unsigned*>(to + row * pitch)[word] = results[row][word + lane];
      }
    }
  }
}

/// Stores any tile, in words wherever its rows begin. Eight lanes take a row, and a warp's four rows lie in
/// different banks.
__device__ void store_shifted_words(const Results& results, std::uint8_t* to, int pitch, Size size) {
  const int lane = static_cast<int>(threadIdx.x % 8);
  const int row = static_cast<int>(threadIdx.x % kWarp / 8 * kWarps + threadIdx.x / kWarp);
  if (row >= size.height) {
    return;
  }
  to += row * pitch;
  const unsigned* words = results[row];
  const int head = min(static_cast<int>(-reinterpret_cast<std::uintptr_t>(to) % kWord), size.width);
  const int whole = static_cast<unsigned>(size.width - head) / kWord;
#pragma unroll
  for (int first = 0; first < kTileSpan / kWord; first += 8) {
    if (const int i = first + lane; i < whole) {
      reinterpret_cast<unsigned*>(to + head)[i] = __funnelshift_r(words[i], words[i + 1], 8 * head);
    }
  }
  if (const int loose = lane < head ? lane : lane + whole * kWord; loose < size.width) {
    to[loose] = reinterpret_cast<const std::uint8_t*>(words)[loose];
  }
}

/// Both passes for `tile_width` bytes of kTileRows output rows, with what lies between them in shared memory.
template <bool kAligned, int kTapsInFlight>
__global__ void __launch_bounds__(kThreads, blocks_at_once(kTapsInFlight < 4 ? 4 : 3, kThreads))
    resize_kernel(OPERATION Resize op, OPERATION ReadAhead ahead, int tile_width) {
  __shared__ Quad between[kTileSpan * kWarps + kWarp];
  __shared__ Results results;
  const ResizeAxis& across = op.horizontal;
  const int frame = static_cast<int>(blockIdx.z);
  const unsigned thread = threadIdx.x;
  const int left = static_cast<int>(blockIdx.x) * tile_width;
  const int top = static_cast<int>(blockIdx.y) * kTileRows;
  const int width = min(tile_width, op.out.size.width - left);
  if (op.vertical.taps <= 4) {  // With more, the block's own reads keep the memory busy.
    ahead.ask(frame, blockIdx.y * gridDim.x + blockIdx.x);
  }
  const int span_start = across.first[left] & -kPatchBytes;
  const int span_end = across.first[left + width - 1] + (across.taps - 1) * across.step + 1;

  if (const int column = thread % kWarp * kPatchBytes; span_start + column < span_end) {
    Quad columns[kPatchBytes] = {};
    filter_columns<kAligned, kTapsInFlight>(op, frame, span_start + column, top + thread / kWarp * kPatchRows,
                                            columns);
#pragma unroll
    for (int i = 0; i < kPatchBytes; ++i) {
      between[slot_of(column, thread / kWarp) + i * kWarps] = columns[i];
    }
  }
  __syncthreads();

  for (int word = thread / kWarps; word * kWord < width; word += kWarp) {
    const int row = thread % kWarps * kPatchRows;
    const uint4 words = filter_rows(across, between, span_start, left + word * kWord, thread % kWarps);
    results[row][word] = words.x;
    results[row + 1][word] = words.y;
    results[row + 2][word] = words.z;
    results[row + 3][word] = words.w;
  }
  __syncthreads();

  std::uint8_t* out = op.out.row(top, frame) + left;
  const Size size{width, op.out.size.height - top};
  if (op.out.pitch % kWord == 0) {
    store_words(results, out, op.out.pitch, size);
  } else {
    store_shifted_words(results, out, op.out.pitch, size);
  }
}

/// How many bytes of an output row, in whole pixels and words, draw on no more than kTileSpan bytes of the
/// input. A filter that is not wide leaves room for a word of each channel.
int tile_width_for(const Resize& op) {
  const int channels = op.horizontal.step;
  const int input_pixels = (kTileSpan - kPatchBytes) / channels - op.horizontal.taps - 1;
  const std::int64_t pixels = std::int64_t{input_pixels} * op.out.size.width / op.in.size.width;
  return static_cast<int>(std::clamp<std::int64_t>(pixels, kWord, kTileSpan / channels)) / kWord * kWord *
         channels;
}

// A wide filter goes through memory, one pass at a time.

template <bool kAligned>
__global__ void __launch_bounds__(kWarp) wide_columns_kernel(OPERATION Resize op) {
  const int frame = static_cast<int>(blockIdx.z);
  const int x = static_cast<int>(blockIdx.x * kWarp + threadIdx.x) * kPatchBytes;
  const int top = static_cast<int>(blockIdx.y) * kPatchRows;
  if (x >= op.in.size.width) {
    return;
  }
  Quad columns[kPatchBytes] = {};
  filter_columns<kAligned, 4>(op, frame, x, top, columns);
#pragma unroll
  for (int row = 0; row < kPatchRows; ++row) {
    const auto at = [&](int column) { return columns[column].values[row]; };
    if (top + row < op.out.size.height) {
      auto* out = reinterpret_cast<float4*>(op.between.row(top + row, frame) + x);
      out[0] = {at(0), at(1), at(2), at(3)};
      out[1] = {at(4), at(5), at(6), at(7)};
    }
  }
}

__global__ void __launch_bounds__(kThreads) wide_rows_kernel(OPERATION Resize op) {
  const ResizeAxis& axis = op.horizontal;
  const int frame = static_cast<int>(blockIdx.z);
  const int x = static_cast<int>(blockIdx.x * kWarp + threadIdx.x % kWarp);
  const int y = static_cast<int>(blockIdx.y * kWarps + threadIdx.x / kWarp);
  if (x < op.out.size.width && y < op.out.size.height) {
    const float* first = op.between.row(y, frame) + axis.first[x];
    op.out.row(y, frame)[x] = level_of(weighted_sum(
        axis.taps, [&](int tap) { return axis.weight(x, tap); },
        [&](int tap) { return first[tap * axis.step]; }));
  }
}

}  // namespace

void run_on_gpu(const Resize& op, int frames, cudaStream_t stream) {
  const bool is_aligned = op.in.pitch % kPatchBytes == 0;
  if (op.horizontal.is_wide()) {
    Launch{tiles(op.between.size, {kTileSpan, kPatchRows}, frames), kWarp, stream}(
        is_aligned ? wide_columns_kernel<true> : wide_columns_kernel<false>, op);
    Launch{tiles(op.out.size, {kWarp, kWarps}, frames), kThreads, stream}(wide_rows_kernel, op);
    return;
  }
  const int tile_width = tile_width_for(op);
  const Launch launch{tiles(op.out.size, {tile_width, kTileRows}, frames), kThreads, stream};
  const Size band{op.in.pitch, std::min(op.in.size.height, kTileRows * op.vertical.taps / 2)};
  const ReadAhead ahead(op.in, frames, static_cast<int>(launch.grid.x * launch.grid.y), band.area());
  if (!is_aligned) {
    launch(resize_kernel<false, 1>, op, ahead, tile_width);
  } else {
    launch(op.vertical.taps < 4 ? resize_kernel<true, 2> : resize_kernel<true, 4>, op, ahead, tile_width);
  }
}

}  // namespace skysift::cuda
