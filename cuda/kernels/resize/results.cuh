#pragma once

#include "cuda/kernels/opaque.cuh"
#include "cuda/kernels/resize/shape.cuh"

namespace skysift::cuda::resizing {

inline constexpr int kChunk = 16;  ///< Bytes of an output row that a lane writes at once.

/// A tile of the output in shared memory. Each row is shifted so that its chunks are those of the picture.
template <Shape kShape>
class Results {
 public:
  static constexpr int kWidth = kShape.most_groups() * kGroupColumns;
  /// An odd number of chunks, for the sake of the banks.
  static constexpr int kPitch = round_up(kWidth, 2 * kChunk) + kChunk;

  /// From a row to the one 16 further down, which has the same shift.
  static constexpr int kSixteenRows = 8 * kPitch;

  /// The even rows, then the odd ones.
  struct alignas(kChunk) Memory {
    std::uint8_t rows[2][kShape.rows() / 2][kPitch];
  };

  /// The tile has `size`, and lies at `left` and `top` in `out`.
  __device__ Results(Memory& memory, const View<std::uint8_t>& out, int left, int top, Size size)
      : memory_(memory), out_(out), origin_(top * out.pitch + left), size_(size) {}

  [[nodiscard]] __device__ bool rows_start_on_pairs() const { return out_.pitch % 2 == 0; }

  [[nodiscard]] __device__ std::uint8_t* row(unsigned y) const {
    return memory_.rows[y % 2][y / 2] + offset_of(y) % kChunk;
  }

  /// The whole block calls it.
  __device__ void store(int frame) const {
    constexpr int kLanes = kThreads / kShape.rows();
    const int y = static_cast<int>(threadIdx.x / kLanes);
    const int lane = static_cast<int>(threadIdx.x % kLanes);
    const int width = y < size_.height ? size_.width : 0;
    const int head = min(static_cast<int>(-offset_of(y) % kChunk), width);
    const int tail = head + ((width - head) & -kChunk);
    const std::uint8_t* from = row(y);
    std::uint8_t* to = opaque(out_.pixels[frame]) + offset_of(y);
    const int x = head + lane * kChunk;
#pragma unroll
    for (int i = 0; i < divide_up(kWidth, kLanes * kChunk); ++i) {
      if (x < tail - i * kLanes * kChunk) {
        reinterpret_cast<uint4*>(to + x)[i * kLanes] = reinterpret_cast<const uint4*>(from + x)[i * kLanes];
      }
    }
    // The bytes before the first chunk and after the last.
    if ((out_.pitch | origin_ | size_.width) % kChunk != 0) {
#pragma unroll
      for (int i = 0; i < kChunk; i += kLanes) {
        if (lane + i < head) {
          (to + lane)[i] = (from + lane)[i];
        }
        if (tail + lane + i < width) {
          (to + tail + lane)[i] = (from + tail + lane)[i];
        }
      }
    }
  }

 private:
  [[nodiscard]] __device__ unsigned offset_of(unsigned y) const {
    return origin_ + y * out_.pitch;
  }

  Memory& memory_;
  const View<std::uint8_t>& out_;
  unsigned origin_;
  Size size_;
};

}  // namespace skysift::cuda::resizing
