#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "pipeline/core/provenance.h"
#include "pipeline/core/view.h"

// The bytes of image files, which are the same for the same arguments. Any thread may call these functions.
// They throw Error.

namespace skysift {

/// Dense rows of gray or RGB.
class PixelRows {
 public:
  /// Throws Error unless there are 1 or 3 channels, and `pixels` fill `size` with them.
  PixelRows(Size size, int channels, std::span<const std::byte> pixels, int sample_bytes = 1);

  [[nodiscard]] std::size_t row_bytes() const { return pixels_.size() / size.height; }
  [[nodiscard]] const std::uint8_t* row(int y) const {
    return reinterpret_cast<const std::uint8_t*>(pixels_.data()) + y * row_bytes();
  }

  const Size size;
  const int channels;
  const int sample_bytes;

 private:
  std::span<const std::byte> pixels_;
};

/// Samples have one byte, or two in the host's order. They stay as they are, and a `color` beyond sRGB is
/// named.
std::vector<std::byte> encode_png(const PixelRows& image, const ColorTags& color = {});

/// Samples have one byte. `quality` is libjpeg's, from 1 to 100; from 90 on, colour keeps its full
/// resolution. A `color` beyond sRGB is tone-mapped, since no viewer would know of it.
std::vector<std::byte> encode_jpeg(const PixelRows& image, int quality, const ColorTags& color = {});

}  // namespace skysift
