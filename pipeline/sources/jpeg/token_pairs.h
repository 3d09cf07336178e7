#pragma once

#include <array>
#include <cstdint>

#include "pipeline/sources/jpeg/huffman.h"

namespace skysift::jpeg {

/// The first two AC tokens of a window, with their values. Each look-up has to wait for the one before, so
/// this nearly halves a CPU's time. Where only one token fits, it is both.
struct alignas(8) TokenPair {
  /// Steps are so much for each coefficient, which spares a shift in each address.
  static constexpr int kUnit = 4;
  /// Unlike any other step, it leads to twice a block's length.
  static constexpr int kEndOfBlock = 2 * kBlockArea * kUnit;

  std::uint16_t step = 0;         ///< Of both.
  std::uint8_t first_bits = 0;    ///< 0 if even the first token is too long.
  std::uint8_t first_step = 255;  ///< The end of a block counts as one zero.
  std::uint8_t second_step = 0;   ///< From the same start.
  std::int8_t second_value = 0;
  std::int16_t first_value = 0;
};

inline constexpr int kPairBits = 13;

/// Both arrays go by a window's first bits.
struct TokenPairs {
  explicit TokenPairs(const HuffmanTable& ac_table);

  HuffmanTable table;
  /// Of both tokens. The next look-up waits only for these, and they stay in the nearest cache.
  std::array<std::uint8_t, 1 << kPairBits> bits;
  std::array<TokenPair, 1 << kPairBits> pairs;
};

}  // namespace skysift::jpeg
