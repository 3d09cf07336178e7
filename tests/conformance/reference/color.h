#pragma once

#include <optional>

#include "tests/conformance/reference/image.h"

namespace skysift::reference {

/// A decoded picture as it is stored, with samples at their own depth.
struct Picture {
  PictureFormat format;
  Image pixels;                 ///< Y, or R, G and B.
  std::optional<Image> chroma;  ///< U and V as two channels, if the layout has them.
};

/// What a sample of Y (plane 0), U or V would be in 8 bits and the same range, by ITU-T H.273. Not rounded.
double level_of(const PictureFormat& format, int plane, double sample);

/// The 8-bit gray of 8-bit R, G and B. Exact.
Image gray_of(const Image& color);

/// The picture's 8-bit luma in full range, not yet turned or stretched. Exact.
Image luma_of(const Picture& picture);

/// The picture's R, G and B from the nearest chroma sample, not yet turned, stretched or rounded.
Image color_of(const Picture& picture);

}  // namespace skysift::reference
