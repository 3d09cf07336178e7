#pragma once

#include "tests/conformance/reference/image.h"

namespace skysift::reference {

/// How far the stage's results of noise may be from `resized`. Before they are rounded, so are its weights,
/// and what lies between its two filters.
inline constexpr double kResizeTolerance = 0.7;

/// The image under a triangle filter, not yet rounded. Both images cover the same area. The filter reaches
/// one pixel of the coarser of the two, and what lies outside the image is left out of the mean.
Image resized(const Image& image, Size size);

}  // namespace skysift::reference
