#pragma once

#include "tests/conformance/reference/image.h"

namespace skysift::reference {

/// The image under a triangle filter, not yet rounded. Both images cover the same area. The filter reaches
/// one pixel of the coarser of the two, and what lies outside the image is left out of the mean.
Image resized(const Image& image, Size size);

}  // namespace skysift::reference
