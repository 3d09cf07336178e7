#pragma once

#include "cuda/kernels/resize/results.cuh"

namespace skysift::cuda::resizing {

/// A lane's part in the horizontal filter of a tile. The warps take its groups of outputs in turn.
template <Shape kShape>
class RowFilter {
 public:
  /// The tile has `groups` from `first_group` on, and its columns begin at `start`.
  __device__ RowFilter(const BandMatrix& matrix, const Between<kShape>& between, int first_group, int groups,
                       int start)
      : matrix_(matrix), first_group_(first_group + warp_in_block()), groups_(groups - warp_in_block()) {
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const int group = first_group_ + min(turn * kWarps, groups_ - 1);
      samples_[turn] =
          &between.squares[row_pair()][((matrix.reaches[group].first - start) >> 1) + lane_in_quad()];
      if constexpr (kShape.keeps_weights()) {
#pragma unroll
        for (int block = 0; block < kBlocks; ++block) {
          weights_[turn][block] = weights_of(group, block);
        }
      }
    }
  }

  __device__ void filter(const Results<kShape>& results) const {
    if (results.rows_start_on_pairs()) {
      filter<true>(results);
    } else {
      filter<false>(results);
    }
  }

 private:
  static constexpr int kTurns = kShape.turns;
  static constexpr int kBlocks = kShape.horizontal_blocks;
  /// Each takes 16 rows.
  static constexpr int kProducts = kShape.rows() / 16;

  /// The quad's rows in a product. In this order, each half of the warp finds its samples in different banks.
  __device__ static unsigned row_pair() {
    const unsigned quad = quad_in_warp();
    return (2 * quad + quad / 4) % 8;
  }

  /// The lane's share of a block, or zeros past the group's last.
  [[nodiscard]] __device__ unsigned weights_of(int group, int block) const {
    const unsigned* words = reinterpret_cast<const unsigned*>(matrix_.weights) +
                            (group * matrix_.length * kWarp + threadIdx.x % kWarp);
    return block < matrix_.length ? __ldg(words + block * kWarp) : 0;
  }

  __device__ void add_block(int turn, int block, unsigned weights, Sums (&sums)[kProducts]) const {
#pragma unroll
    for (int i = 0; i < kProducts; ++i) {
      sums[i].add(samples_[turn][i * 8 * Between<kShape>::kPitch + block * (kGroupColumns / 2)], weights);
    }
  }

  __device__ void add_group(int turn, Sums (&sums)[kProducts]) const {
    if constexpr (!kShape.keeps_weights()) {
#pragma unroll 1
      for (int first = 0; first < matrix_.length; first += kBlocks) {
        unsigned weights[kBlocks];
#pragma unroll
        for (int i = 0; i < kBlocks; ++i) {
          weights[i] = weights_of(first_group_ + turn * kWarps, first + i);
        }
#pragma unroll
        for (int i = 0; i < kBlocks; ++i) {
          if (first + i < matrix_.length) {
            add_block(turn, first + i, weights[i], sums);
          }
        }
      }
    } else {
#pragma unroll
      for (int block = 0; block < kBlocks; ++block) {
        add_block(turn, block, weights_[turn][block], sums);
      }
    }
  }

  template <bool kInPairs>
  __device__ static void put(const float (&sums)[2], std::uint8_t* to) {
    const unsigned levels = rounded(sums[0], sums[1]);
    if constexpr (kInPairs) {
      *reinterpret_cast<std::uint16_t*>(to) = __byte_perm(levels, 0, 0x20);
    } else {
      to[0] = levels;
      to[1] = levels >> 16;
    }
  }

  template <bool kInPairs>
  __device__ void filter(const Results<kShape>& results) const {
    const int x = warp_in_block() * kGroupColumns + 2 * lane_in_quad();
    std::uint8_t* upper = results.row(2 * row_pair()) + x;
    std::uint8_t* lower = results.row(2 * row_pair() + 1) + x;
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      if (turn * kWarps >= groups_) {
        return;
      }
      Sums sums[kProducts];
      add_group(turn, sums);
#pragma unroll
      for (int i = 0; i < kProducts; ++i) {
        const int offset = i * Results<kShape>::kSixteenRows + turn * kWarps * kGroupColumns;
        put<kInPairs>(sums[i].first_line, upper + offset);
        put<kInPairs>(sums[i].second_line, lower + offset);
      }
    }
  }

  const BandMatrix& matrix_;
  int first_group_;  ///< The warp's.
  int groups_;       ///< From there to the end of the tile.
  const uint2* samples_[kTurns];
  unsigned weights_[kTurns][kBlocks];
};

}  // namespace skysift::cuda::resizing
