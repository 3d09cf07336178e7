#include "pipeline/text/describe.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstddef>
#include <system_error>

namespace skysift {
namespace {

/// The length of the character that `text` begins with, or 0 if that is not valid UTF-8.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) {
    return 1;
  }
  if (length == 1 || length > 4 || length > text.size()) {
    return 0;
  }
  char32_t code = lead & (0x7FU >> length);
  for (const unsigned char byte : text.substr(1, length - 1)) {
    if (std::countl_one(byte) != 1) {
      return 0;
    }
    code = (code << 6) | (byte & 0x3FU);
  }
  constexpr std::array<char32_t, 5> kSmallestOfLength{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= kSmallestOfLength[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

}  // namespace

std::string escape_invalid_utf8(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    if (const std::size_t length = character_length(text); length > 0) {
      escaped += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    }
  }
  return escaped;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string errno_text(int number) {
  return std::generic_category().message(number);
}

}  // namespace skysift
