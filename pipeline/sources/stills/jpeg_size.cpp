#include "pipeline/sources/stills/jpeg_size.h"

namespace skysift {

Size declared_jpeg_size(std::span<const std::uint8_t> file) {
  // A segment is FF, its type and its length. A frame header goes on with the depth, height and width.
  constexpr std::size_t kFrameHeaderBytes = 9;
  const auto number_at = [&](std::size_t offset) { return file[offset] << 8 | file[offset + 1]; };
  for (std::size_t at = 2; at + kFrameHeaderBytes <= file.size() && file[at] == 0xFF;
       at += 2 + number_at(at + 2)) {
    if (const std::uint8_t type = file[at + 1]; type >= 0xC0 && type <= 0xC3) {
      return {number_at(at + 7), number_at(at + 5)};
    }
  }
  return {};
}

}  // namespace skysift
