#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "pipeline/core/view.h"

namespace skysift::jpeg {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockArea = kBlockSide * kBlockSide;

/// A Huffman code with the bits of the value that follow it. A *window* is the next 32 bits, from the top.
class Token {
 public:
  /// Two steps that end any block.
  static constexpr int kEndOfBlock = kBlockArea;
  static constexpr int kNoSuchCode = kBlockArea + 1;

  Token() = default;
  HOST_DEVICE Token(int bits, int value_bits, int step) : fields_(bits | value_bits << 5 | step << 9) {}

  /// Of the code and the value together.
  [[nodiscard]] HOST_DEVICE int bits() const { return fields_ & 31; }
  /// How many coefficients it settles: a run of zeros, and the one that has its value.
  [[nodiscard]] HOST_DEVICE int step() const { return fields_ >> 9; }

  [[nodiscard]] HOST_DEVICE int value(std::uint32_t window) const {
    const int mask = (1 << (fields_ >> 5 & 15)) - 1;
    const int raw = static_cast<int>(window >> (32 - bits())) & mask;
    return raw - (2 * raw <= mask ? mask : 0);  // The lower half stands for negative values.
  }

  /// Whether it is valid, if so many of the block's coefficients are settled after it.
  [[nodiscard]] HOST_DEVICE bool fits(int settled) const {
    return settled <= kBlockArea || step() == kEndOfBlock;
  }

  bool operator==(const Token&) const = default;

 private:
  std::uint16_t fields_;
};

/// Plain data, which may be copied to a GPU.
struct alignas(16) HuffmanTable {
  static constexpr int kLongestCode = 16;
  static constexpr int kShortBits = 10;
  static constexpr int kLongLengths = kLongestCode - kShortBits;
  static constexpr int kMostCodes = 256;

  Token by_prefix[1 << kShortBits];  ///< Of no bits, unless a short code has this prefix.
  Token in_order[kMostCodes];
  int limits[kLongLengths];   ///< Windows whose first 16 bits are below this have a code of at most that
                              ///< length.
  int offsets[kLongLengths];  ///< From a code of that length to its place in `in_order`.

  /// Each window gives a token of some bits, so even a wrong guess at a place in the data moves on.
  [[nodiscard]] HOST_DEVICE Token find(std::uint32_t window) const {
    const Token token = by_prefix[window >> (32 - kShortBits)];
    if (token.bits() != 0) {
      return token;
    }
    const auto start = static_cast<int>(window >> (32 - kLongestCode));
    int length = 0;
    for (const int limit : limits) {
      length += start >= limit ? 1 : 0;
    }
    return length < kLongLengths ? in_order[offsets[length] + (start >> (kLongLengths - 1 - length))]
                                 : Token(kLongestCode, 0, Token::kNoSuchCode);
  }

  bool operator==(const HuffmanTable&) const = default;
};

/// A block's first coefficient is DC, and the others are AC.
enum TableClass : std::uint8_t { kDc, kAc };

/// `counts` has the number of codes of each length from 1 to 16, and `symbols` one byte for each code.
/// Nothing if they make no table.
std::optional<HuffmanTable> make_huffman_table(TableClass table_class, std::span<const std::uint8_t> counts,
                                               std::span<const std::uint8_t> symbols);

}  // namespace skysift::jpeg
