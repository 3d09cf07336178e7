#include "pipeline/media/images/literal_blocks.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <queue>
#include <vector>

namespace skysift {
namespace {

constexpr int kEndSymbol = 256;
constexpr int kSymbols = kEndSymbol + 1;
constexpr int kLongestLiteral = 14;  ///< So that four fit in a word.
constexpr std::size_t kLiteralBlockBytes = std::size_t{256} << 10;

using SymbolNumbers = std::array<std::uint32_t, kSymbols>;

/// Deflate fills bytes from their lowest bit.
class DeflateBits {
 public:
  explicit DeflateBits(std::uint8_t* out) : out_(out) {}

  /// At most 56 bits may be added between flushes.
  void add(std::uint64_t value, unsigned bits) {
    word_ |= value << count_;
    count_ += bits;
  }
  void flush() {
    const std::uint64_t bytes = htole64(word_);
    std::memcpy(out_, &bytes, sizeof(bytes));
    out_ += count_ / 8;
    word_ >>= count_ / 8 * 8;
    count_ %= 8;
  }
  void put(std::uint64_t value, unsigned bits) {
    add(value, bits);
    flush();
  }
  [[nodiscard]] std::uint8_t* end() const { return out_ + (count_ > 0 ? 1 : 0); }

 private:
  std::uint8_t* out_;
  std::uint64_t word_ = 0;
  unsigned count_ = 0;
};

/// Huffman codes start with their highest bit.
std::uint32_t reversed_bits(std::uint32_t code, unsigned bits) {
  std::uint32_t reversed = 0;
  for (unsigned bit = 0; bit < bits; ++bit) {
    reversed = reversed << 1 | (code >> bit & 1);
  }
  return reversed;
}

/// The depths in Huffman's tree, where no symbol counts less than `least`.
SymbolNumbers tree_depths(const SymbolNumbers& counts, std::uint32_t least) {
  using Node = std::pair<std::uint32_t, int>;  // Its weight and number.
  std::priority_queue<Node, std::vector<Node>, std::greater<>> roots;
  for (int symbol = 0; symbol < kSymbols; ++symbol) {
    roots.emplace(std::max(counts[symbol], least), symbol);
  }
  constexpr int kNodes = 2 * kSymbols - 1;
  std::array<int, kNodes> parents{};
  for (int parent = kSymbols; parent < kNodes; ++parent) {
    std::uint32_t weight = 0;
    for (int child = 0; child < 2; ++child, roots.pop()) {
      weight += roots.top().first;
      parents[roots.top().second] = parent;
    }
    roots.emplace(weight, parent);
  }
  std::array<std::uint32_t, kNodes> depths{};
  for (int node = kNodes - 2; node >= 0; --node) {
    depths[node] = depths[parents[node]] + 1;
  }
  SymbolNumbers leaves;
  std::copy_n(depths.begin(), kSymbols, leaves.begin());
  return leaves;
}

/// Every symbol gets a code, so it is enough to count some of the bytes.
SymbolNumbers code_lengths(std::span<const std::uint8_t> data) {
  constexpr std::size_t kStep = 5;  // No multiple of a pixel's bytes.
  SymbolNumbers counts{};
  for (std::size_t at = 0; at < data.size(); at += kStep) {
    ++counts[data[at]];
  }
  for (std::uint32_t least = 1 + (data.size() / kStep >> kLongestLiteral);; least *= 2) {
    if (const SymbolNumbers lengths = tree_depths(counts, least);
        std::ranges::max(lengths) <= kLongestLiteral) {
      return lengths;
    }
  }
}

SymbolNumbers codes_of(const SymbolNumbers& lengths) {
  SymbolNumbers codes{};
  std::uint32_t code = 0;
  for (unsigned length = 1; length <= kLongestLiteral; ++length, code *= 2) {
    for (int symbol = 0; symbol < kSymbols; ++symbol) {
      if (lengths[symbol] == length) {
        codes[symbol] = reversed_bits(code++, length);
      }
    }
  }
  return codes;
}

/// The lengths are themselves coded. Here each takes four bits, and the three symbols for runs get no code.
void write_block_header(const SymbolNumbers& lengths, bool is_last, DeflateBits& out) {
  constexpr int kOwnCodes = 2;
  constexpr int kLengthSymbols = 19;
  constexpr int kRunSymbols = 3;  // They come first.
  constexpr int kDistances = 2;   // The fewest that make a whole code. They are never used.
  out.put(is_last ? 1 : 0, 1);
  out.put(kOwnCodes, 2);
  out.put(kSymbols - 257, 5);
  out.put(kDistances - 1, 5);
  out.put(kLengthSymbols - 4, 4);
  for (int symbol = 0; symbol < kLengthSymbols; ++symbol) {
    out.put(symbol < kRunSymbols ? 0 : 4, 3);
  }
  for (int symbol = 0; symbol < kSymbols + kDistances; ++symbol) {
    out.put(reversed_bits(symbol < kSymbols ? lengths[symbol] : 1, 4), 4);
  }
}

}  // namespace

std::uint8_t* write_literal_blocks(std::span<const std::uint8_t> data, std::uint8_t* out) {
  DeflateBits bits(out);
  do {
    const auto block = data.first(std::min(data.size(), kLiteralBlockBytes));
    data = data.subspan(block.size());
    const SymbolNumbers lengths = code_lengths(block);
    const SymbolNumbers codes = codes_of(lengths);
    write_block_header(lengths, data.empty(), bits);
    std::size_t at = 0;
    for (; at + 4 <= block.size(); at += 4) {
      for (std::size_t next = 0; next < 4; ++next) {
        bits.add(codes[block[at + next]], lengths[block[at + next]]);
      }
      bits.flush();
    }
    for (const std::uint8_t byte : block.subspan(at)) {
      bits.add(codes[byte], lengths[byte]);
    }
    bits.put(codes[kEndSymbol], lengths[kEndSymbol]);
  } while (!data.empty());
  return bits.end();
}

}  // namespace skysift
