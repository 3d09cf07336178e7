#pragma once

#include "cuda/jpeg/job.h"

namespace skysift::jpeg {

/// Reads one word ahead, which hides most of the wait for it.
class TokenReader {
 public:
  __device__ TokenReader(const std::uint32_t* data, std::uint32_t position)
      : data_(data), position_(position), high_(swapped(word(0))), low_(swapped(word(1))), ahead_(word(2)) {}

  [[nodiscard]] __device__ std::uint32_t position() const { return position_; }
  [[nodiscard]] __device__ std::uint32_t window() const { return __funnelshift_l(low_, high_, position_); }

  __device__ void skip(Token token) {
    const std::uint32_t before = position_;
    position_ += token.bits();
    if (((before ^ position_) & 32) != 0) {
      high_ = low_;
      low_ = swapped(ahead_);
      ahead_ = word(2);
    }
  }

 private:
  static __device__ std::uint32_t swapped(std::uint32_t word) { return __byte_perm(word, 0, 0x0123); }
  [[nodiscard]] __device__ std::uint32_t word(int offset) const {
    return __ldg(data_ + position_ / 32 + offset);
  }

  const std::uint32_t* data_;
  std::uint32_t position_;
  std::uint32_t high_;
  std::uint32_t low_;
  std::uint32_t ahead_;
};

/// All threads of a block must call it.
template <class Tables>
__device__ void share_tables(const Tables& from, Tables& to) {
  for (unsigned index = threadIdx.x; index < sizeof(Tables) / sizeof(uint4); index += blockDim.x) {
    reinterpret_cast<uint4*>(&to)[index] = reinterpret_cast<const uint4*>(&from)[index];
  }
  __syncthreads();
}

}  // namespace skysift::jpeg
