#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "pipeline/core/view.h"

// The headers of a JPEG file, after ITU-T T.81.

namespace skysift::jpeg {

using Bytes = std::span<const std::uint8_t>;

enum Marker : std::uint8_t {
  kBaselineFrame = 0xC0,
  kExtendedFrame = 0xC1,
  kLosslessFrame = 0xC3,
  kHuffmanTables = 0xC4,
  kFirstRestart = 0xD0,
  kLastRestart = 0xD7,
  kStartOfImage = 0xD8,
  kStartOfScan = 0xDA,
  kQuantizers = 0xDB,
  kRestartInterval = 0xDD,
  kJfif = 0xE0,
  kExif = 0xE1,
  kAdobe = 0xEE,
  kComment = 0xFE,
  kMarkerPrefix = 0xFF,
};

struct Segment {
  std::uint8_t marker = 0;
  Bytes data;  ///< What follows its length.

  [[nodiscard]] bool starts_with(std::string_view text) const {
    return std::string_view(reinterpret_cast<const char*>(data.data()), data.size()).starts_with(text);
  }
};

/// The whole segments up to the first scan's header and with it, or up to anything that is no segment.
std::vector<Segment> segments_of(Bytes file);

/// The size in the frame header; 0 x 0 if that cannot be found.
Size declared_size(Bytes file);

/// The file up to its first coded data; all of it if they cannot be found.
Bytes headers_of(Bytes file);

}  // namespace skysift::jpeg
