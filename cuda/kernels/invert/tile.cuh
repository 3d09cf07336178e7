#pragma once

#include <bit>
#include <climits>

#include "cuda/kernels/invert/window.cuh"
#include "cuda/kernels/opaque.cuh"

namespace skysift::cuda::inversion {

inline constexpr int kTileThreads = 512;

/// A pixel of the input, in a form that compares in the order of rows.
using Source = unsigned;
inline constexpr Source kNoSource = UINT_MAX;

__device__ inline Source source_at(int x, int y) {
  return y << 16 | x;
}

__device__ inline PixelPoint place_of(Source source) {
  return {static_cast<int>(source & 0xFFFF), static_cast<int>(source >> 16)};
}

/// A tile of the output, with the first source so far for each of its pixels. It is cleared, then claimed
/// and settled, and then written, by a whole block and with a barrier between those three.
class Tile {
 public:
  /// After the pixels comes a place for each lane to leave what does not land here, which saves a branch.
  struct alignas(16) Winners {
    Source sources[kTilePixels + kWarp];
  };

  __device__ Tile(const InvertField& op, int frame, PixelPoint corner, Winners& winners)
      : op_(op),
        frame_(frame),
        corner_(corner),
        winners_(winners.sources),
        vectors_(opaque(op.in.pixels[frame])) {}

  __device__ void clear() const {
#pragma unroll
    for (int index = 0; index < kTilePixels / 4; index += kTileThreads) {
      reinterpret_cast<uint4*>(winners_)[index + threadIdx.x] = {kNoSource, kNoSource, kNoSource, kNoSource};
    }
  }

  __device__ void claim(unsigned place_in_tile, Source source) const {
    atomicMin(winners_ + place_in_tile, source);
  }

  /// Lets the window's vectors claim their pixels. `note(x, top, bits)` hears of those of a piece of a column
  /// that land here or nowhere.
  template <class Note>
  __device__ void settle(Window window, const Note& note) const {
    const unsigned width = window.width();
    const unsigned pieces = width * divide_up<unsigned>(window.height(), kPieceRows);
    for (unsigned piece = threadIdx.x; piece < pieces; piece += kTileThreads) {
      const unsigned x = window.left + piece % width;
      const unsigned top = min(window.top + piece / width * kPieceRows, op_.in.size.height - kPieceRows);
      FieldVector vectors[kPieceRows];
#pragma unroll
      for (int i = 0; i < kPieceRows; ++i) {
        vectors[i] = read(x, top + i);
      }
      unsigned placed = 0;
#pragma unroll
      for (int i = 0; i < kPieceRows; ++i) {
        const PixelPoint end = op_.landing(vectors[i], x, top + i);
        const unsigned column = end.x - corner_.x;
        const unsigned row = end.y - corner_.y;
        const bool is_here = (column < kTileWidth) & (row < kTileHeight);
        claim(is_here ? row * kTileWidth + column : kTilePixels + threadIdx.x % kWarp,
              source_at(x, top) + source_at(0, i));
        placed |= is_here | (end.x == InvertField::kNowhere) ? 1 << i : 0;
      }
      note(x, top, placed);
    }
  }

  /// A thread reads for several pixels before it writes.
  template <bool kHasPrior>
  __device__ void write() const {
    constexpr int kRowStep = kTileThreads / kTileWidth;
    constexpr int kInFlight = kHasPrior ? 4 : 8;
    static_assert(kTileHeight % (kInFlight * kRowStep) == 0);
    const View<FieldVector>& out = op_.out;
    const int x = corner_.x + static_cast<int>(threadIdx.x % kTileWidth);
    const int top = corner_.y + static_cast<int>(threadIdx.x / kTileWidth);
    const int rows = x < out.size.width ? out.size.height - top : 0;
    auto* column = opaque(reinterpret_cast<float2*>(out.row(top, frame_) + x));
#pragma unroll 1
    for (int first = 0; first < kTileHeight; first += kInFlight * kRowStep) {
      FieldVector values[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        values[i] = value_from<kHasPrior>(winners_[(first + i * kRowStep) * kTileWidth + threadIdx.x]);
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (const int row = first + i * kRowStep; row < rows) {
          __stcs(column + static_cast<unsigned>(row * out.pitch), std::bit_cast<float2>(values[i]));
        }
      }
    }
  }

  /// What a thread reads at once. A lower input can have no windows.
  static constexpr int kPieceRows = 10;

 private:
  /// The input is read-only here: the first of the chained kernels has waited for it.
  [[nodiscard]] __device__ FieldVector read(unsigned x, unsigned y) const {
    return std::bit_cast<FieldVector>(
        __ldg(reinterpret_cast<const float2*>(vectors_) + (y * op_.in.pitch + x)));
  }

  template <bool kHasPrior>
  [[nodiscard]] __device__ FieldVector value_from(Source winner) const {
    const bool is_reached = winner != kNoSource;
    const PixelPoint place = place_of(is_reached ? winner : 0);
    const FieldVector vector = read(place.x, place.y);
    const int in_prior = kHasPrior ? op_.index_in_prior(vector, place.x, place.y) : InvertField::kNowhere;
    return choose(is_reached, InvertField::reversed(vector, op_.prior_at(in_prior, frame_)),
                  invalid_vector());
  }

  const InvertField& op_;
  int frame_;
  PixelPoint corner_;
  Source* winners_;
  const FieldVector* vectors_;
};

}  // namespace skysift::cuda::inversion
