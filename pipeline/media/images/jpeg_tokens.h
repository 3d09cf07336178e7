#pragma once

#include <array>
#include <bit>

#include "pipeline/media/images/jpeg_scan.h"

// Huffman coding of quantised blocks. Tokens are listed first and packed later: in one loop, each look-up
// would follow a store whose address depends on the last one, and many virtual machines make it wait for
// that.

namespace skysift::jpeg_scan {

/// A Huffman code with the bits of a value after it, and in the lowest kLengthBits how many bits that is.
using CodeToken = std::uint32_t;
inline constexpr int kLengthBits = 5;

/// Makes the tokens of one component's blocks.
class BlockCoder {
 public:
  explicit BlockCoder(const ComponentTables& tables);

  /// The coefficients lie kStride apart, in zigzag order. `nonzero` has a bit for each that is not zero.
  /// Returns the end of the tokens, which are no more than the coefficients.
  template <std::size_t kStride>
  CodeToken* list(const std::int32_t* coefficients, std::uint64_t nonzero, CodeToken* out) {
    *out++ = token_of(dc_, coefficients[0] - last_dc_);
    last_dc_ = coefficients[0];
    std::size_t next = 1;
    for (nonzero &= ~std::uint64_t{1}; nonzero != 0; nonzero &= nonzero - 1) {
      const std::size_t rank = std::countr_zero(nonzero);
      std::size_t zeros = rank - next;
      for (; zeros > kLongestRun; zeros -= kLongestRun + 1) [[unlikely]] {
          *out++ = token_of(ac_[kLongestRun], 0);
        }
      *out++ = token_of(ac_[zeros], coefficients[rank * kStride]);
      next = rank + 1;
    }
    if (next < kCoefficients) {
      *out++ = ac_[0][0];  // The end of the block.
    }
    return out;
  }

 private:
  static constexpr std::size_t kLongestRun = 15;
  static constexpr int kValueLimit = 2048;

  /// By a value's class: twice its number of bits, and one more if it is negative. Each lacks only the value.
  using Codes = std::array<CodeToken, 32>;
  using Classes = std::array<std::uint8_t, std::size_t{2} * kValueLimit>;

  static void fill(const CodeList& list, std::span<Codes> by_zeros);

  static CodeToken token_of(const Codes& codes, std::ptrdiff_t value) {
    return codes[kClasses[value + kValueLimit]] + (static_cast<CodeToken>(value) << kLengthBits);
  }

  static const Classes kClasses;

  Codes dc_{};
  std::array<Codes, kLongestRun + 1> ac_{};
  int last_dc_ = 0;
};

/// Appends coded bytes, with a zero after each that would look like a marker.
void append_stuffed(std::span<const std::uint8_t> coded, std::vector<std::byte>& file);

}  // namespace skysift::jpeg_scan
