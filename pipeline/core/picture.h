#pragma once

#include <cstddef>
#include <cstdint>

#include "pipeline/core/view.h"

namespace skysift {

/// Larger pictures are refused, both as inputs and as results.
inline constexpr int kMaxPictureSide = 32768;
inline constexpr std::size_t kMaxPicturePixels = 250'000'000;

constexpr bool is_within_limits(Size size) {
  return size.width <= kMaxPictureSide && size.height <= kMaxPictureSide && size.area() <= kMaxPicturePixels;
}

/// Throws Error if `size` is past the limits above.
void check_picture_size(Size size);

/// How a stored picture is turned upright: first transposed, then mirrored.
struct Orientation {
  bool transpose = false;
  bool mirror_x = false;
  bool mirror_y = false;

  bool operator==(const Orientation&) const = default;
};

enum class PixelLayout : std::uint8_t {
  kLuma,        ///< One plane. Colour video is stored so when the graph needs no colour.
  kPlanar,      ///< Planes Y, U and V.
  kSemiPlanar,  ///< Planes Y and interleaved UV.
  kRgb,         ///< Interleaved 8-bit R, G and B.
};

enum class ColorMatrix : std::uint8_t { kBt601, kBt709, kBt2020 };

/// A decoded picture in the device's memory. Its planes follow each other, without any padding.
struct PictureFormat {
  Size stored;
  PixelLayout layout = PixelLayout::kLuma;
  int extra_bits = 0;  ///< A sample has this many bits more than 8. If not 0, it takes two bytes.
  int chroma_shift_x = 0;
  int chroma_shift_y = 0;
  bool full_range = false;
  ColorMatrix matrix = ColorMatrix::kBt601;
  Orientation orientation;
  double pixel_aspect = 1;  ///< A stored pixel's width over its height.
  int padding_bits = 0;     ///< By how many bits the source's samples were shifted up, as by NVDEC.

  /// The sample that stands for the 8-bit level 255. In full range it has all the source's bits set, while in
  /// limited range more bits only add a fraction.
  [[nodiscard]] constexpr int white() const {
    return full_range ? (256 << extra_bits) - (1 << padding_bits) : 255 << extra_bits;
  }
  [[nodiscard]] constexpr int sample_bytes() const { return extra_bits > 0 ? 2 : 1; }
  [[nodiscard]] constexpr Size chroma() const {
    return {divide_up(stored.width, 1 << chroma_shift_x), divide_up(stored.height, 1 << chroma_shift_y)};
  }
  [[nodiscard]] std::size_t bytes() const;
  /// The size once turned.
  [[nodiscard]] Size upright() const;
  /// The size once turned and stretched to square pixels.
  [[nodiscard]] Size displayed() const;

  bool operator==(const PictureFormat&) const = default;
};

}  // namespace skysift
