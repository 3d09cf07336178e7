#include "pipeline/sources/jpeg/huffman.h"

#include <algorithm>

namespace skysift::jpeg {
namespace {

Token token_of(TableClass table_class, int code_bits, std::uint8_t symbol) {
  constexpr int kLongestRun = 15;
  const int zeros = symbol >> 4;
  const int value_bits = symbol & 15;
  int step = zeros + 1;
  if (table_class == kDc && zeros > 0) {
    step = Token::kNoSuchCode;
  } else if (table_class == kAc && value_bits == 0 && zeros < kLongestRun) {
    step = Token::kEndOfBlock;
  }
  return {code_bits + value_bits, value_bits, step};
}

}  // namespace

std::optional<HuffmanTable> make_huffman_table(TableClass table_class, std::span<const std::uint8_t> counts,
                                               std::span<const std::uint8_t> symbols) {
  constexpr int kShortBits = HuffmanTable::kShortBits;
  if (symbols.size() > HuffmanTable::kMostCodes) {
    return std::nullopt;
  }
  HuffmanTable table{};
  int code = 0;
  int place = 0;
  for (int length = 1; length <= HuffmanTable::kLongestCode; ++length, code *= 2) {
    const int count = counts[length - 1];
    if (code + count > 1 << length) {
      return std::nullopt;
    }
    if (length > kShortBits) {
      table.limits[length - kShortBits - 1] = (code + count) << (HuffmanTable::kLongestCode - length);
      table.offsets[length - kShortBits - 1] = place - code;
    }
    for (const int end = place + count; place < end; ++place, ++code) {
      table.in_order[place] = token_of(table_class, length, symbols[place]);
      if (const int spare = kShortBits - length; spare >= 0) {
        std::fill_n(table.by_prefix + (code << spare), 1 << spare, table.in_order[place]);
      }
    }
  }
  return table;
}

}  // namespace skysift::jpeg
