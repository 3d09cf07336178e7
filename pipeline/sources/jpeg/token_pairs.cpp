#include "pipeline/sources/jpeg/token_pairs.h"

#include <utility>

namespace skysift::jpeg {
namespace {

/// With its number of bits.
std::pair<TokenPair, int> pair_at(const HuffmanTable& table, std::uint32_t window) {
  TokenPair pair;
  int bits = 0;
  for (const bool is_first : {true, false}) {
    const Token token = table.find(window << bits);
    const int value = token.value(window << bits);
    if (bits + token.bits() > kPairBits || !std::in_range<std::int8_t>(value)) {
      break;
    }
    const bool is_end = token.step() == Token::kEndOfBlock;
    bits += token.bits();
    pair.second_step += (is_end ? 1 : token.step()) * TokenPair::kUnit;
    pair.second_value = static_cast<std::int8_t>(value);
    pair.step = is_end ? TokenPair::kEndOfBlock : pair.second_step;
    if (is_first) {
      pair.first_bits = bits;
      pair.first_step = pair.second_step;
      pair.first_value = static_cast<std::int16_t>(value);
    }
    if (is_end) {
      break;
    }
  }
  return {pair, bits};
}

}  // namespace

TokenPairs::TokenPairs(const HuffmanTable& ac_table) : table(ac_table) {
  for (std::uint32_t prefix = 0; prefix < pairs.size();) {
    const auto [pair, length] = pair_at(table, prefix << (32 - kPairBits));
    // Further bits can change a pair only if it lacks a token.
    const bool is_full = length > pair.first_bits || pair.step == TokenPair::kEndOfBlock;
    for (int count = is_full ? 1 << (kPairBits - length) : 1; count > 0; --count, ++prefix) {
      pairs[prefix] = pair;
      bits[prefix] = length;
    }
  }
}

}  // namespace skysift::jpeg
