#include "pipeline/sources/stills/tiff_tags.h"

#include <array>

namespace skysift {
namespace {

constexpr std::size_t kCompressionTag = 259;
constexpr std::size_t kOrientationTag = 274;
constexpr std::size_t kEntryBytes = 12;
constexpr std::size_t kValueOffset = 8;

/// For the values 1 to 8: transpose, mirror x, mirror y.
constexpr std::array<Orientation, 8> kOrientations{{{false, false, false},
                                                    {false, true, false},
                                                    {false, true, true},
                                                    {false, false, true},
                                                    {true, false, false},
                                                    {true, true, false},
                                                    {true, true, true},
                                                    {true, false, true}}};

}  // namespace

TiffTags read_tiff_tags(std::span<const std::uint8_t> file) {
  const auto number = [&](std::size_t offset, std::size_t bytes) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < bytes && offset + bytes <= file.size(); ++i) {
      value = value << 8 | file[offset + (file[0] == 'M' ? i : bytes - 1 - i)];
    }
    return value;
  };

  TiffTags tags;
  const std::size_t directory = number(4, 4);
  for (std::size_t index = 0; index < number(directory, 2); ++index) {
    const std::size_t entry = directory + 2 + index * kEntryBytes;
    const std::size_t value = number(entry + kValueOffset, 2);
    if (number(entry, 2) == kCompressionTag) {
      tags.holds_jpeg = value == 6 || value == 7;
    } else if (number(entry, 2) == kOrientationTag && value >= 1 && value <= kOrientations.size()) {
      tags.orientation = kOrientations[value - 1];
    }
  }
  return tags;
}

}  // namespace skysift
