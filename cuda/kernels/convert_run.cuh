#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>

#include "cuda/kernels/pointwise.cuh"
#include "stages/frame/read_plane.h"

// A SampleConversion of four samples at once. To bytes, that takes less than half of the instructions.

namespace skysift::cuda {

template <class Stored, class Convert>
__device__ auto convert_run(const SampleConversion<Stored, Convert>& conversion, const Run<Stored>& run) {
  using Sample = decltype(conversion(Stored{}));
  const auto stored = std::bit_cast<std::array<Stored, kRunLength>>(run);
  std::array<Sample, kRunLength> samples;
#pragma unroll
  for (int i = 0; i < kRunLength; ++i) {
    samples[i] = conversion(stored[i]);
  }
  return std::bit_cast<Run<Sample>>(samples);
}

/// A word of `value_at(0)` to `value_at(3)`, each clamped to a byte.
template <class ValueAt>
__device__ unsigned clamped_bytes(const ValueAt& value_at) {
  unsigned word = 0;
#pragma unroll
  for (int i = kRunLength - 1; i > 0; i -= 2) {
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(value_at(i)), "r"(value_at(i - 1)));
  }
  return word;
}

/// ToByte::of_level for each byte of a word. A dot product both picks the byte and scales it.
__device__ inline unsigned of_levels(const ToByte& convert, unsigned levels) {
  const auto gain = static_cast<unsigned>(convert.gain());
  const auto bias = static_cast<unsigned>(convert.bias());
  return clamped_bytes([&](int i) {
    const unsigned weights = gain << (i % 2 * 16);
    const unsigned scaled = i < 2 ? __dp2a_lo(weights, levels, bias) : __dp2a_hi(weights, levels, bias);
    return static_cast<int>(scaled) >> ToByte::kFractionBits;
  });
}

template <std::integral Stored>
__device__ Run<std::uint8_t> convert_run(const SampleConversion<Stored, ToByte>& conversion,
                                         const Run<Stored>& run) {
  const ToByte& convert = conversion.convert;
  if constexpr (sizeof(Stored) == 1) {
    return {of_levels(convert, run.words[0])};
  } else {
    const auto stored = std::bit_cast<std::array<Stored, kRunLength>>(run);
    const auto level_at = [&](int i) {
      return nearest_level<std::uint8_t>(convert.rescale(conversion.widened(stored[i])));
    };
    return {of_levels(convert, clamped_bytes(level_at))};
  }
}

}  // namespace skysift::cuda
