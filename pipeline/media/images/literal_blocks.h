#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace skysift {

/// Writes a deflate stream (RFC 1951) of Huffman-coded bytes alone, and returns its end.
std::uint8_t* write_literal_blocks(std::span<const std::uint8_t> data, std::uint8_t* out);

/// More than it can need for so many bytes, with a zlib wrapper.
constexpr std::size_t room_for_literals(std::size_t bytes) {
  return 2 * bytes + 256;
}

}  // namespace skysift
