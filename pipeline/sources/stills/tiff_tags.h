#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "pipeline/core/picture.h"

namespace skysift {

/// What FFmpeg's decoders do not tell. EXIF data has the form of a TIFF file too.
struct TiffTags {
  bool holds_jpeg = false;
  std::optional<Orientation> orientation;
};

/// Reads the first directory, as far as it lies inside `file`.
TiffTags read_tiff_tags(std::span<const std::uint8_t> file);

}  // namespace skysift
