#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/occupancy.cuh"
#include "stages/common/kernels.h"
#include "stages/common/lanes.h"

namespace skysift::cuda {

template <class Op>
using PixelOf = std::remove_reference_t<decltype(*static_cast<const Op*>(nullptr)->out.row(0, 0))>;

// A thread computes a run of four pixels in each of four rows. It reads all before it writes any, which keeps
// many loads in flight, and it writes a run in one piece. Runs at the edges move inwards, and so write some
// pixels a second time.
inline constexpr int kRunLength = 4;
inline constexpr int kRunsPerThread = 4;
inline constexpr Size kPointwiseBlock{64, 4};

/// The compiler would move an array of bytes piecemeal.
template <class Pixel>
struct alignas(kRunLength * alignof(Pixel)) Run {
  unsigned words[sizeof(Pixel)];
};

template <Pointwise Op>
__device__ __forceinline__ Run<PixelOf<Op>> compute_run(const Op& op, int left, int y, int frame) {
  std::array<PixelOf<Op>, kRunLength> pixels;
#pragma unroll
  for (int i = 0; i < kRunLength; ++i) {
    pixels[i] = op(left + i, y, frame);
  }
  return std::bit_cast<Run<PixelOf<Op>>>(pixels);
}

template <class Pixel>
__device__ __forceinline__ void store_run(const Run<Pixel>& run, Pixel* out) {
  if (reinterpret_cast<std::uintptr_t>(out) % alignof(Run<Pixel>) == 0) {
    *reinterpret_cast<Run<Pixel>*>(out) = run;
    return;
  }
  const auto pixels = std::bit_cast<std::array<Pixel, kRunLength>>(run);
#pragma unroll
  for (int i = 0; i < kRunLength; ++i) {
    out[i] = pixels[i];
  }
}

/// How many pixels before `row` an aligned run would begin. It repeats every four rows.
template <class Pixel>
HOST_DEVICE int lead_of(const Pixel* row) {
  constexpr unsigned kParts = sizeof(Pixel) / alignof(Pixel);
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(row) / alignof(Pixel) * kParts % kRunLength);
}

/// With kIsStaggered, the runs of each row begin where they are aligned, and a thread's rows are four apart.
/// Otherwise they are neighbours, which may share reads.
template <Pointwise Op, bool kIsStaggered>
__global__ void pointwise_kernel(OPERATION Op op) {
  constexpr int kRowStep = kIsStaggered ? kPointwiseBlock.height : 1;
  constexpr int kRowSpan = (kRunsPerThread - 1) * kRowStep + 1;
  const Size size = op.out.size;
  const int frame = static_cast<int>(blockIdx.z);
  int left = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x) * kRunLength;
  int top = static_cast<int>((blockIdx.y * blockDim.y * kRunsPerThread) +
                             threadIdx.y * (kIsStaggered ? 1 : kRunsPerThread));

  if (size.width < kRunLength || size.height < kRunsPerThread * kRowStep) {
#pragma unroll 1
    for (int y = top; y < min(top + kRowSpan, size.height); y += kRowStep) {
#pragma unroll 1
      for (int x = left; x < min(left + kRunLength, size.width); ++x) {
        op.out.row(y, frame)[x] = op(x, y, frame);
      }
    }
    return;
  }
  if (top >= size.height) {
    return;
  }
  // Staggered rows move by whole steps, or some would be left out.
  top -= round_up(max(top + kRowSpan - size.height, 0), kRowStep);
  left -= kIsStaggered ? lead_of(op.out.row(top, frame)) : 0;
  if (left >= size.width) {
    return;
  }
  left = clamp_to(left, 0, size.width - kRunLength);

  Run<PixelOf<Op>> runs[kRunsPerThread];
#pragma unroll
  for (int row = 0; row < kRunsPerThread; ++row) {
    runs[row] = compute_run(op, left, top + row * kRowStep, frame);
  }
#pragma unroll
  for (int row = 0; row < kRunsPerThread; ++row) {
    store_run(runs[row], op.out.row(top + row * kRowStep, frame) + left);
  }
}

template <class Pixel>
bool has_aligned_rows(const View<Pixel>& out) {
  return lead_of(out.row(0, 0)) == 0 && out.pitch % kRunLength == 0;
}

/// One block for each tile of each frame, with room for the rows' leads.
template <class Pixel>
dim3 tiles_of_runs(const View<Pixel>& out, Size tile, int frames) {
  const int lead = has_aligned_rows(out) ? 0 : kRunLength - 1;
  return tiles({out.size.width + lead, out.size.height}, tile, frames);
}

template <bool kIsStaggered, Pointwise Op>
void launch_in_runs(const Op& op, int frames, cudaStream_t stream) {
  const Size tile{kPointwiseBlock.width * kRunLength, kPointwiseBlock.height * kRunsPerThread};
  const dim3 block(kPointwiseBlock.width, kPointwiseBlock.height);
  Launch{tiles_of_runs(op.out, tile, frames), block, stream}(pointwise_kernel<Op, kIsStaggered>, op);
}

// Runs of wide pixels would spread each of a warp's accesses over many cache lines. There a thread computes a
// column instead, and a warp's lanes touch neighbouring pixels.
inline constexpr int kColumnThreads = 128;

/// An operation that writes pixels of 8 bytes or more, or says that it reads such.
template <class Op>
concept HasWidePixels = sizeof(PixelOf<Op>) >= 8 || requires {
  requires Op::kReadsWidePixels;
};

/// An operation that also comes in two steps, so that all of a thread's first reads can go before the rest.
template <class Op>
concept InTwoSteps = requires(const Op op) {
  op.follow(op.look_up(/*x=*/0, /*y=*/0, /*frame=*/0), /*frame=*/0);
};

/// One that can guess where its second step reads for the pixels below a given one.
template <class Op>
concept Gathering = requires(const Op op) {
  op.address_below(op.look_up(/*x=*/0, /*y=*/0, /*frame=*/0), /*rows=*/1, /*frame=*/0);
};

/// Gathers wait twice and need many registers for each pixel, so they do better with more and shorter
/// columns.
template <class Op>
inline constexpr int kColumnLength = Gathering<Op> ? 6 : 8;
template <class Op>
inline constexpr int kColumnBlocksAtOnce = blocks_at_once(Gathering<Op> ? 12 : 8, kColumnThreads);

/// Writes a warp's columns, which lie side by side, if they are whole and their rows start on words.
/// The 96 bytes of a row then go as 24 words.
template <int kRows>
__device__ bool store_as_words(const Rgb (&pixels)[kRows], const View<Rgb>& out, int x, int top, int frame) {
  // Three of four lanes write the word that starts in their pixel. It ends in the next one.
  const unsigned place = threadIdx.x % 4;
  auto* word = reinterpret_cast<std::uint8_t*>(out.row(top, frame) + x) + place;
  const bool is_whole = x < out.size.width && top + kRows <= out.size.height;
  if (!__all_sync(kAllLanes, is_whole && (reinterpret_cast<std::uintptr_t>(word) | out.pitch) % 4 == 0)) {
    return false;
  }
#pragma unroll
  for (int row = 0; row < kRows; ++row, word += out.pitch * sizeof(Rgb)) {
    const Rgb pixel = pixels[row];
    const unsigned own = __byte_perm(__byte_perm(pixel.r, pixel.g, 0x40), pixel.b, 0x410);
    const unsigned bytes = __byte_perm(own, __shfl_down_sync(kAllLanes, own, 1), 0x654210 >> (4 * place));
    if (place < 3) {
      *reinterpret_cast<unsigned*>(word) = bytes;
    }
  }
  return true;
}

template <class Pixel, int kRows>
__device__ void store_column(const Pixel (&pixels)[kRows], const View<Pixel>& out, int x, int top,
                             int frame) {
  if constexpr (std::is_same_v<Pixel, Rgb>) {
    if (store_as_words(pixels, out, x, top, frame)) {
      return;
    }
  }
  const int rows = x < out.size.width ? out.size.height - top : 0;
  Pixel* pixel = out.row(top, frame) + x;
#pragma unroll
  for (int row = 0; row < kRows; ++row, pixel += out.pitch) {
    if (row < rows) {
      *pixel = pixels[row];
    }
  }
}

template <Pointwise Op>
__global__ void __launch_bounds__(kColumnThreads, kColumnBlocksAtOnce<Op>)
    pointwise_columns_kernel(OPERATION Op op) {
  constexpr int kRows = kColumnLength<Op>;
  const Size size = op.out.size;
  const int frame = static_cast<int>(blockIdx.z);
  const int x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int top = static_cast<int>(blockIdx.y) * kRows;
  if (x / kWarp * kWarp >= size.width) {
    return;
  }

  // Past an edge, the last pixel is computed again. Without branches, all the reads can be in flight at once.
  const int column = min(x, size.width - 1);
  const auto row_at = [&](int row) { return min(top + row, size.height - 1); };
  PixelOf<Op> pixels[kRows];
  if constexpr (InTwoSteps<Op>) {
    decltype(op.look_up(0, 0, 0)) found[kRows];
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      found[row] = op.look_up(column, row_at(row), frame);
    }
    __syncwarp();  // Or the compiler puts each read off until it is needed, to save registers.
    if constexpr (Gathering<Op>) {
      // The lanes share out the rows, so one instruction asks for all that the warp will read.
      const auto* ahead = op.address_below(found[0], static_cast<int>(threadIdx.x % kRows) + 1, frame);
      asm volatile("prefetch.global.L1 [%0];" : : "l"(ahead));
    }
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      pixels[row] = op.follow(found[row], frame);
    }
  } else {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      pixels[row] = op(column, row_at(row), frame);
    }
  }
  store_column(pixels, op.out, x, top, frame);
}

template <Pointwise Op>
void run_on_gpu(const Op& op, int frames, cudaStream_t stream) {
  if constexpr (HasWidePixels<Op>) {
    const Size tile{kColumnThreads, kColumnLength<Op>};
    Launch{tiles(op.out.size, tile, frames), kColumnThreads, stream}(pointwise_columns_kernel<Op>, op);
  } else if (has_aligned_rows(op.out)) {
    launch_in_runs</*kIsStaggered=*/false>(op, frames, stream);
  } else {
    launch_in_runs</*kIsStaggered=*/true>(op, frames, stream);
  }
}

}  // namespace skysift::cuda
