#include "pipeline/sources/jpeg/token_pairs.h"

#include <utility>

namespace skysift::jpeg {
namespace {

TokenPair pair_at(const HuffmanTable& table, std::uint32_t window) {
  TokenPair pair{};
  int settled = 0;
  for (const bool is_first : {true, false}) {
    const Token token = table.find(window);
    const int value = token.value(window);
    if (pair.bits + token.bits() > kPairBits || !std::in_range<std::int8_t>(value)) {
      break;
    }
    const bool is_end = token.step() == Token::kEndOfBlock;
    settled += is_end ? 1 : token.step();
    pair.bits += token.bits();
    pair.step = is_end ? TokenPair::kEndOfBlock : settled;
    pair.second_step = settled;
    pair.second_value = static_cast<std::int8_t>(value);
    if (is_first) {
      pair.first_bits = pair.bits;
      pair.first_step = settled;
      pair.first_value = static_cast<std::int16_t>(value);
    }
    if (is_end) {
      break;
    }
    window <<= token.bits();
  }
  return pair;
}

}  // namespace

TokenPairs::TokenPairs(const HuffmanTable& ac_table) : table(ac_table) {
  for (std::uint32_t prefix = 0; prefix < pairs.size();) {
    const TokenPair pair = pair_at(table, prefix << (32 - kPairBits));
    // Further bits can change a pair only if it lacks a token.
    const bool is_full = pair.bits > pair.first_bits || pair.step == TokenPair::kEndOfBlock;
    for (int count = is_full ? 1 << (kPairBits - pair.bits) : 1; count > 0; --count, ++prefix) {
      pairs[prefix] = pair;
      bits[prefix] = pair.bits;
    }
  }
}

}  // namespace skysift::jpeg
