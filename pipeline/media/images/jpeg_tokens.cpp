#include "pipeline/media/images/jpeg_tokens.h"

#include <cstring>

namespace skysift::jpeg_scan {

constexpr BlockCoder::Classes BlockCoder::kClasses = [] {
  Classes classes{};
  for (unsigned size = 1; size < kValueLimit; ++size) {
    classes[kValueLimit + size] = 2 * std::bit_width(size);
    classes[kValueLimit - size] = 2 * std::bit_width(size) + 1;
  }
  return classes;
}();

BlockCoder::BlockCoder(const ComponentTables& tables) {
  fill(tables.dc, {&dc_, 1});
  fill(tables.ac, ac_);
}

void BlockCoder::fill(const CodeList& list, std::span<Codes> by_zeros) {
  const std::uint8_t* symbol = list.symbols.data();
  CodeToken code = 0;
  for (unsigned length = 1; length <= list.counts.size(); ++length, code *= 2) {
    for (int left = list.counts[length - 1]; left > 0; --left, ++code, ++symbol) {
      const unsigned value_bits = *symbol & 15;
      CodeToken* const signs = &by_zeros[*symbol >> 4][std::size_t{2} * value_bits];
      signs[0] = code << value_bits << kLengthBits | (length + value_bits);
      signs[1] = signs[0] + (((1 << value_bits) - 1) << kLengthBits);
    }
  }
}

void append_stuffed(std::span<const std::uint8_t> coded, std::vector<std::byte>& file) {
  for (std::span rest = std::as_bytes(coded); !rest.empty();) {
    const auto* marker = static_cast<const std::byte*>(std::memchr(rest.data(), 0xFF, rest.size()));
    const std::size_t bytes = marker != nullptr ? marker + 1 - rest.data() : rest.size();
    file.insert(file.end(), rest.data(), rest.data() + bytes);
    if (marker != nullptr) {
      file.push_back(std::byte{0});
    }
    rest = rest.subspan(bytes);
  }
}

}  // namespace skysift::jpeg_scan
