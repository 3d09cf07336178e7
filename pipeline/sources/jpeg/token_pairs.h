#pragma once

#include <array>
#include <cstdint>

#include "pipeline/sources/jpeg/huffman.h"

namespace skysift::jpeg {

/// The first two AC tokens of a window, with their values. Each look-up has to wait for the one before, so
/// this nearly halves a CPU's time. Where only one token fits, it is both.
struct alignas(8) TokenPair {
  /// Unlike any other step, it leaves more than this many coefficients settled.
  static constexpr int kEndOfBlock = 2 * kBlockArea;

  std::uint8_t bits;  ///< Of both. 0 if the first token is too long.
  std::uint8_t step;  ///< Of both.
  std::uint8_t first_bits;
  std::uint8_t first_step;   ///< The end of a block counts as one zero.
  std::uint8_t second_step;  ///< From the same start.
  std::int8_t second_value;
  std::int16_t first_value;
};

inline constexpr int kPairBits = 13;

/// Both arrays go by a window's first bits.
struct TokenPairs {
  explicit TokenPairs(const HuffmanTable& ac_table);

  HuffmanTable table;
  /// Those of the pairs again. The next look-up waits only for these, and they stay in the nearest cache.
  std::array<std::uint8_t, 1 << kPairBits> bits;
  std::array<TokenPair, 1 << kPairBits> pairs;
};

}  // namespace skysift::jpeg
