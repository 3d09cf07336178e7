#pragma once

#include "cuda/kernels/chained_launch.cuh"
#include "cuda/kernels/invert/workspace.cuh"
#include "cuda/kernels/occupancy.cuh"

// Finds the vectors that have no mark and yet land somewhere, and chains them to their tiles.

namespace skysift::cuda::inversion {

inline constexpr int kSearchThreads = 256;
inline constexpr int kWordsPerThread = 4;
inline constexpr int kWordsPerBlock = kWordsPerThread * kSearchThreads;
inline constexpr int kByteBits = 8;

/// Looks at the vectors of a column, from `top` down, that have a bit in the byte `unmarked`.
__device__ inline void chain_strays(const InvertField& op, const Workspace& work, int frame, PixelPoint top,
                                    unsigned unmarked) {
  FieldVector vectors[kByteBits];
#pragma unroll
  for (int i = 0; i < kByteBits; ++i) {
    vectors[i] = vector_at(op, frame, {top.x, min(top.y + i, op.in.size.height - 1)});
  }
  unsigned landed = 0;
#pragma unroll
  for (int i = 0; i < kByteBits; ++i) {
    landed |= is_inside(op.end_of(vectors[i], top.x, top.y + i, op.out_origin), op.out.size) ? 1 << i : 0;
  }
  const unsigned stray_rows = landed & unmarked;
  if (stray_rows == 0) {
    return;
  }
  // All exchanges set out before the first one's answer is needed.
  int tiles[kByteBits];
  Stray strays[kByteBits];
#pragma unroll
  for (int i = 0; i < kByteBits; ++i) {
    if ((stray_rows >> i & 1) != 0) {
      const PixelPoint end = op.landing(vectors[i], top.x, top.y + i);
      const unsigned x = end.x;
      const unsigned y = end.y;
      tiles[i] = work.tile_at(x, y);
      // The source picks the chain, so that they are of one length even if all strays land on one pixel.
      const unsigned chain = static_cast<unsigned>(top.x + 61 * (top.y + i)) % kChains;
      strays[i] = {atomicExch(work.chains.row(tiles[i], frame) + chain, source_at(top.x, top.y + i)),
                   y % kTileHeight * kTileWidth + x % kTileWidth};
    }
  }
  int listed = InvertField::kNowhere;
#pragma unroll
  for (int i = 0; i < kByteBits; ++i) {
    if ((stray_rows >> i & 1) != 0) {
      work.strays.row(top.y + i, frame)[top.x] = strays[i];
      if (strays[i].next == kNoSource && tiles[i] != listed) {
        listed = tiles[i];
        if (atomicExch(work.has_strays[frame] + listed, 1) == 0) {
          work.redo_tiles[frame][atomicAdd(work.redo_count[frame], 1)] = listed;
        }
      }
    }
  }
}

/// A byte of a block's marks that is not full.
struct Gap {
  unsigned unmarked : kByteBits;
  unsigned row : 8;    ///< Of its first bit, in the word.
  unsigned slot : 16;  ///< Which of the block's words.
};

/// Unmarked vectors are few and lie together. So a block reads its words of marks, a warp's worth at a time,
/// from all over the frame, and then its threads share out the gaps.
__global__ void __launch_bounds__(kSearchThreads, blocks_at_once(4, kSearchThreads))
    chain_strays_kernel(OPERATION InvertField op, OPERATION Workspace work) {
  __shared__ Gap gaps[kWordsPerBlock * kWordBits / kByteBits];
  __shared__ unsigned gap_count;
  const int frame = static_cast<int>(blockIdx.y);
  const auto word_of = [&](unsigned slot) {
    return (slot / kWarp * gridDim.x + blockIdx.x) * kWarp + slot % kWarp;
  };
  if (threadIdx.x == 0) {
    gap_count = 0;
  }
  __syncthreads();
  await_previous_kernel();

  unsigned marks[kWordsPerThread];
#pragma unroll
  for (int i = 0; i < kWordsPerThread; ++i) {
    const unsigned word = word_of(i * kSearchThreads + threadIdx.x);
    marks[i] = word < work.mark_words() ? work.marks.pixels[frame][word] : UINT_MAX;
  }
#pragma unroll
  for (int i = 0; i < kWordsPerThread; ++i) {
    if (marks[i] == UINT_MAX) {
      continue;
    }
#pragma unroll
    for (unsigned row = 0; row < kWordBits; row += kByteBits) {
      if (const unsigned unmarked = ~marks[i] >> row & 0xFF; unmarked != 0) {
        gaps[atomicAdd(&gap_count, 1)] = {unmarked, row, i * kSearchThreads + threadIdx.x};
      }
    }
  }
  __syncthreads();

  for (unsigned turn = threadIdx.x; turn < gap_count; turn += kSearchThreads) {
    const Gap gap = gaps[turn];
    const unsigned word = word_of(gap.slot);
    const PixelPoint top{static_cast<int>(word % work.marks.pitch),
                         static_cast<int>(word / work.marks.pitch * kWordBits + gap.row)};
    if (const int rows = min(op.in.size.height - top.y, kByteBits); rows > 0) {
      chain_strays(op, work, frame, top, gap.unmarked & ((1 << rows) - 1));
    }
  }
}

}  // namespace skysift::cuda::inversion
