#pragma once

#include "cuda/kernels/opaque.cuh"
#include "cuda/kernels/resize/shape.cuh"
#include "stages/resize/resize.h"

namespace skysift::cuda::resizing {

inline constexpr int kWord = 4;

/// A piece of the input on its way. Unless kAligned, it may start anywhere in its first word.
template <bool kAligned>
class Piece {
 public:
  /// Touches no word that starts `room` bytes on, or later.
  __device__ void read(const std::uint8_t* first_word, int room) {
    if constexpr (kAligned) {
      const uint2 words = room > 0 ? __ldg(reinterpret_cast<const uint2*>(first_word)) : uint2{};
      words_[0] = words.x;
      words_[1] = words.y;
    } else {
#pragma unroll
      for (int i = 0; i <= kPiece / kWord; ++i) {
        words_[i] = room > i * kWord ? __ldg(reinterpret_cast<const unsigned*>(first_word) + i) : 0;
      }
    }
  }

  [[nodiscard]] __device__ unsigned word(int i, int skipped_bytes) const {
    return kAligned ? words_[i] : __funnelshift_r(words_[i], words_[i + 1], 8 * skipped_bytes);
  }

 private:
  unsigned words_[kPiece / kWord + 1];
};

/// A lane's part in the vertical filter of a patch. The input goes straight into the tensor cores' registers.
///
/// The even and the odd lanes of a quad have different columns, which the weights keep apart. With eight rows
/// of the same columns, their reads would meet in the cache's banks twice as often.
template <Shape kShape, bool kAligned>
class ColumnFilter {
 public:
  /// Of the lane's piece in each strip.
  __device__ static int column_in_strip() { return (2 * quad_in_warp() + lane_in_quad() % 2) * kPiece; }
  /// Of each block's inputs, and of the group's outputs, the lane has this row and the next.
  __device__ static int row_in_block() { return lane_in_quad() / 2 * 2; }

  /// The lane's first piece is at `x`.
  __device__ ColumnFilter(const Resize& op, int x, int group)
      : op_(op), x_(x), group_(group), rows_(op.vertical.matrix.reaches[group]) {
    if constexpr (kShape.keeps_weights()) {
      read_weights(0);
    }
  }

  /// Asks for the first rows of a frame, which can thus travel during other work.
  __device__ void begin(int frame) { read(frame, 0); }

  /// Leaves the squares of the lane's first piece at `to`, and the others a strip apart.
  __device__ void finish(int frame, uint2* to) {
    PatchSums sums;
    add_to(sums);
    if constexpr (!kShape.keeps_weights()) {
#pragma unroll 1
      for (int block = kBlocks; block < op_.vertical.matrix.length; block += kBlocks) {
        read(frame, block);
        add_to(sums);
      }
    }
#pragma unroll
    for (int strip = 0; strip < kStrips; ++strip) {
      const auto word_of = [&](int square, int row) {
        return rounded(sums[strip][square].first_line[row], sums[strip][square].second_line[row]);
      };
#pragma unroll
      for (int square = 0; square < kSquares; square += 2) {
        *reinterpret_cast<uint4*>(to + strip * kStrip / 2 + square) = {
            word_of(square, 0), word_of(square, 1), word_of(square + 1, 0), word_of(square + 1, 1)};
      }
    }
  }

 private:
  static constexpr int kBlocks = kShape.vertical_blocks;
  static constexpr int kSquares = kPiece / 2;
  using PatchSums = Sums[kStrips][kSquares];

  [[nodiscard]] __device__ int frame_bytes() const {
    return op_.in.size.height * op_.in.pitch;
  }
  [[nodiscard]] __device__ int row_of(int block, int row) const {
    return rows_.first + block * kGroupRows + row_in_block() + row;
  }
  [[nodiscard]] __device__ unsigned offset_of(int y) const {
    return y * op_.in.pitch + x_;
  }
  /// It is the same in every block.
  [[nodiscard]] __device__ int skipped_bytes(int row) const {
    return kAligned ? 0 : offset_of(row_of(0, row)) % kWord;
  }

  __device__ void read_weights(int first_block) {
    constexpr int kWords = kGroupRows * kGroupRows / 2;
    const BandMatrix& matrix = op_.vertical.matrix;
    // The output with this quad's number goes to the lane `receiver` of each quad.
    const unsigned receiver = quad_in_warp() / 2;
    const unsigned output_row = receiver / 2 * 2 + quad_in_warp() % 2;
    const bool has_its_columns = receiver % 2 == lane_in_quad() % 2;
    const unsigned* words =
        reinterpret_cast<const unsigned*>(matrix.weights) +
        ((group_ * matrix.length + first_block) * kWords + (output_row * kGroupRows + row_in_block()) / 2);
#pragma unroll
    for (int i = 0; i < kBlocks; ++i) {
      weights_[i] = has_its_columns && first_block + i < matrix.length ? __ldg(words + i * kWords) : 0;
    }
  }

  /// The pieces may run on into the next row, but not past the frame.
  template <bool kMayReachTheEnd>
  __device__ void read_pieces(const std::uint8_t* pixels, int first_block) {
#pragma unroll
    for (int i = 0; i < kBlocks; ++i) {
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        // Rows past the last have no weight, so any bytes will do.
        const int y = min(row_of(first_block + i, row), rows_.last);
        const unsigned offset = kAligned ? offset_of(y) : offset_of(y) / kWord * kWord;
        const int room = kMayReachTheEnd ? frame_bytes() - static_cast<int>(offset) : kPatchWidth;
#pragma unroll
        for (int strip = 0; strip < kStrips; ++strip) {
          pieces_[i][row][strip].read(pixels + offset + strip * kStrip, room - strip * kStrip);
        }
      }
    }
  }

  __device__ void read(int frame, int first_block) {
    const std::uint8_t* pixels = opaque(op_.in.pixels[frame]);
    if ((rows_.last + 1) * op_.in.pitch + kPatchWidth > frame_bytes()) {
      read_pieces<true>(pixels, first_block);
    } else {
      read_pieces<false>(pixels, first_block);
    }
    if constexpr (!kShape.keeps_weights()) {
      read_weights(first_block);
    }
  }

  __device__ void add_to(PatchSums& sums) const {
#pragma unroll
    for (int strip = 0; strip < kStrips; ++strip) {
#pragma unroll
      for (int square = 0; square < kSquares; ++square) {
#pragma unroll
        for (int i = 0; i < kBlocks; ++i) {
          const auto word_of = [&](int row) {
            return pieces_[i][row][strip].word(square / 2, skipped_bytes(row));
          };
          const unsigned bytes = __byte_perm(word_of(0), word_of(1), square % 2 == 0 ? 0x5410 : 0x7632);
          sums[strip][square].add({bytes & 0x00FF00FF, __byte_perm(bytes, 0, 0x4341)}, weights_[i]);
        }
      }
    }
  }

  const Resize& op_;
  int x_;
  int group_;
  BandMatrix::Reach rows_;
  unsigned weights_[kBlocks];
  Piece<kAligned> pieces_[kBlocks][2][kStrips];
};

}  // namespace skysift::cuda::resizing
